package kapsule

import (
	"strings"
	"testing"
	"time"

	k8s "github.com/scaleway/scaleway-sdk-go/api/k8s/v1"
)

func TestVersionAdvice(t *testing.T) {
	now := time.Date(2026, 12, 25, 0, 0, 0, 0, time.UTC)
	in := func(days int) *time.Time { return new(now.AddDate(0, 0, days)) }
	versions := []*k8s.Version{
		{Name: "1.37.0"},
		{Name: "1.36.1", DeprecatedAt: in(1), EndOfLifeAt: in(61)},
		{Name: "1.35.4", DeprecatedAt: in(1), EndOfLifeAt: in(60)},
		{Name: "1.34.8", DeprecatedAt: in(0), EndOfLifeAt: in(90)},
	}
	for running, want := range map[string]string{
		"1.38.0": "", "1.37.0": "", "1.36.1": "", "": "",
		"1.35.3": "From 2027-02-23",
		"1.34.8": "deprecated since 2026-12-25. From 2027-03-25",
		"1.30.2": "no longer offers",
	} {
		if got := versionAdvice(versions, running, now); (got == "") != (want == "") || !strings.Contains(got, want) {
			t.Errorf("the advice for %q is %q, want %q", running, got, want)
		}
	}
}

package main

import (
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

func at(seconds float64) time.Time {
	return time.Unix(0, 0).Add(time.Duration(seconds * float64(time.Second)))
}

func calls(method, path string, times ...float64) core.Calls {
	var made core.Calls
	for _, second := range times {
		made = append(made, core.Call{Method: method, Path: path, Time: at(second)})
	}
	return made
}

func TestFigures(t *testing.T) {
	// A burst of reads follows the second write, and then two lists are read each second.
	wait := sample{calls: slices.Concat(
		calls("POST", "/pools", 0, 1, 6),
		calls("GET", "/pools/a", 1.125, 1.25, 1.375),
		calls("GET", "/pools", 1.5, 1.75, 2.5, 2.75, 3.5, 3.75, 4.5, 4.75, 5.5),
		calls("GET", "/pools/a", 5.75),
	), timeline: timeline{
		{at: at(0), kind: "pool", id: "a", to: "scaling"},
		{at: at(5), kind: "pool", id: "a", from: "scaling", to: "ready"},
	}}
	// Two nodes overlap from 0 to 5, all rest until 7, and one leaves by 10. A pod starts from 4 to 6.
	nodes := timeline{
		{at: at(0), kind: "node", id: "a", to: "creating"},
		{at: at(1), kind: "node", id: "b", to: "creating"},
		{at: at(4), kind: "node", id: "a", to: "ready"},
		{at: at(4), kind: "pod", id: "web", to: "starting"},
		{at: at(5), kind: "node", id: "b", to: "ready"},
		{at: at(6), kind: "pod", id: "web"},
		{at: at(6), kind: "pool", id: "p", to: "deleting"},
		{at: at(7), kind: "node", id: "a", to: "deleting"},
		{at: at(10), kind: "node", id: "a"},
	}
	for name, c := range map[string]struct{ got, want float64 }{
		"median of an odd count":  {median([]float64{9, 1, 2}), 2},
		"median of an even count": {median([]float64{9, 1, 2, 4}), 3},
		"polls a second":          {pollsPerSecond(wait), 2},
		"delay until noticed":     {slices.Max(wait.noticeDelays("pool", "scaling", "ready")), 0.75},
		"time in transition":      {nodes.inTransition("ready", "node").Seconds(), 8},
		"time with pod starts":    {nodes.inTransition("ready", "node", "pod").Seconds(), 9},
	} {
		if c.got != c.want {
			t.Errorf("%s = %v, want %v", name, c.got, c.want)
		}
	}
}

func TestChangesShowWhatCameMovedAndWent(t *testing.T) {
	before := core.Items{{ID: "stays", State: "ready"}, {ID: "moves", State: "creating"}, {ID: "goes", State: "deleting"}}
	after := core.Items{{ID: "stays", State: "ready"}, {ID: "moves", State: "ready"}, {ID: "comes", State: "creating"}}
	want := timeline{{id: "moves", from: "creating", to: "ready"}, {id: "comes", to: "creating"}, {id: "goes", from: "deleting"}}
	if got := changesBetween(before, after, time.Time{}); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAMissingFigureMeetsNoTarget(t *testing.T) {
	for _, c := range []struct {
		got  float64
		want string
	}{{2, "met"}, {2.001, "**missed**"}, {0, "not measured"}, {math.NaN(), "not measured"}, {math.Inf(1), "not measured"}} {
		var s section
		if s.atMost("figure", c.got, 2); s.targets[0][3] != c.want {
			t.Errorf("%v against at most 2 is %q, want %q", c.got, s.targets[0][3], c.want)
		}
	}
}

func TestBadFlagsAreRefused(t *testing.T) {
	for args, want := range map[string]string{
		"-rows plan-pools,nope":  `no row "nope"; choose from plan-pools,`,
		"-runs 0":                "at least 1",
		"-speed 0":               "at least 1",
		"rollout":                "choose rows with -rows",
		"-provider no-such-file": "read the kubepool provider",
	} {
		if err := run(t.Context(), strings.Fields(args), io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", args, err, want)
		}
	}
}

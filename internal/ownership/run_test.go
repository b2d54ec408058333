package ownership

import (
	"slices"
	"testing"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

func TestARunIsAStoredFormat(t *testing.T) {
	stored := []string{"kubepool-run=1798278814626-d95cf348"}
	marks := FromTags(stored)
	if !slices.Equal(marks.Tags(), stored) || marks.Run.order() != 1798278814626 {
		t.Errorf("read %+v", marks)
	}
}

func TestANewRunIsNewerThanTheOneFoundWhateverTheClock(t *testing.T) {
	now := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, found := range []Run{"", NewRun("", now), NewRun("", now.AddDate(5, 0, 0)), "zzz", "9999999999999999999-x"} {
		run := NewRun(found, now)
		if run.YieldTo(found, "pool") != nil || found != "" && !IsOvertaken(found.YieldTo(run, "pool")) {
			t.Errorf("%q does not take over from %q", run, found)
		}
	}
}

func TestAStopIsAStoredFormat(t *testing.T) {
	stored := []string{"kubepool-start=3", "kubepool-stop=1798278814626-2"}
	marks := FromTags(stored)
	if !slices.Equal(marks.Tags(), stored) || marks.Progress.Stop != (scaling.Stop{Newest: 1798278814626, Expected: 2}) {
		t.Errorf("read %+v", marks.Progress)
	}
}

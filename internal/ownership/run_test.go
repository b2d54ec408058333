package ownership

import (
	"testing"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

func TestARunIsAStoredFormat(t *testing.T) {
	const run Run = "1798278814626-d95cf348"
	expectStored(t, Marks{Run: run}, []string{"kubepool-work/run=1798278814626-d95cf348"})
	if run.order() != 1798278814626 {
		t.Errorf("its order is %d", run.order())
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
	progress := &scaling.Progress{Start: 3, Stop: scaling.Stop{Newest: 1798278814626, Expected: 2}}
	expectStored(t, Marks{Progress: progress}, []string{"kubepool-work/start=3", "kubepool-work/stop=1798278814626-2"})
}

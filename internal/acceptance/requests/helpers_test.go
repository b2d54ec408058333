// Package requests_test counts the requests of the benchmark's configurations.
package requests_test

import (
	"path"
	"sync"
	"testing"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

type workspace struct {
	*acctest.Workspace
	t *testing.T
}

// start copies configurations from the benchmark. Every transition ends by the next request.
func start(t *testing.T, configs ...string) workspace {
	t.Parallel()
	w := workspace{Workspace: acctest.NewWith(t, sim.Options{Step: 10 * time.Minute}), t: t}
	for _, name := range configs {
		w.Write(name, acctest.ReadFile(t, "../../../cmd/kubepool-bench/configs", name))
	}
	return w
}

// emptyPlan gives the requests of a plan that must be empty and must not write.
func (w workspace) emptyPlan(args ...string) core.Calls {
	w.t.Helper()
	w.ResetLog()
	w.ExpectEmptyPlan(args...)
	w.ExpectNoWrites()
	return w.Log()
}

func (w workspace) expectAtMost(limit int, calls core.Calls) {
	w.t.Helper()
	if len(calls) == 0 || len(calls) > limit {
		w.t.Errorf("%d requests, want 1 to %d", len(calls), limit)
		for _, call := range calls {
			w.t.Logf("%s %s?%s", call.Method, call.Path, call.Query)
		}
	}
}

const (
	pollInterval = 100 * time.Millisecond
	// observedPolls is how many polls' worth of requests expectSharedPolls looks at.
	observedPolls = 10
)

// expectSharedPolls runs a command on a clock that all but stands still. Once all objects are
// waiting, the provider must settle into reading lists alone, at so many pages a poll.
func (w workspace) expectSharedPolls(pages int, allWaiting func() bool, command func(...string) *acctest.Result, args ...string) {
	w.t.Helper()
	w.Provider("poll_interval = %q", pollInterval)
	w.SetStep(time.Millisecond)
	var (
		mu       sync.Mutex
		lists    []time.Time
		seen     int
		released bool
	)
	want := pages * observedPolls
	w.After(func(call core.Call) {
		mu.Lock()
		defer mu.Unlock()
		if released || !allWaiting() {
			return
		}
		if lists = append(lists, time.Now()); call.IsWrite() || core.IsUUID(path.Base(call.Path)) {
			lists = nil
		}
		if seen++; len(lists) == want || seen > 1000 {
			released = true
			w.SetStep(10 * time.Minute)
		}
	})
	command(args...)

	mu.Lock()
	defer mu.Unlock()
	if len(lists) < want {
		w.t.Fatalf("in %d requests, the provider never stopped asking for single objects", seen)
	}
	// A slow machine only stretches this. A waiter that wakes late reads again, hence the margin.
	if polls := int(lists[want-1].Sub(lists[0])/pollInterval) + 1; polls < observedPolls/2 {
		w.t.Errorf("%d requests in %d polls, want %d a poll", want, polls, pages)
	}
}

// Package concurrent_test covers what happens when one apply is not the only actor: provider aliases,
// other states, runs that overlap or are killed, restored state files, and people at the console.
package concurrent_test

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

var (
	kube kubetest.Server
	// seeds keeps the simulators' IDs apart, since all tests share one Kubernetes and its Nodes.
	seeds atomic.Uint64
)

func TestMain(m *testing.M) {
	defer kube.Stop()
	m.Run()
}

const (
	small  = poolkind.Small
	medium = poolkind.Medium
	large  = poolkind.Large

	// shortTimeouts ends a run that is stuck, and is still long enough for a busy machine.
	shortTimeouts = `timeouts = { create = "100s", update = "100s", delete = "100s" }`
)

var exoscaleKinds = []*poolkind.Kind{poolkind.SKS, poolkind.InstancePool}

func newWorkspace(t *testing.T) *acctest.Workspace {
	t.Parallel()
	return acctest.NewWith(t, sim.Options{Step: acctest.Step, Seed: seeds.Add(1)})
}

// hold fails the test if check fails after any request, until stop is called or the test ends.
func hold(t *testing.T, w *acctest.Workspace, check func() error) (stop func()) {
	end := w.Watch(check)
	stop = sync.OnceFunc(func() {
		err := end()
		if err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(stop)
	return stop
}

// applyUntilKilled kills the provider after the first request that leaves the condition true.
func applyUntilKilled(t *testing.T, w *acctest.Workspace, condition func() bool) {
	t.Helper()
	var killed atomic.Bool
	remove := w.Separate().After(func(core.Call) {
		if condition() && !killed.Swap(true) {
			w.KillProvider()
		}
	})
	result := w.TryApply()
	remove()
	if !killed.Load() || !result.Failed {
		t.Fatalf("the apply ended before the provider was killed; %s", result)
	}
}

// expectNoRunMarked checks that nothing in the cloud says that a run is still at work.
func expectNoRunMarked(t *testing.T, w *acctest.Workspace) {
	t.Helper()
	for _, item := range w.Inventory() {
		for _, tag := range item.Tags {
			key, _, _ := strings.Cut(tag, "=")
			if key == "kubepool-work/run" || key == "kubepool-work/turn" {
				t.Errorf("%s %q is still marked %s", item.Kind, item.Name, tag)
			}
		}
	}
}

func exists(w *acctest.Workspace, id string) bool {
	return slices.ContainsFunc(w.Inventory(), func(item core.Item) bool { return item.ID == id })
}

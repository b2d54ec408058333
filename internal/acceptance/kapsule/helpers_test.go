// Package kapsule_test drives kubepool_kapsule_pool through the real CLI.
package kapsule_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

const (
	web       = "kubepool_kapsule_pool.web"
	clusterID = "fr-par/" + kapsule.ClusterID
)

// pool writes a resource, one argument a line. cluster_id, name and node_type have defaults.
func pool(label string, arguments ...string) string {
	for _, fallback := range []string{fmt.Sprintf("cluster_id = %q", clusterID), fmt.Sprintf("name = %q", label), `node_type = "DEV1-M"`} {
		name, _, _ := strings.Cut(fallback, "=")
		if !strings.Contains("\n"+strings.Join(arguments, "\n"), "\n"+name+"=") {
			arguments = append(arguments, fallback)
		}
	}
	return fmt.Sprintf("resource \"kubepool_kapsule_pool\" %q {\n%s\n}\n", label, strings.Join(arguments, "\n"))
}

func bounds(low, high int) string {
	return fmt.Sprintf("autoscaling = true\nmin_size = %d\nmax_size = %d", low, high)
}

type workspace struct {
	*acctest.Workspace
	t *testing.T
}

func start(t *testing.T, modes ...core.Modes) workspace {
	t.Parallel()
	return workspace{Workspace: acctest.New(t, modes...), t: t}
}

// web configures the one pool of most tests.
func (w workspace) web(arguments ...string) workspace {
	w.Config(pool("web", arguments...))
	return w
}

// only gives the cloud's one pool.
func (w workspace) only() kapsule.Pool {
	w.t.Helper()
	pools := w.Kapsule.Pools()
	if len(pools) != 1 {
		w.t.Fatalf("the cloud has %d pools, want 1: %+v", len(pools), pools)
	}
	return pools[0]
}

// expectSettled checks that the cloud has one pool of exactly n ready nodes, and that state says so.
func (w workspace) expectSettled(n int) kapsule.Pool {
	w.t.Helper()
	pool := w.only()
	equal(w.t, "pool size", pool.Size, n)
	equal(w.t, "nodes", len(w.Kapsule.Nodes("")), n)
	equal(w.t, "ready nodes", w.ready(), n)
	equal(w.t, "current_size", w.State(web).Int("current_size"), n)
	equal(w.t, "id", w.State(web).Get("id"), pool.Region+"/"+pool.ID)
	for _, tag := range pool.Tags {
		isWork := strings.HasPrefix(tag, "kubepool-work/") && tag != "kubepool-work/self="+pool.ID // its own ID may stay, as proof that it is ours
		if strings.HasPrefix(tag, "kubepool-creating") || isWork {
			w.t.Errorf("the pool is still marked %s", tag)
		}
	}
	return pool
}

func (w workspace) ready() int {
	n := 0
	for _, node := range w.Kapsule.Nodes("") {
		if node.Status == kapsule.StatusReady {
			n++
		}
	}
	return n
}

func (w workspace) expectDrained(n int) {
	w.t.Helper()
	removals := w.Kapsule.Removals()
	equal(w.t, "nodes removed", len(removals), n)
	for _, removal := range removals {
		if !removal.Drained {
			w.t.Errorf("node %s went undrained (%s)", removal.NodeName, removal.Reason)
		}
	}
}

// holdLimits fails the test if, after any request, ready nodes are under floor or all nodes over ceiling.
func (w workspace) holdLimits(floor, ceiling int) (stop func()) {
	var failed atomic.Bool
	return w.After(func(call core.Call) {
		if ready, total := w.ready(), len(w.Kapsule.Nodes("")); (ready < floor || total > ceiling) && !failed.Swap(true) {
			w.t.Errorf("after %s %s: %d ready of %d nodes, outside %d to %d", call.Method, call.Path, ready, total, floor, ceiling)
		}
	})
}

// once runs act after the first request that matches.
func (w workspace) once(method, path string, act func()) {
	var done atomic.Bool
	w.After(func(call core.Call) {
		if call.Matches(method, path) && !done.Swap(true) {
			act()
		}
	})
}

func (w workspace) expectNoSizeSent() {
	w.t.Helper()
	for _, call := range w.Log().Writes() {
		if strings.Contains(call.Body, `"size"`) || call.Matches("DELETE", "*") {
			w.t.Errorf("the count was touched: %s %s %s", call.Method, call.Path, call.Body)
		}
	}
}

// applyUntilTimeout is TryApply for a run that waits in real time, which fast polls would fill with requests.
func (w workspace) applyUntilTimeout() *acctest.Result {
	w.t.Helper()
	const interval = "KUBEPOOL_POLL_INTERVAL"
	defer w.Setenv(interval, w.Getenv(interval))
	w.Setenv(interval, "20ms")
	return w.TryApply()
}

func (w workspace) destroyAll() {
	w.t.Helper()
	w.Destroy()
	w.ExpectEmptyCloud()
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	acctest.Equal(t, what, got, want)
}

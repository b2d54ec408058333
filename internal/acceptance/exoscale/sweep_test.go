package exoscale_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/sweep"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/exoscale"
)

const neighbourType = "standard.tiny"

// withNeighbours adds unfinished pools of others: with names like ours, and with our very name where that is no clash.
func (k kind) withNeighbours(t *testing.T) *acctest.Workspace {
	w := newWorkspace(t, k, core.Modes{})
	elsewhere := w.Exoscale.AddCluster("other")
	for _, neighbour := range []struct{ name, clusterID string }{{"web-2", k.clusterID}, {"my-web", k.clusterID}, {"web", elsewhere}} {
		spec := named(neighbour.name, 1)
		spec.ClusterID, spec.Type, spec.Labels = neighbour.clusterID, neighbourType, map[string]string{"kubepool-owner": "someone", "kubepool-creating": "true"}
		_, err := w.Exoscale.AddPool(spec)
		w.Must(err)
	}
	return w.Workspace
}

func ourMembers(w *acctest.Workspace) []exoscale.Instance {
	return slices.DeleteFunc(w.Exoscale.Instances(""), func(i exoscale.Instance) bool { return i.Type == neighbourType })
}

func describe(w *acctest.Workspace) string {
	var lines []string
	for _, pool := range w.Exoscale.Pools() {
		labels := maps.Clone(pool.Labels)
		delete(labels, "kubepool-owner")
		lines = append(lines, fmt.Sprint(pool.Name, pool.Type, pool.Size, pool.DiskSize, pool.UserData, pool.SecurityGroups, labels))
	}
	for _, i := range ourMembers(w) {
		lines = append(lines, fmt.Sprint(i.Type, i.Spec.DiskSize, i.Spec.UserData))
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func limits(floor, ceiling int) func(*acctest.Workspace) error {
	return func(w *acctest.Workspace) error {
		members := ourMembers(w)
		total := len(members)
		up := len(slices.DeleteFunc(members, func(i exoscale.Instance) bool { return !running(i) }))
		for _, removal := range w.Exoscale.Removals() {
			if removal.Reason == exoscale.Shrunk {
				return fmt.Errorf("Exoscale was left to pick %s", removal.InstanceName)
			}
		}
		if up < floor || total > ceiling {
			return fmt.Errorf("%d running of %d members, outside %d to %d", up, total, floor, ceiling)
		}
		return nil
	}
}

func (k kind) scenarios() []sweep.Scenario {
	web := func(arguments ...string) string {
		return k.pool("web", append(arguments, cloudOnly, fmt.Sprintf("security_group_ids = [%q]", groupID))...)
	}
	grown := func(w *acctest.Workspace) { w.Must(w.Exoscale.Resize(ourMembers(w)[0].PoolID, 2)) }
	unseen := "disk_size = 60"
	if k == instancePool {
		unseen = k.hiddenChange()
	}
	scenarios := []sweep.Scenario{
		{Name: "create", After: web(bounds(2, 4)), Sample: 2},
		{Name: "create_empty", After: web("size = 0"), Sample: 1},
		{Name: "grow", Before: web(bounds(1, 2)), After: web(bounds(3, 4), `labels = { a = "b" }`), Limits: limits(1, 3), Sample: 1},
		{Name: "shrink", Before: web(bounds(4, 5)), After: web(bounds(1, 2)), Limits: limits(2, 4), Sample: 1},
		{
			Name: "rollout", Before: web(bounds(1, 6), map[kind]string{nodepool: "disk_size = 50"}[k]), Drift: grown, After: web(bounds(1, 6), unseen),
			Revertible: true, Limits: limits(2, 3), Sample: 2,
		},
		{
			Name: "rollout_without_surge", Before: k.pool("web", "size = 2", cloudOnly),
			After:      k.pool("web", "size = 2", large, "rollout = { cloud_only = true, max_surge = 0, max_unavailable = 1 }"),
			Revertible: true, Limits: limits(1, 3), Sample: 1,
		},
		{Name: "destroy", Before: web("size = 2"), Sample: 1},
	}
	for i := range scenarios {
		scenarios[i].New, scenarios[i].Describe = k.withNeighbours, describe
	}
	return scenarios
}

func TestSweepExoscaleNodepool(t *testing.T)     { sweep.Run(t, nodepool.scenarios()...) }
func TestSweepExoscaleInstancePool(t *testing.T) { sweep.Run(t, instancePool.scenarios()...) }

// Each run takes the nth value of every mode that bears on Exoscale, so together they cover all values.
func TestLifecycleUnderEveryMode(t *testing.T) {
	t.Parallel()
	for _, k := range kinds {
		for n := range 3 {
			t.Run(fmt.Sprint(k.name, n), func(t *testing.T) {
				w := start(t, k)
				for _, mode := range core.AllModes() {
					if strings.HasPrefix(mode.Name, "exoscale_") || slices.Contains([]string{"list_lag", "rate_limit", "shrink_victim"}, mode.Name) {
						w.Must(w.SetMode(mode.Name, mode.Values[min(n, len(mode.Values)-1)]))
						equal(t, mode.Name+" has at most 3 values", len(mode.Values) <= 3, true)
					}
				}
				w.web(bounds(2, 5), cloudOnly, w.attachments(), map[kind]string{instancePool: "min_available = 2"}[k]).Apply()

				// The apply begins while the autoscaler is still adding a member, and the pool is busy.
				w.web(bounds(2, 5), large, "rollout = { cloud_only = true, max_unavailable = 2 }").Plan()
				w.SetStep(acctest.Step / 5)
				w.Must(w.Exoscale.StartResize("web", 3))
				w.ApplyPlan()
				equal(t, "description", w.expectSettled(3).Description, "")
				equal(t, "large members", w.count(func(i exoscale.Instance) bool { return i.Type == "standard.large" }), 3)
				w.expectEvicted(3)

				w.web("size = 0", large, cloudOnly).Apply()
				w.expectSettled(0)
				w.destroyAll()
			})
		}
	}
}

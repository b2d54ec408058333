package contract_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/sweep"
)

// drainedPools makes the workspaces of a sweep. In each, removing a member while its pod runs fails the test.
type drainedPools struct {
	kind     *poolkind.Kind
	clusters sync.Map
}

func (d *drainedPools) newWorkspace(t *testing.T) *acctest.Workspace {
	p := newPool(t, d.kind)
	d.clusters.Store(p.Workspace, p.joinCluster())
	t.Cleanup(func() { d.clusters.Delete(p.Workspace) })
	return p.Workspace
}

func (d *drainedPools) cluster(w *acctest.Workspace) cluster {
	stored, _ := d.clusters.Load(w)
	return stored.(cluster)
}

// testNamespace differs from run to run.
var testNamespace = regexp.MustCompile(`"namespace":"[^"]*"`)

// describe includes whatever a run may have left on the Nodes.
func (d *drainedPools) describe(w *acctest.Workspace) string {
	c := d.cluster(w)
	lines := c.pool.cloud.Marks()
	for _, machine := range c.Sync() {
		node := c.Node(machine.Node)
		lines = append(lines, fmt.Sprint(machine.Type, node.Spec.Unschedulable, node.Spec.Taints, node.Labels, node.Annotations))
	}
	slices.Sort(lines)
	return testNamespace.ReplaceAllString(strings.Join(lines, "\n"), "")
}

func (d *drainedPools) limits(floor, ceiling int) func(*acctest.Workspace) error {
	return func(w *acctest.Workspace) error {
		p := d.cluster(w).pool
		if ready, all := len(p.ready()), len(p.members()); ready < floor || all > ceiling {
			return fmt.Errorf("%d ready of %d members, outside %d to %d", ready, all, floor, ceiling)
		}
		return nil
	}
}

func TestSweepRolloutsWithRealDrains(t *testing.T) {
	var scenarios []sweep.Scenario
	for _, kind := range kinds {
		pools := &drainedPools{kind: kind}
		c := config{Size: autoscaled(2, 4), UsesKubernetes: true, Extra: "drain_on_destroy = true"}
		scenarios = append(scenarios, sweep.Scenario{
			Name: kind.Name, New: pools.newWorkspace, Before: kind.Write(c), After: kind.Write(c.On(medium)),
			Drift:      func(w *acctest.Workspace) { pools.cluster(w).Sync() },
			Revertible: true, Describe: pools.describe, Limits: pools.limits(2, 3), Sample: 2,
		})
		blueGreen := c.Rolling(`strategy = "blue_green", soak_time = "0s"`)
		for name, applied := range map[string][2]config{
			"to_a_pause": {c, c.On(medium).Rolling("pause_at = 1")},
			"to_a_soak":  {c, c.On(medium).Rolling(`strategy = "blue_green"`)},
			"blue_green": {blueGreen, blueGreen.On(medium)},
		} {
			scenarios = append(scenarios, sweep.Scenario{
				Name: kind.Name + "_" + name, New: pools.newWorkspace, Before: kind.Write(applied[0]), After: kind.Write(applied[1]),
				Drift:      func(w *acctest.Workspace) { pools.cluster(w).Sync() },
				Revertible: true, Describe: pools.describe, Limits: pools.limits(2, 4), Sample: 1,
			})
		}
	}
	sweep.Run(t, scenarios...)
}

func TestSweepRemovalsWithRealDrains(t *testing.T) {
	var scenarios []sweep.Scenario
	for _, kind := range kinds {
		pools := &drainedPools{kind: kind}
		c := config{Size: poolkind.Fixed(1), UsesKubernetes: true, Extra: "drain_on_destroy = true"}
		spare := c
		spare.Name = "spare"
		recreated := c.Rolling(`strategy = "recreate"`)
		removal := sweep.Scenario{
			Name: kind.Name + "_removed", Before: kind.Write(spare) + kind.Write(c.Sized(poolkind.Fixed(2))), After: kind.Write(spare),
			New: func(t *testing.T) *acctest.Workspace {
				w := pools.newWorkspace(t)
				w.AllowNoOutage()
				return w
			},
			Drift:      func(w *acctest.Workspace) { pools.cluster(w).Sync() },
			Revertible: true, Describe: pools.describe, Limits: pools.limits(1, 3), Sample: 1,
		}
		replacement := removal
		replacement.Name, replacement.Replaces, replacement.Revertible = kind.Name+"_replaced", true, false
		replacement.Before, replacement.After = kind.Write(spare)+kind.Write(recreated), kind.Write(spare)+kind.Write(recreated.On(medium))
		scenarios = append(scenarios, removal, replacement)
	}
	sweep.Run(t, scenarios...)
}

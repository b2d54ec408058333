package compat_test

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/exoscale"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/instance"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

// Every stored rollout began with poolSize members, and may have maxSurge more.
const (
	poolSize = 4
	maxSurge = 2
)

// unfinishedMarks start the tags, labels and taints that only unfinished work may leave.
var unfinishedMarks = []string{
	"kubepool-work/", "kubepool-start", "kubepool-creating", "kubepool-outdated", "kubepool-leaving",
	"kubepool-awaits", "kubepool-until", "kubepool-changing", "kubepool-draining", "kubepool-run", "kubepool-turn",
	"kubepool-surge", "kubepool-stop", "kubepool-status", "kubepool-course", "kubepool-target", "kubepool-shares",
}

// storedRollout describes a folder in which a change of type stopped half way.
type storedRollout struct {
	address string
	// noun is what a plan calls the members.
	noun string
	// The types are spelled as the simulator gives them.
	oldType, newType string
	// oldMembers and newMembers count the members of each type in the stored cloud.
	oldMembers, newMembers int
	// killed says that the provider died, so the state is the one from before the rollout, less its private part.
	killed bool
}

var storedRollouts = map[string]storedRollout{
	"0.1-kapsule-rolling": {
		address: "kubepool_kapsule_pool.web", noun: "nodes",
		oldType: "dev1_m", oldMembers: 3, newType: "dev1_l", newMembers: 2,
	},
	"0.1-kapsule-killed-rolling": {
		address: "kubepool_kapsule_pool.web", noun: "nodes", killed: true,
		oldType: "dev1_m", oldMembers: 3, newType: "dev1_l", newMembers: 2,
	},
	"0.1-kops-rolling": {
		address: "kubepool_kops_instance_group.web", noun: "servers",
		oldType: "DEV1-M", oldMembers: 2, newType: "DEV1-L", newMembers: 3,
	},
	// The last new server was created and never started.
	"0.1-kops-killed-rolling": {
		address: "kubepool_kops_instance_group.web", noun: "servers", killed: true,
		oldType: "DEV1-M", oldMembers: 2, newType: "DEV1-L", newMembers: 3,
	},
	"0.1-exoscale-sks-nodepool-rolling": {
		address: "kubepool_exoscale_sks_nodepool.web", noun: "nodes",
		oldType: "standard.medium", oldMembers: 2, newType: "standard.large", newMembers: 4,
	},
	"0.1-exoscale-instance-pool-rolling": {
		address: "kubepool_exoscale_instance_pool.web", noun: "instances",
		oldType: "standard.medium", oldMembers: 2, newType: "standard.large", newMembers: 4,
	},
}

func isRolling(folder string) bool { return strings.HasSuffix(folder, "-rolling") }

// census counts the members of every pool kind. A stored rollout's cloud holds no others than its own.
type census struct {
	total, ready int
	byType       map[string]int
}

func (c *census) add(machineType string, ready bool) {
	c.total++
	c.byType[machineType]++
	if ready {
		c.ready++
	}
}

func takeCensus(w *acctest.Workspace) census {
	members := census{byType: map[string]int{}}
	for _, node := range w.Kapsule.Nodes("") {
		members.add(node.NodeType, node.Status == kapsule.StatusReady)
	}
	for _, server := range w.Instance.Servers() {
		members.add(server.Type, server.State == instance.Running)
	}
	for _, member := range w.Exoscale.Instances("") {
		members.add(member.Type, member.State == exoscale.StateRunning)
	}
	return members
}

// marksOfUnfinishedWork lists those that are on any object in the cloud.
func marksOfUnfinishedWork(w *acctest.Workspace) []string {
	var marks []string
	for _, item := range w.Inventory().Created() {
		marks = append(marks, item.Tags...)
	}
	for _, pool := range w.Kapsule.Pools() {
		for _, taint := range pool.Taints {
			marks = append(marks, taint.Key)
		}
	}
	return slices.DeleteFunc(marks, func(mark string) bool {
		isLasting := strings.HasPrefix(mark, "kubepool-work/self=") // a pool with an earlier release's name keeps it as proof that it is ours
		return isLasting || !slices.ContainsFunc(unfinishedMarks, func(prefix string) bool { return strings.HasPrefix(mark, prefix) })
	})
}

// forEachStoredRollout runs test on a fresh copy of each rollout's cloud and state.
func forEachStoredRollout(t *testing.T, test func(*testing.T, *acctest.Workspace, storedRollout)) {
	for _, folder := range storedFolders(t) {
		name := filepath.Base(folder)
		if _, hasCluster := clusterRollouts[name]; hasCluster || !isRolling(folder) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rollout, described := storedRollouts[name]
			if !described {
				t.Fatalf("describe %s in storedRollouts or clusterRollouts", name)
			}
			w, _ := restore(t, folder)
			w.Write("terraform.tfstate", read(t, folder, "state.json"))
			want := map[string]int{rollout.oldType: rollout.oldMembers, rollout.newType: rollout.newMembers}
			if got := takeCensus(w).byType; !maps.Equal(got, want) {
				t.Fatalf("the restored cloud has the members %v, want %v", got, want)
			}
			if len(marksOfUnfinishedWork(w)) == 0 {
				t.Fatal("the restored cloud has no mark of unfinished work")
			}
			test(t, w, rollout)
		})
	}
}

// holdLimits fails the test if, after any request, too few members are ready or too many exist.
func holdLimits(t *testing.T, w *acctest.Workspace) {
	var once sync.Once
	w.After(func(call core.Call) {
		members := takeCensus(w)
		if members.ready < poolSize || members.total > poolSize+maxSurge {
			once.Do(func() {
				t.Errorf("after %s %s, %d of %d members are ready", call.Method, call.Path, members.ready, members.total)
			})
		}
	})
}

// expectReplacements fails unless the plan is an update that replaces so many members, and does not take the surge for the pool's size.
func (r storedRollout) expectReplacements(plan *acctest.Result, count int) {
	plan.ExpectChange(r.address, "update")
	plan.ExpectWarning(fmt.Sprintf("%d %s will be replaced", count, r.noun), fmt.Sprintf("now %d.", poolSize))
}

// expectFinished fails unless the pool is back at its size, with only ready members of one type and no work left.
func (r storedRollout) expectFinished(t *testing.T, w *acctest.Workspace, machineType string) {
	t.Helper()
	members := takeCensus(w)
	acctest.Equal(t, "members", members.total, poolSize)
	acctest.Equal(t, "ready members", members.ready, poolSize)
	acctest.Equal(t, "members of type "+machineType, members.byType[machineType], poolSize)
	acctest.Equal(t, "unfinished_work", w.State(r.address).Get("unfinished_work"), "[]")
	if marks := marksOfUnfinishedWork(w); len(marks) > 0 {
		t.Errorf("the cloud still has the marks %v", marks)
	}
}

func TestAStoredRolloutIsPlannedAndFinished(t *testing.T) {
	t.Parallel()
	forEachStoredRollout(t, func(t *testing.T, w *acctest.Workspace, rollout storedRollout) {
		holdLimits(t, w)
		outdatedInState := rollout.oldMembers
		if rollout.killed {
			// Only a refresh can tell how far a killed provider got.
			outdatedInState = poolSize
		}
		rollout.expectReplacements(w.Plan("-refresh=false"), outdatedInState)
		rollout.expectReplacements(w.Plan(), rollout.oldMembers)
		w.ExpectNoWrites()

		w.ApplyPlan()
		rollout.expectFinished(t, w, rollout.newType)
		w.ExpectEmptyPlan()
	})
}

func TestAStoredRolloutCanGoBackToTheOldType(t *testing.T) {
	t.Parallel()
	forEachStoredRollout(t, func(t *testing.T, w *acctest.Workspace, rollout storedRollout) {
		holdLimits(t, w)
		w.Apply("-var=earlier=true").ExpectChange(rollout.address, "update")
		rollout.expectFinished(t, w, rollout.oldType)
	})
}

func TestDestroyingAStoredRolloutLeavesNothing(t *testing.T) {
	t.Parallel()
	forEachStoredRollout(t, func(_ *testing.T, w *acctest.Workspace, _ storedRollout) {
		w.Destroy()
		w.ExpectEmptyCloud()
	})
}

package compat_test

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
)

// rolloutOfEveryApply holds arguments, like `drain_timeout = "1m"`, that each apply on a stored cluster adds to `rollout`.
var rolloutOfEveryApply = []string{`canary_time = "100ms"`}

// Every stored cluster is on its way from one of these to the other.
const (
	oldMachine = poolkind.Medium
	newMachine = poolkind.Large
)

const (
	scaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	outOfBalancers    = "node.kubernetes.io/exclude-from-external-load-balancers"
	outdatedTaint     = "status-taint.cluster-autoscaler.kubernetes.io/kubepool-outdated"
)

// clusterRollout describes a folder in which a change of type is unfinished, and whose nodes.json holds the Nodes.
type clusterRollout struct {
	kind *poolkind.Kind
	// size is the count that the rollout began with, and most is the highest that it may reach.
	size, most int
	// oldMembers and newMembers count the members of each type in the stored cloud.
	oldMembers, newMembers int
	// nodeMarks are the marks on the stored Nodes, sorted.
	nodeMarks []string
	// crashes is set if the pods crash on the new type.
	crashes bool
	// begin takes the rollout to where it is stored.
	begin func(*bed)
	// rests is the warning of a plan with no changes, if the rollout rests. goOn is the argument of `rollout` that then ends it.
	rests, goOn string
}

var clusterRollouts = map[string]clusterRollout{
	"0.2-kops-paused-rolling": {
		kind: poolkind.Kops, size: 3, most: 4, oldMembers: 2, newMembers: 1,
		nodeMarks: []string{scaleDownDisabled, "kubepool-shielded"},
		begin:     func(b *bed) { b.Apply().ExpectWarning("is paused") },
		rests:     "is paused", goOn: "pause_at = null",
	},
	"0.2-kapsule-soaking-rolling": {
		kind: poolkind.Kapsule, size: 2, most: 4, oldMembers: 2, newMembers: 2,
		nodeMarks: []string{
			"a cordon", scaleDownDisabled, "kubepool-cordoned", "kubepool-drained", "kubepool-excluded", "kubepool-expected",
			"kubepool-shielded", outOfBalancers, outdatedTaint,
		},
		begin: func(b *bed) { b.Apply().ExpectWarning("is soaking") },
		rests: "is soaking", goOn: `soak_time = "1ms"`,
	},
	"0.2-exoscale-sks-gate-failed-rolling": {
		kind: poolkind.SKS, size: 2, most: 3, oldMembers: 2, newMembers: 1, crashes: true,
		nodeMarks: []string{"kubepool-expected", outdatedTaint},
		begin: func(b *bed) {
			b.TryApply(`-var=rollout={ ready_timeout = "15s" }`).ExpectError("Pods did not come back", "CrashLoopBackOff")
		},
	},
	"0.2-kapsule-zones-killed-rolling": {
		kind: poolkind.ThreeZones, size: 3, most: 4, oldMembers: 2, newMembers: 2,
		nodeMarks: []string{
			"a cordon", scaleDownDisabled, "kubepool-cordoned", "kubepool-excluded", "kubepool-expected", "kubepool-outdated",
			"kubepool-shielded", outOfBalancers, outdatedTaint,
		},
		begin: killInTheSecondZone,
	},
}

// killInTheSecondZone kills the provider as it is about to evict the first pod there.
func killInTheSecondZone(b *bed) {
	var killed atomic.Bool
	b.cluster.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/eviction") && len(b.pool.Members().Of(newMachine)) == 2 {
			killed.Store(true)
			b.KillProvider()
			return
		}
		next.ServeHTTP(w, r)
	})
	if result := b.TryApply(); !killed.Load() {
		b.t.Fatalf("the provider was not killed; %s", result)
	}
}

// With -record and -release, this fills in the folders that have no state.
func TestEveryDescribedClusterIsStored(t *testing.T) {
	for name, rollout := range clusterRollouts {
		t.Run(name, func(t *testing.T) {
			if folder := filepath.Join(stateFolder, name); needsRecording(t, folder) {
				rollout.store(t, folder)
			}
		})
	}
}

// openCluster restores a folder, and checks that it is as clusterRollouts describes it.
func openCluster(t *testing.T, name string) *bed {
	t.Parallel()
	if *record {
		t.Skip("the folders are being written")
	}
	b := clusterRollouts[name].restore(t, filepath.Join(stateFolder, name))
	acctest.Equal(t, "stored members of the old type", len(b.pool.Members().Of(oldMachine)), b.oldMembers)
	acctest.Equal(t, "stored members of the new type", len(b.pool.Members().Of(newMachine)), b.newMembers)
	acctest.Equal(t, "stored marks on the Nodes", b.marksOnNodes(), b.nodeMarks)
	if len(marksOfUnfinishedWork(b.Workspace)) == 0 {
		t.Fatal("the restored cloud has no mark of unfinished work")
	}
	return b
}

func forEachStoredCluster(t *testing.T, test func(*testing.T, *bed)) {
	t.Parallel()
	for name := range clusterRollouts {
		t.Run(name, func(t *testing.T) { test(t, openCluster(t, name)) })
	}
}

// withRollout returns the flag that adds arguments to the stored configuration's `rollout`.
func withRollout(arguments ...string) string {
	return "-var=rollout={\n" + strings.Join(slices.Concat(rolloutOfEveryApply, arguments), "\n") + "\n}"
}

// finishOn applies, and fails unless the pool comes to its size on one machine with no harm done and no mark left.
func (b *bed) finishOn(machine poolkind.Machine, flags ...string) {
	t := b.t
	t.Helper()
	staying := b.pool.Members().Of(machine)
	stop := b.Watch(func() error {
		members := b.pool.Members()
		if ready := len(members.In(poolkind.Ready)); ready < b.size || len(members) > b.most {
			return fmt.Errorf("%d of %d members are ready", ready, len(members))
		}
		return nil
	})
	b.Apply(flags...)
	b.Must(stop())

	members := b.pool.Members()
	acctest.Equal(t, "members", len(members), b.size)
	acctest.Equal(t, "ready members of the wanted type", len(members.Of(machine).In(poolkind.Ready)), b.size)
	acctest.Equal(t, "members of the wanted type that were replaced", staying.Without(members).IDs(), nil)
	acctest.Equal(t, "marks in the cloud", strings.Join(marksOfUnfinishedWork(b.Workspace), " "), "")
	acctest.Equal(t, "unfinished_work", b.State(b.kind.Address(poolkind.DefaultName)).Get("unfinished_work"), "[]")
	if b.kind == poolkind.ThreeZones {
		var zones []string
		for _, pool := range b.Kapsule.Pools() {
			zones = append(zones, fmt.Sprint(pool.Size, " in ", pool.Zone))
		}
		slices.Sort(zones)
		acctest.Equal(t, "pools", zones, []string{"1 in fr-par-1", "1 in fr-par-2", "1 in fr-par-3"})
	}

	b.shop.WaitForReady(shopReplicas)
	if lowest := b.shop.LowestReady(); lowest < shopReplicas-1 {
		t.Errorf("only %d of %d pods were ready at one point", lowest, shopReplicas)
	}
	report := b.kubelets.Report()
	acctest.Equal(t, "forced drains", report.ForcedDrains, nil)
	acctest.Equal(t, "killed pods", report.KilledPods, nil)
	b.cluster.WaitForNodes(b.size)
	// Kapsule takes a moment to remove a pool's taint from its Nodes.
	b.cluster.Eventually(func(context.Context) error {
		if marks := b.marksOnNodes(); len(marks) > 0 {
			return fmt.Errorf("the Nodes still have the marks %v", marks)
		}
		return nil
	})
	b.ExpectEmptyPlan(flags...)
}

func TestAStoredClusterFinishesItsRollout(t *testing.T) {
	forEachStoredCluster(t, func(t *testing.T, b *bed) {
		if b.rests != "" {
			b.ExpectEmptyPlan().ExpectWarning(b.rests)
			b.ExpectNoWrites()
		}
		if b.crashes {
			// Only the annotation says that the pod which is down is the rollout's doing.
			b.TryApply(withRollout(`ready_timeout = "2s"`)).ExpectError(shopName, "CrashLoopBackOff")
			acctest.Equal(t, "evictions while the pod crashes", b.cluster.Evictions(), nil)
			b.kubelets.ClearBootRules()
		}
		b.finishOn(newMachine, withRollout(b.goOn))
	})
}

func TestAStoredClusterGoesBack(t *testing.T) {
	forEachStoredCluster(t, func(_ *testing.T, b *bed) {
		b.finishOn(oldMachine, withRollout(), "-var=earlier=true")
	})
}

func TestDestroyingAStoredClusterLeavesNothing(t *testing.T) {
	forEachStoredCluster(t, func(t *testing.T, b *bed) {
		if b.kind.IsKapsule() {
			// Kapsule drains the nodes of a deleted pool by itself, and would wait out its whole grace period for the budget.
			b.Must(b.cluster.Client.PolicyV1().PodDisruptionBudgets(b.cluster.Namespace).Delete(t.Context(), shopName, metav1.DeleteOptions{}))
		}
		b.Destroy()
		b.ExpectEmptyCloud()
		b.cluster.WaitForNodes(0)
	})
}

package outages_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

func TestThePodsOfARemovedPoolMoveAtTheirPace(t *testing.T) {
	onEachKind(t, func(_ *testing.T, b *bed) {
		blue, spare := b.pool("blue", 2), b.pool("spare", 1)
		old := b.create(blue)
		shop := b.run("shop", 4, "500m")
		b.create(blue, spare)

		b.write(spare).Plan().ExpectWarning(`"blue" will be deleted`, "4 pods of 1 workload will move")
		b.ApplyPlan()

		b.expectGone(old)
		b.expectNeverUnder(3, shop)
		b.ExpectNothingForced()
		b.ExpectEmptyPlan()
	})
}

func TestTheRefusalOfARemovalCountsAllThePodsAndBlamesNoNodeThatLeaves(t *testing.T) {
	b := newBed(t, poolkind.Kapsule)
	b.create(b.pool("blue", 3))
	b.run("shop", 9, "900m")

	b.write().Plan().ExpectWarning("has no other Node to go to", "runs 9 pods in all")
}

func TestOnePoolIsSwappedForAnotherInOneApply(t *testing.T) {
	onEachKind(t, func(t *testing.T, b *bed) {
		old := b.create(b.pool("blue", 2))
		shop := b.run("shop", 6, "900m")

		swap := b.write(b.pool("green", 2)).Apply().ExpectWarning("need the room that this plan adds", `"green"`)

		acctest.Equal(t, "the plan suggests an outage", strings.Contains(swap.Output, "allow_outage"), false)
		b.expectGone(old)
		b.expectNeverUnder(5, shop)
		b.ExpectNothingForced()
		b.ExpectEmptyPlan()
	})
}

func TestAPoolIsKeptIfItsSuccessorNeverBoots(t *testing.T) {
	b := newBed(t, poolkind.Kapsule)
	old := b.create(b.pool("blue", 2))
	b.run("shop", 6, "900m")
	b.Pool.SetBoot(poolkind.Large, poolkind.Fails, 0)

	b.write(b.pool("green", 0).On(poolkind.Large).Sized(poolkind.Autoscaled(1, 4))).TryApply().ExpectError(`"blue"`, "no room", "shop", "allow_outage")

	b.expectUntouched(old)
}

func TestEachTryCostsNoFurtherPodIfPodsCrashOnTheSuccessor(t *testing.T) {
	b := newBed(t, poolkind.SKS)
	old := b.create(b.pool("blue", 2).Rolling(`ready_timeout = "4s", drain_timeout = "20s"`))
	shop := b.run("shop", 8, "500m")

	b.write(b.pool("green", 2).Break()).TryApply().ExpectError("did not come back", "shop")
	b.TryApply().ExpectError("Pods crash on the Nodes that would take over", "shop")

	b.expectServing(old)
	b.expectNeverUnder(7, shop)
}

func TestASwapLosesNothingWithOneOperationAtATime(t *testing.T) {
	b := newBed(t, poolkind.Kops)
	old := b.create(b.pool("blue", 2))
	shop := b.run("shop", 6, "900m")

	// Terraform may begin with either pool.
	if result := b.write(b.pool("green", 2)).TryApply("-parallelism=1"); result.Failed {
		result.ExpectError("no room")
		b.expectUntouched(old)
		b.Apply("-parallelism=1")
	}

	b.expectGone(old)
	b.expectNeverUnder(5, shop)
}

func TestTwoPoolsThatAreMergedMoveEachPodOnce(t *testing.T) {
	b := newBed(t, poolkind.Kapsule)
	old := b.create(b.pool("one", 2), b.pool("two", 2))
	shop := b.run("shop", 8, "500m")

	b.write(b.pool("merged", 2)).Apply()

	b.expectGone(old)
	b.expectNeverUnder(6, shop)
	acctest.Equal(t, "evictions", len(b.Cluster.Evictions()), 8)
	b.ExpectNothingForced()
}

func TestAPoolIsSplitInOneApply(t *testing.T) {
	b := newBed(t, poolkind.InstancePool)
	b.create(b.pool("all", 3))
	shop := b.run("shop", 10, "900m")

	b.write(b.pool("all", 1), b.pool("rest", 2)).Apply()

	b.expectNeverUnder(8, shop)
	acctest.Equal(t, "members", len(b.Pool.Members()), 3)
	b.ExpectNothingForced()
}

// autoscale plays Kapsule's autoscaler, which adds a node while a pod has none and no node is on its way.
func (b *bed) autoscale(workload *kubetest.Workload) {
	ctx, stop := context.WithCancel(b.t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		lastGrownFor := ""
		wait.UntilWithContext(ctx, func(context.Context) {
			pods := workload.Pods()
			at := slices.IndexFunc(pods, func(pod corev1.Pod) bool { return pod.Spec.NodeName == "" && len(pod.Status.Conditions) > 0 })
			if at >= 0 && pods[at].Name != lastGrownFor && len(b.Pool.Members().In(poolkind.Starting)) == 0 {
				lastGrownFor = pods[at].Name
				b.Pool.Grow(1)
			}
			b.Advance(acctest.Step)
		}, 100*time.Millisecond)
	})
	b.t.Cleanup(func() {
		stop()
		running.Wait()
	})
}

func TestASuccessorThatStartsSmallGrowsForThePods(t *testing.T) {
	b := newBed(t, poolkind.Kapsule)
	old := b.create(b.pool("blue", 2))
	shop := b.run("shop", 7, "900m")
	b.autoscale(shop)
	green := b.pool("green", 0)

	b.write(green.Sized(poolkind.Autoscaled(1, 1))).TryApply().ExpectError("no room")
	b.expectUntouched(old)
	b.write(green.Sized(poolkind.Autoscaled(1, 3))).Apply()

	b.expectGone(old)
	b.expectNeverUnder(6, shop)
	b.ExpectNothingForced()
}

func TestAnOnlyPodIsNotLeftToAPoolThatHasNoNode(t *testing.T) {
	b := newBed(t, poolkind.Kapsule)
	empty := b.pool("spare", 0).Sized(poolkind.AutoscaledFrom(0, 0, 3))
	old := b.create(b.pool("blue", 1), empty)
	b.Cluster.AddStatefulSet("db", 1, "100m", "fr-par-1").WaitForReady(1)

	b.write(empty).TryApply().ExpectError("no room", "db")

	b.expectUntouched(old)
}

func TestAPoolThatDependedOnItsSuccessorSaysToGrowThatFirst(t *testing.T) {
	b := newBed(t, poolkind.Kapsule)
	blue := b.pool("blue", 2)
	blue.Extra = "depends_on = [" + b.Kind.Address("main") + "]"
	b.create(blue, b.pool("main", 1))
	shop := b.run("shop", 8, "900m")

	b.write(b.pool("main", 3)).TryApply().ExpectError("no room", "-target")
	b.Apply("-target=" + b.Kind.Address("main"))
	b.Apply()

	acctest.Equal(t, "members", len(b.Pool.Members()), 3)
	b.expectNeverUnder(6, shop)
}

func TestAReplacementWhosePodsHaveNowhereToGoIsRefused(t *testing.T) {
	onEachKind(t, func(_ *testing.T, b *bed) {
		old := b.create(b.pool("web", 2).Rolling(patient + ", check_pods = false"))
		b.run("shop", 4, "500m")

		b.TryApply("-replace="+b.Kind.Address("web")).ExpectError("no room", "shop", "rollout.triggers", "moved", "second pool", "allow_outage")

		b.ExpectNoWrites()
		b.expectUntouched(old)
		b.ExpectEmptyPlan()
	})
}

func TestAnAllowedOutageStillMovesThePodsThatHaveRoom(t *testing.T) {
	b := newBed(t, poolkind.Kapsule)
	blue, spare := b.pool("blue", 2), b.pool("spare", 1)
	old := b.create(blue)
	small, large := b.run("small", 4, "100m"), b.run("large", 2, "3000m")
	large.AddBudget(0)
	b.create(blue, spare.On(b.Kind.TwoCPUs))
	b.write(spare.On(b.Kind.TwoCPUs)).TryApply().ExpectError("blocks every drain", "large")

	b.Provider(`allow_outage = ["blue"]`)
	b.Apply().ExpectWarning("large", "outage is allowed")

	b.expectGone(old)
	b.expectNeverUnder(3, small)
}

func TestAPoolWithOnlyDaemonSetsIsNeverRefused(t *testing.T) {
	b := newBed(t, poolkind.SKS)
	b.create(b.pool("web", 2))
	b.Cluster.AddDaemonSet("agent", "50m").WaitForReady(2)

	b.write().Apply()

	b.ExpectEmptyCloud()
}

func TestDrainOnDestroyFalseAllowsTheOutageOfItsPool(t *testing.T) {
	b := newBed(t, poolkind.Kops)
	web := b.pool("web", 1)
	web.Extra = "drain_on_destroy = false"
	b.create(web)
	b.run("shop", 2, "100m")

	b.write().Apply().ExpectWarning("outage is allowed")

	b.ExpectEmptyCloud()
}

func TestAKilledRemovalIsTakenBack(t *testing.T) {
	onEachKind(t, func(_ *testing.T, b *bed) {
		blue, spare := b.pool("blue", 2), b.pool("spare", 1)
		old := b.create(blue)
		shop := b.run("shop", 4, "500m")
		b.create(blue, spare)
		var once sync.Once
		stop := b.After(func(core.Call) {
			if len(b.Cluster.Evictions()) > 0 {
				once.Do(b.KillProvider)
			}
		})
		b.Separate()
		acctest.Equal(b.t, "the apply failed", b.write(spare).TryApply().Failed, true)
		stop()
		b.Rejoin()

		b.write(blue, spare).Apply()

		b.expectServing(old)
		b.expectNeverUnder(3, shop)
		b.ExpectEmptyPlan()
	})
}

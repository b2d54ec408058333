package pods_test

import (
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kubelets"
)

func TestARolloutTriesOnePodAndThenMovesEachPodOnce(t *testing.T) {
	onEveryKind(t, func(t *testing.T, b *poolkind.Bed) {
		c := b.CreatePool(poolkind.Fixed(4))
		old := b.Pool.Members()
		shop := runShop(b)
		shop.AddBudget(2)
		var evictions, readyAtSecond atomic.Int64
		b.Cluster.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if isEviction(r) && evictions.Add(1) == 2 {
				readyAtSecond.Store(int64(shop.Ready()))
			}
			next.ServeHTTP(w, r)
		})

		b.Configure(c.Customize()).Apply()

		acctest.Equal(t, "ready pods before the second eviction", readyAtSecond.Load(), 16)
		acctest.Equal(t, "ready pods when the apply ends", shop.Ready(), 16)
		expectNeverUnder(t, shop, 14)
		expectEvictions(t, b, 16)
		acctest.Equal(t, "repeated evictions", b.Cluster.RepeatedEvictions(), nil)
		expectReplaced(t, b, old, 4)
	})
}

func TestAMachineThatBreaksPodsCostsOnePodAndCanBeUndone(t *testing.T) {
	t.Parallel()
	for name, budgeted := range map[string]bool{"with_a_budget": true, "with_no_budget": false} {
		t.Run(name, func(t *testing.T) {
			onEveryKind(t, func(t *testing.T, b *poolkind.Bed) {
				good := b.CreatePool(poolkind.AutoscaledFrom(4, 4, 6))
				old, oldNodes := b.Pool.Members(), b.Cluster.Nodes()
				shop := runShop(b)
				if budgeted {
					shop.AddBudget(2)
				}

				b.Configure(good.Break().Rolling(shortWait)).TryApply().ExpectError("Deployment", "shop", "CrashLoopBackOff")
				expectEvictions(t, b, 1)
				expectKept(t, b, old)
				expectNoMarks(t, b, oldNodes)

				b.Configure(good.Break().Rolling(`ready_timeout = "2s"`)).TryApply().ExpectError("shop", "CrashLoopBackOff")
				expectEvictions(t, b, 1)
				expectKept(t, b, old)
				expectNoMarks(t, b, oldNodes)
				expectGrowthOnTheOldMachine(t, b, old[0])

				b.Configure(good).Apply()
				shop.WaitForReady(16)
				expectNeverUnder(t, shop, 15)
				expectKept(t, b, old)
				expectNoMarks(t, b, b.Cluster.WaitForNodes(4))
				b.ExpectNothingForced()
				b.ExpectEmptyPlan()
			})
		})
	}
}

// expectGrowthOnTheOldMachine looks at what an autoscaler would get. A kops group has no template in the cloud.
func expectGrowthOnTheOldMachine(t *testing.T, b *poolkind.Bed, old poolkind.Member) {
	t.Helper()
	switch b.Kind {
	case poolkind.Kapsule:
		for _, group := range b.Pool.Groups() {
			acctest.Equal(t, "room to grow in pool "+group.ID, group.Bounds.Max > group.Size, group.ID == old.GroupID)
		}
	case poolkind.SKS, poolkind.InstancePool:
		spec := b.Exoscale.Pools()[0].Spec
		acctest.Equal(t, "the pool's user data", spec.UserData, "")
		acctest.Equal(t, "the pool's kubelet_image_gc", string(spec.KubeletImageGC), "")
	}
}

func TestGoingBackDoesNotWaitForPodsThatAreDown(t *testing.T) {
	b := onKapsule(t)
	good := b.CreatePool(poolkind.Fixed(4))
	shop := runShop(b)
	shop.AddBudget(2)
	// The new machine works until the first old member has gone, and then all its pods fail, which breaks the budget.
	b.Kubelets.ClearBootRules()
	var once sync.Once
	b.After(func(call core.Call) {
		if call.Matches(http.MethodDelete, "*/nodes/*") {
			once.Do(func() {
				b.Kubelets.AddBootRule(kubelets.BootRule{UserData: "broken"})
				b.Kubelets.Sync()
			})
		}
	})
	b.Configure(good.Break().Rolling(shortWait)).TryApply().ExpectError("shop", "CrashLoopBackOff")
	expectEvictions(t, b, 4)
	shop.WaitForReady(12)

	// These pods never become ready, so a drain or a gate that waited for them would fail the apply.
	b.Configure(good.Rolling(`ready_timeout = "20s", drain_timeout = "20s"`)).Apply()

	shop.WaitForReady(16)
	expectNeverUnder(t, shop, 12)
	expectNoMarks(t, b, b.Cluster.WaitForNodes(4))
	b.ExpectNothingForced()
	b.ExpectEmptyPlan()
}

func TestTheGateAcceptsADeploymentThatIsScaledDown(t *testing.T) {
	b := onKapsule(t)
	c := b.CreatePool(poolkind.Fixed(2))
	old := b.Pool.Members()
	shop := run(b, "shop", 8, "900m")
	// The replacement cannot start before the Deployment has shrunk.
	b.Kubelets.Configure(func(s *kubelets.Settings) { s.PodStartTime = time.Second })
	atFirstEviction(b, func() { shop.Scale(3) })

	b.Configure(c.Customize().Rolling(`ready_timeout = "20s"`)).Apply()

	shop.WaitForReady(3)
	expectReplaced(t, b, old, 2)
}

func TestTheGateOutlivesAKilledProvider(t *testing.T) {
	b := onKapsule(t)
	good := b.CreatePool(poolkind.Fixed(2))
	old, oldNodes := b.Pool.Members(), b.Cluster.Nodes()
	shop := run(b, "shop", 8, "900m")
	b.Separate()
	atFirstEviction(b, b.KillProvider)
	b.Configure(good.Break().Rolling(shortWait))
	acctest.Equal(t, "the apply failed", b.TryApply().Failed, true)
	b.Rejoin()
	waitForCrashes(b, shop, 1)

	b.TryApply().ExpectError("shop", "CrashLoopBackOff")
	expectEvictions(t, b, 1)
	expectNoMarks(t, b, oldNodes)

	b.Kubelets.ClearBootRules()
	b.Configure(good.Break()).Apply()
	shop.WaitForReady(8)
	expectReplaced(t, b, old, 2)
	b.ExpectEmptyPlan()
}

func TestWithoutCheckPodsARolloutWarnsAndGoesOn(t *testing.T) {
	b := onKapsule(t)
	c := b.CreatePool(poolkind.Fixed(2))
	old := b.Pool.Members()
	shop := run(b, "shop", 8, "900m")

	b.Configure(c.On(b.Kind.TwoCPUs).Break().Rolling("check_pods = false"))
	b.Plan().ExpectWarning("would not fit", "the apply will go on")
	b.ApplyPlan()

	acctest.Equal(t, "ready pods", shop.Ready(), 0)
	expectReplaced(t, b, old, 2)
}

func TestTurningCheckPodsOffGetsPastAFailedGate(t *testing.T) {
	b := onKapsule(t)
	c := b.CreatePool(poolkind.Fixed(1)).Break()
	old := b.Pool.Members()
	run(b, "shop", 2, "900m")
	b.Configure(c.Rolling(shortWait)).TryApply().ExpectError("CrashLoopBackOff", "rollout.check_pods = false")

	b.Configure(c.Rolling("check_pods = false")).Apply()

	expectReplaced(t, b, old, 1)
	b.ExpectEmptyPlan()
}

func TestARolloutThatFailedItsGateGoesOnWithAFixedMachine(t *testing.T) {
	onEveryKind(t, func(t *testing.T, b *poolkind.Bed) {
		c := b.CreatePool(poolkind.Fixed(2))
		shop := run(b, "shop", 8, "900m")
		shop.AddBudget(1)
		b.Configure(c.Break().Rolling(shortWait)).TryApply().ExpectError("CrashLoopBackOff")
		old := b.Pool.Members()

		b.Configure(c.Customize()).Apply()

		acctest.Equal(t, "ready pods when the apply ends", shop.Ready(), 8)
		expectNeverUnder(t, shop, 7)
		expectReplaced(t, b, old, 2)
		b.ExpectEmptyPlan()
	})
}

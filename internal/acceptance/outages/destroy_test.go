package outages_test

import (
	"net/http"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
)

// These run the provider as a process of its own, since that is how it tells a destroy from an apply.

func TestLifecycleOfAWholeClusterEndsWithNoDrainAndNoSetting(t *testing.T) {
	onEachKind(t, func(t *testing.T, b *bed) {
		b.Separate()
		b.create(b.pool("one", 1), b.pool("two", 1))
		b.run("shop", 4, "100m").AddBudget(0)

		b.Plan("-destroy").ExpectNoWarnings()
		b.ApplyPlan().ExpectNoWarnings()

		b.ExpectEmptyCloud()
		for _, event := range b.Cluster.Events() {
			t.Errorf("%s: %s", event.Name, event.Kind)
		}
	})
}

func TestLifecycleTellsTheRemovalOfTheLastPoolFromADestroy(t *testing.T) {
	b := newBed(t, poolkind.Kapsule)
	b.Separate()
	old := b.create(b.pool("web", 1))
	b.run("shop", 2, "100m")

	b.write().Plan().ExpectWarning("no room", "will stop", "allow_outage")
	b.TryApplyPlan().ExpectError("no room")
	b.TryApply("-refresh=false").ExpectError("no room", "cannot tell a destroy")
	b.TryApply("-destroy", "-refresh=false").ExpectError("no room", "cannot tell a destroy")
	b.expectUntouched(old)

	b.Destroy()
	b.ExpectEmptyCloud()
}

func TestADestroyFirstMovesThePodsThatHaveRoomOnAPoolThatStays(t *testing.T) {
	b := newBed(t, poolkind.Kapsule)
	blue, spare := b.pool("blue", 2), b.pool("spare", 1).On(b.Kind.TwoCPUs)
	old := b.create(blue)
	small, large := b.run("small", 4, "100m"), b.run("large", 2, "3000m")
	large.AddBudget(0)
	b.create(blue, spare)

	b.Apply("-destroy", "-target="+b.Kind.Address("blue")).ExpectWarning("has stopped 2 pods", "large")

	b.expectGone(old)
	b.expectNeverUnder(3, small)
}

func TestADestroyNeedsNoAPIServer(t *testing.T) {
	onEachKind(t, func(t *testing.T, b *bed) {
		old := b.create(b.pool("web", 1))
		b.run("shop", 2, "100m")
		b.Cluster.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.WriteHeader(http.StatusServiceUnavailable)
		})

		b.Destroy()

		acctest.Equal(t, "members that have gone", len(old.Without(b.Pool.Members())), 1)
	})
}

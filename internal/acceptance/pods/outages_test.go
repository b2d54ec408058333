package pods_test

import (
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

// outage is a way in which the API server fails.
type outage struct {
	name, message string
	answer        kubetest.Interceptor
}

var (
	dropping = outage{"drops_connections", "cannot be reached", func(http.ResponseWriter, *http.Request, http.Handler) {
		panic(http.ErrAbortHandler)
	}}
	hanging = outage{"hangs", "cannot be reached", func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
		<-r.Context().Done()
	}}
	refusing = outage{"refuses", "Unauthorized", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		r.Header.Set("Authorization", "Bearer expired")
		next.ServeHTTP(w, r)
	}}
	outages = []outage{dropping, hanging, refusing}
)

// impatient has each request given up after three seconds, which is the least.
const impatient = `ready_timeout = "3s", on_blocked_drain = "force"`

// expectSoon allows for the requests that the plan, the apply and its cleanup each give up on, on a busy machine.
func expectSoon(t *testing.T, since time.Time) {
	t.Helper()
	if took := time.Since(since); took > 30*time.Second {
		t.Errorf("the apply took %s to fail", took)
	}
}

func TestAnAPIServerThatFailsFromTheStartStopsTheRolloutBeforeAnyWrite(t *testing.T) {
	b := onKapsule(t)
	c := with(b.CreatePool(poolkind.Fixed(2)), accessThrough(b.Cluster.Kubeconfig))
	b.Configure(c.Customize().Rolling(impatient))
	b.ResetLog()

	for _, outage := range outages {
		b.Cluster.Intercept(outage.answer)
		began := time.Now()
		b.Plan().ExpectWarning("could not be checked", outage.message)
		b.TryApplyPlan().ExpectError(outage.message, "cloud_only")
		expectSoon(t, began)
		b.ExpectNoWrites()
	}
}

func TestAnAPIServerThatFailsDuringADrainLeavesTheMemberEvenUnderForce(t *testing.T) {
	t.Parallel()
	for _, outage := range outages {
		t.Run(outage.name, func(t *testing.T) {
			b := onKapsule(t)
			c := b.CreatePool(poolkind.Fixed(1)).Customize()
			old := b.Pool.Members()
			shop := run(b, "shop", 4, "900m")
			// The first eviction is the trial pod's, and the second begins the drain.
			var evictions atomic.Int64
			var failedAt atomic.Pointer[time.Time]
			b.Cluster.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if evictions.Load() == 2 {
					failedAt.CompareAndSwap(nil, new(time.Now()))
					outage.answer(w, r, next)
					return
				}
				if isEviction(r) {
					evictions.Add(1)
				}
				next.ServeHTTP(w, r)
			})

			result := b.Configure(c.Rolling(shortWait + `, drain_timeout = "2s", on_blocked_drain = "force"`)).TryApply()

			result.ExpectError(outage.message, b.Kapsule.Nodes("")[0].Name)
			expectSoon(t, *failedAt.Load())
			acctest.Equal(t, "forced drains", result.Count("warning", "was forced"), 0)
			expectKept(t, b, old)

			b.Cluster.Intercept(nil)
			b.Configure(c).Apply()
			acctest.Equal(t, "ready pods when the apply ends", shop.Ready(), 4)
			expectReplaced(t, b, old, 1)
		})
	}
}

func TestKapsuleDrainsForASilentAPIServerOnlyIfItsACLMayBeWhy(t *testing.T) {
	b := onKapsule(t)
	c := b.CreatePool(poolkind.Fixed(1))
	old := b.Pool.Members()
	shop := run(b, "shop", 2, "900m")
	b.Cluster.Intercept(hanging.answer)
	b.ResetLog()

	b.Configure(c.Customize().Rolling(impatient)).TryApply().ExpectError("cannot be reached", "cloud_only")
	b.ExpectNoWrites()

	b.Must(b.Kapsule.SetAllowedRanges(kapsule.ClusterID, "192.0.2.0/24"))
	b.TryApply().ExpectError("without Kubernetes", "allowed IP ranges")
	b.Provider(`allow_outage = ["web"]`)
	b.Apply()
	shop.WaitForReady(2)
	expectReplaced(t, b, old, 1)
}

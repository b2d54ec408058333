package outages_test

import (
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
)

func tainted(pool poolkind.Config) poolkind.Config {
	pool.Extra += "\n" + `taints = [{ key = "batch", effect = "NoExecute" }]`
	return pool
}

func TestPodsMoveBeforeANoExecuteTaintIsSet(t *testing.T) {
	b := newBed(t, poolkind.Kapsule)
	web, spare := b.pool("web", 2), b.pool("spare", 2)
	old := b.create(web)
	shop := b.run("shop", 16, "300m")
	shop.AddBudget(2)

	b.write(tainted(web)).Plan().ExpectWarning("NoExecute", "no room", "will stop")
	b.TryApplyPlan().ExpectError("NoExecute", "no room", "shop", "NoSchedule", "allow_outage")
	b.ExpectNoWrites()
	b.expectUntouched(old)

	b.write(tainted(web), spare).Apply()
	b.expectNeverUnder(14, shop)
	b.expectServing(old)
	acctest.Equal(t, "evictions", len(b.Cluster.Evictions()), 16)
	b.ExpectEmptyPlan()
}

func TestATaintIsCheckedInTheMiddleOfARollout(t *testing.T) {
	b := newBed(t, poolkind.Kapsule)
	web, spare := b.pool("web", 2), b.pool("spare", 1)
	paused := web.Rolling(patient + ", pause_at = 1")
	b.create(paused)
	shop := b.run("shop", 6, "500m")
	shop.AddBudget(1)
	b.write(paused.On(poolkind.Large)).Apply()
	b.ResetLog()

	for _, refused := range []poolkind.Config{paused.On(poolkind.Large), web.On(poolkind.Large), web} {
		b.write(tainted(refused)).TryApply().ExpectWarning("NoExecute", "no room").ExpectError("NoExecute", "no room")
	}
	b.ExpectNoWrites()
	b.write(tainted(paused.On(poolkind.Large)), spare).TryApply().ExpectError("NoExecute", "End the rollout")
	b.write(tainted(web.On(poolkind.Large)), spare).Apply()

	b.expectNeverUnder(5, shop)
	b.ExpectEmptyPlan()
}

func TestATaintIsCheckedWhenAZoneIsDroppedToo(t *testing.T) {
	b := newBed(t, poolkind.Kapsule)
	two, one, spare := b.pool("web", 2), b.pool("web", 2), b.pool("spare", 1)
	two.Extra, one.Extra = `zones = ["fr-par-1", "fr-par-2"]`, `zones = ["fr-par-1"]`
	old := b.create(two)
	shop := b.run("shop", 4, "500m")
	shop.AddBudget(1)

	b.write(tainted(one)).TryApply().ExpectError("NoExecute", "no room")
	b.expectUntouched(old)
	b.write(tainted(one), spare).Apply()

	b.expectNeverUnder(3, shop)
	b.ExpectEmptyPlan()
}

func TestARefusedEvictionIsAskedForAgainOnceAnotherNodeIsEmpty(t *testing.T) {
	b := newBed(t, poolkind.Kapsule)
	web, spare := b.pool("web", 2), b.pool("spare", 2)
	b.create(web)
	shop := b.run("shop", 2, "2500m")
	var evictions atomic.Int32
	b.Cluster.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if !strings.HasSuffix(r.URL.Path, "/eviction") || evictions.Add(1) != 2 {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusTooManyRequests)
		_, _ = io.WriteString(w, `{"kind":"Status","apiVersion":"v1","status":"Failure","code":429,"reason":"TooManyRequests",`+
			`"details":{"causes":[{"reason":"DisruptionBudget","message":"not now"}]}}`)
	})

	b.write(tainted(web), spare).Apply()

	b.expectNeverUnder(1, shop)
}

func TestTwoPoolsThatAreTaintedAtOnceLeaveNoPodWithoutANode(t *testing.T) {
	b := newBed(t, poolkind.Kapsule)
	one, two := b.pool("one", 1), b.pool("two", 1)
	old := b.create(one, two)
	shop := b.run("shop", 4, "500m")

	b.write(tainted(one), tainted(two)).TryApply().ExpectError("NoExecute", "no room", "allow_outage")

	b.expectServing(old)
	b.expectNeverUnder(3, shop)
	acctest.Equal(t, "ready pods", shop.Ready(), 4)
}

package concurrent_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

func TestAKapsulePoolThatIsNotFoundJustAfterItsCreateIsWaitedFor(t *testing.T) {
	t.Parallel()
	for name, lag := range map[string]time.Duration{"already_listed": 0, "not_listed_yet": 10 * acctest.Step} {
		t.Run(name, func(t *testing.T) {
			p := newPool(t, poolkind.Kapsule)
			p.SetListLag(lag)
			notFound := p.AddFault(core.Fault{Method: http.MethodGet, Path: "/k8s/*/pools/*", Status: http.StatusNotFound, Times: 1})
			p.configure(sized(2)).Apply()

			acctest.Equal(t, "answers of 404", notFound.Fired(), 1)
			acctest.Equal(t, "pools created", len(p.Log().Matching(http.MethodPost, "*/pools")), 1)
			p.expectSettled(2, small)
		})
	}
}

package requests_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/instance"
)

func TestFiftyServersShareTheirPolls(t *testing.T) {
	const servers = 50
	for _, pages := range []int{1, 2} {
		t.Run(fmt.Sprint(pages, " pages"), func(t *testing.T) {
			w := start(t, "kops-inputs.tf", "kubepool-kops.tf")
			w.Write("terraform.tfvars", fmt.Sprintf("control_planes = 0\nworkers = %d\n", servers))
			w.SetPageCap(servers / pages)
			inState := func(state instance.State) int {
				return len(w.Inventory().OfKind(instance.KindServer).Where(func(i core.Item) bool { return i.State == string(state) }))
			}
			w.Apply()
			acctest.Equal(t, "running servers", inState(instance.Running), servers)
			w.expectSharedPolls(pages, func() bool { return inState(instance.Stopping) == servers }, w.Apply, "-destroy")
			w.ExpectEmptyCloud()
		})
	}
}

func TestTwoRunsOnOneKeyShareTheRateLimit(t *testing.T) {
	t.Parallel()
	for _, mode := range []core.RequestLimit{core.LimitEachProduct, core.LimitUnannounced, core.LimitShared} {
		t.Run(string(mode), func(t *testing.T) {
			t.Parallel()
			first := acctest.NewWith(t, sim.Options{Modes: core.Modes{RequestLimit: mode}})
			var applies []*acctest.Command
			for i, w := range []*acctest.Workspace{first, first.Sibling()} {
				w.Provider("max_requests_per_second = null\npoll_interval = \"1s\"")
				applies = append(applies, w.Config(poolkind.Kops.Write(poolkind.Config{Name: fmt.Sprint("group-", i), Size: poolkind.Fixed(20)})).StartApply())
			}
			for _, apply := range applies {
				apply.Wait().ExpectSuccess().ExpectNoWarnings()
			}
			acctest.Equal(t, "ready servers", len(poolkind.Kops.Cloud(first).Members().In(poolkind.Ready)), 40)
			refused := pick.Count(first.Log(), func(call core.Call) bool { return call.Status == http.StatusTooManyRequests })
			if refused == 0 || refused > len(first.Log())/3 {
				t.Errorf("%d of %d requests were refused, want a few", refused, len(first.Log()))
			}
		})
	}
}

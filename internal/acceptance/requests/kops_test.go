package requests_test

import (
	"fmt"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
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

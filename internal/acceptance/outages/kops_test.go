package outages_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
)

func controlPlane(balancer string, names ...string) string {
	return fmt.Sprintf(`
resource "kubepool_kops_api_load_balancer" %q {
  cluster_name = "prod"
}
resource "kubepool_kops_instance_group" "control" {
  count            = %d
  cluster_name     = "prod"
  name             = element(["%s", ""], count.index)
  role             = "ControlPlane"
  node_type        = "PRO2-XXS"
  image            = "ubuntu_noble"
  size             = 1
  load_balancer_id = kubepool_kops_api_load_balancer.%[1]s.id
  rollout          = { cloud_only = true, ready_timeout = "20s" }
}`, balancer, len(names), strings.Join(names, `", "`))
}

// keepRunning fails the test if fewer servers ever run.
func keepRunning(t *testing.T, w *acctest.Workspace, least int) {
	stop := w.Watch(func() error {
		if running := len(poolkind.Kops.Cloud(w).Members().In(poolkind.Ready)); running < least {
			return fmt.Errorf("%d servers run, want at least %d", running, least)
		}
		return nil
	})
	t.Cleanup(func() { w.Must(stop()) })
}

func TestControlPlaneGroupsAreReplacedOneAtATime(t *testing.T) {
	w := withoutKubernetes(t)
	cloud := poolkind.Kops.Cloud(w)
	w.Config(controlPlane("api", "a", "b", "c")).Apply()
	keepRunning(t, w, 2)
	const group = "-replace=kubepool_kops_instance_group.control"

	for _, change := range []func(){
		func() { w.Apply(group+"[0]", group+"[1]", group+"[2]") },
		func() { w.Config(controlPlane("api", "x", "y", "z")).Apply() },
	} {
		old := cloud.Members()
		change()
		acctest.Equal(t, "new servers that run", len(cloud.Members().Without(old).In(poolkind.Ready)), 3)
	}
}

func TestAControlPlaneGroupStaysIfTheQuorumNeedsIt(t *testing.T) {
	w := withoutKubernetes(t)
	w.Config(controlPlane("api", "a", "b", "c")).Apply()
	keepRunning(t, w, 2)

	w.Config(controlPlane("api", "a")).TryApply().ExpectError("quorum", "rollout.triggers", "allow_outage")

	acctest.Equal(t, "servers", len(w.Instance.Servers()), 2)
}

func TestLifecycleKeepsAnAPIBalancerThatHasServers(t *testing.T) {
	w := withoutKubernetes(t).Separate()
	w.Config(controlPlane("api", "a")).Apply()
	address := w.State("kubepool_kops_api_load_balancer.api").Get("ip_address")
	w.ResetLog()

	w.TryApply("-replace=kubepool_kops_api_load_balancer.api").ExpectError("has servers behind it", address, "moved", "allow_outage")
	w.Config(controlPlane("renamed", "a")).TryApply().ExpectWarning("has servers behind it").ExpectError("has servers behind it")
	w.ExpectNoWrites()

	w.Config(controlPlane("api", "a")).ExpectEmptyPlan()
	w.Destroy()
	w.ExpectEmptyCloud()
}

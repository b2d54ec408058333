package whole_test

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/exoscale"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

var (
	smallKapsulePool = fmt.Sprintf(`resource "kubepool_kapsule_pool" "web" {
  cluster_id = %q
  name       = "web"
  node_type  = "DEV1-M"
}
`, kapsule.ClusterID)
	smallNodepool = fmt.Sprintf(`resource "kubepool_exoscale_sks_nodepool" "web" {
  cluster_id    = %q
  name          = "web"
  instance_type = "standard.medium"
}
`, exoscale.ClusterID)
)

const smallGroup = `
resource "kubepool_kops_instance_group" "nodes" {
  cluster_name = "prod"
  name         = "nodes"
  node_type    = "DEV1-M"
  image        = "ubuntu_noble"
  rollout      = { cloud_only = true }
}
`

const smallKopsCluster = smallGroup + `
resource "kubepool_kops_api_load_balancer" "api" {
  cluster_name = "prod"
}
resource "kubepool_kops_etcd_volume" "main" {
  cluster_name   = "prod"
  instance_group = "cp"
  etcd_cluster   = "main"
  member         = "a"
}
`

// Two states come to disagree on a token when both import one object and the other writes first.
func TestWhatAnotherResourceHasTakenLeavesStateWithAWarning(t *testing.T) {
	t.Parallel()
	w := acctest.New(t)
	w.Config(smallKapsulePool + smallNodepool + smallKopsCluster).Apply()
	state := acctest.ReadFile(t, w.Dir, "terraform.tfstate")
	w.Write("terraform.tfstate", regexp.MustCompile(`"owner_id": ?"\w+"`).ReplaceAllString(state, `"owner_id": "stale"`))

	w.ResetLog()
	plan := w.Apply("-refresh-only")
	for _, what := range []string{`has pool "web"`, `node pool "web"`, `load balancer "api.prod"`, `1 server of instance group "nodes"`, `volume "a.etcd-main.prod"`} {
		plan.ExpectWarning("Another resource owns it now", what)
	}
	w.TryApply("-target=kubepool_kops_instance_group.nodes").ExpectError("New servers would double the group")
	w.Destroy()
	w.ExpectNoWrites()
}

// A move is repeated when a state from before it is restored.
func TestAMoveKeepsTheOwnerThatThePoolIsTaggedWith(t *testing.T) {
	acctest.Needs(t, "1.8", "1.10")
	t.Parallel()
	w := acctest.New(t)
	w.Config(smallKapsulePool + smallNodepool).Apply()
	for _, c := range []struct{ from, to, config, place string }{
		{"scaleway_k8s_pool.web", "kubepool_kapsule_pool.web", smallKapsulePool, `"name": "web"`},
		{"exoscale_sks_nodepool.web", "kubepool_exoscale_sks_nodepool.web", smallNodepool, `"zone": "` + exoscale.Zone + `"`},
	} {
		made, restored := w.State(c.to), w.Sibling()
		restored.OfficialState(c.from, fmt.Sprintf(`{"id": %q, "cluster_id": %q, %s}`, made.Get("id"), made.Get("cluster_id"), c.place))
		w.ResetLog()
		restored.Config(fmt.Sprintf("moved {\nfrom = %s\nto = %s\n}\n", c.from, c.to) + c.config).Apply().ExpectNoWarnings()
		acctest.Equal(t, "the token of "+c.to, restored.State(c.to).Get("owner_id"), made.Get("owner_id"))
		w.ExpectNoWrites()
	}
}

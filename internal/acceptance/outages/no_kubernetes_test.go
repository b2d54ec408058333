package outages_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/exoscale"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

func onEachKindWithoutKubernetes(t *testing.T, test func(*testing.T, *acctest.Workspace, *poolkind.Kind)) {
	t.Parallel()
	for _, kind := range poolkind.All {
		t.Run(kind.Name, func(t *testing.T) {
			w := withoutKubernetes(t)
			w.Must(w.Exoscale.SetKubeconfig(exoscale.ClusterID, nil))
			test(t, w, kind)
		})
	}
}

func TestWithNoAccessToKubernetesNoRunningMemberGoes(t *testing.T) {
	onEachKindWithoutKubernetes(t, func(t *testing.T, w *acctest.Workspace, kind *poolkind.Kind) {
		web := poolkind.Config{Size: poolkind.Fixed(3), UsesKubernetes: true}
		w.Config(kind.Write(web)).Apply()
		w.ResetLog()

		for _, refused := range []string{kind.Write(web.On(poolkind.Medium)), kind.Write(web.Sized(poolkind.Fixed(2))), ""} {
			w.Config(refused).TryApply().
				ExpectWarning("without Kubernetes", "will stop").
				ExpectError("without Kubernetes", "`kubernetes`", "cloud_only", "allow_outage")
		}
		for _, call := range w.Log().Writes() {
			acctest.Equal(t, "a write that only asks for a kubeconfig", strings.Contains(call.Path, "kubeconfig"), true)
		}

		w.Provider(`allow_outage = ["web"]`)
		w.Config(kind.Write(web.Sized(poolkind.Fixed(2)))).Apply().ExpectWarning("without Kubernetes", "outage is allowed")
		acctest.Equal(t, "members", len(kind.Cloud(w).Members()), 2)
		w.Provider("")
		w.Destroy()
		w.ExpectEmptyCloud()
	})
}

func TestAnEmptyPoolIsRemovedWithNoAccess(t *testing.T) {
	onEachKindWithoutKubernetes(t, func(_ *testing.T, w *acctest.Workspace, kind *poolkind.Kind) {
		w.Config(kind.Write(poolkind.Config{Size: poolkind.Fixed(0), UsesKubernetes: true})).Apply()
		w.Config("").Apply()
		w.ExpectEmptyCloud()
	})
}

func TestANewKeyForTheSamePoolAsksForAMovedBlock(t *testing.T) {
	onEachKindWithoutKubernetes(t, func(t *testing.T, w *acctest.Workspace, kind *poolkind.Kind) {
		keyed := func(key string) string {
			return kind.Write(poolkind.Config{Size: poolkind.Fixed(2), Extra: fmt.Sprintf("for_each = toset([%q])", key)})
		}
		w.Config(keyed("old")).Apply()
		members := kind.Cloud(w).Members()
		w.ResetLog()

		for _, parallelism := range []string{"-parallelism=10", "-parallelism=1"} {
			w.Config(keyed("new")).TryApply(parallelism).ExpectError("moved {", "from = "+kind.Resource)
		}
		w.Config(keyed("new") + fmt.Sprintf("moved {\nfrom = %s[\"old\"]\nto = %[1]s[\"new\"]\n}\n", kind.Address("web"))).Apply()

		w.ExpectNoWrites()
		acctest.Equal(t, "members", kind.Cloud(w).Members(), members)
	})
}

func TestNamesThatShiftUnderCountAreRefusedBeforeAnyWrite(t *testing.T) {
	w := withoutKubernetes(t)
	const pools = `
locals { names = %s }
resource "kubepool_exoscale_sks_nodepool" "all" {
  count         = length(local.names)
  cluster_id    = %q
  name          = local.names[count.index]
  instance_type = "standard.small"
  rollout       = { cloud_only = true }
}`
	w.Config(pools, `["a", "b", "c"]`, exoscale.ClusterID).Apply()
	w.ResetLog()

	w.Config(pools, `["b", "c"]`, exoscale.ClusterID).TryApply().ExpectError("passes from one resource to another", "moved {")

	w.ExpectNoWrites()
}

func TestAPoolSurvivesAnUnknownClusterThatStaysTheSame(t *testing.T) {
	w := withoutKubernetes(t)
	const pool = `
resource "terraform_data" "cluster" {
  input            = %q
  triggers_replace = %d
}
resource "kubepool_kapsule_pool" "web" {
  cluster_id  = terraform_data.cluster.output
  name        = "web"
  node_type   = "PRO2-XXS"
  autoscaling = true
  max_size    = 10
}`
	cloud := poolkind.Kapsule.Cloud(w)
	w.Config(pool, kapsule.ClusterID, 1).Apply()
	cloud.Grow(7)
	w.Settle()
	members := cloud.Members()
	w.ResetLog()

	w.Config(pool, kapsule.ClusterID, 2).Apply().ExpectWarning("cluster_id is not known until the apply")
	w.ExpectEmptyPlan()
	w.Config(pool, "22222222-2222-4222-8222-222222222222", 3).TryApply().ExpectError("needs a new plan")
	w.Plan().ExpectChange("kubepool_kapsule_pool.web", "replace")

	w.ExpectNoWrites()
	acctest.Equal(t, "members", cloud.Members(), members)
}

func TestOnlyANameThatMatchesNoPoolGetsAWarning(t *testing.T) {
	w := withoutKubernetes(t)
	w.Config(poolkind.Kops.Write(poolkind.Config{Size: poolkind.Fixed(1)}) + poolkind.SKS.Write(poolkind.Config{Name: "batch", Size: poolkind.Fixed(1)})).Apply()

	w.Provider(`allow_outage = ["web", "prod", "batch", "*"]`)
	w.Plan().ExpectNoWarnings()
	w.Provider(`allow_outage = ["btach"]`)
	acctest.Equal(t, "warnings", w.Plan().Count("warning", "matches no pool", `"btach"`), 1)
}

package workloads_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/blueprint"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/exoscale"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

const sizingAddress = "data.kubepool_pool_sizing.it"

// unmanaged makes a pool of Small members as another tool would.
func unmanaged(t *testing.T, kind *poolkind.Kind, size int) *pool {
	p := &pool{Bed: newBed(t, kind), t: t}
	p.Pool.AddUnmanaged("theirs", size)
	p.Cluster.WaitForNodes(size)
	return p
}

func (p *pool) size(arguments ...string) *acctest.Workspace {
	switch p.Kind {
	case poolkind.Kapsule:
		arguments = append(arguments, fmt.Sprintf("cluster_id = %q", kapsule.ClusterID))
	case poolkind.SKS:
		arguments = append(arguments, fmt.Sprintf("cluster_id = %q", exoscale.ClusterID), fmt.Sprintf("zone = %q", p.Kind.Zone))
	}
	return p.Config("data \"kubepool_pool_sizing\" \"it\" {\n%s\n}", strings.Join(arguments, "\n"))
}

// recipe returns the recipes' variable, and the block that has the words.
func (p *pool) recipe(words string) string {
	p.Setenv("TF_VAR_cluster_id", "fr-par/"+kapsule.ClusterID)
	blocks := acctest.CodeBlocks(p.t, recipes)["terraform"]
	return blocks[0] + blocks[slices.IndexFunc(blocks, func(code string) bool { return strings.Contains(code, words) })]
}

func TestSizingNeedsOnlyToReadAndWorksOnNodesThatAreNotOurs(t *testing.T) {
	t.Parallel()
	for _, kind := range poolkind.All {
		t.Run(kind.Resource, func(t *testing.T) {
			p := unmanaged(t, kind, 4)
			p.run("web", 3, "500m")
			scaler := &autoscalingv1.HorizontalPodAutoscaler{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: autoscalingv1.HorizontalPodAutoscalerSpec{
				ScaleTargetRef: autoscalingv1.CrossVersionObjectReference{APIVersion: "apps/v1", Kind: "Deployment", Name: "web"}, MaxReplicas: 12,
			}}
			_, err := p.Cluster.Client.AutoscalingV1().HorizontalPodAutoscalers(p.Cluster.Namespace).Create(t.Context(), scaler, metav1.CreateOptions{})
			p.Must(err)
			p.UseKubeconfig(p.Cluster.KubeconfigWith(kubetest.Allow("*", "*", "list")))
			p.ResetLog()

			p.size().Apply().ExpectNoWarnings()

			p.ExpectNoWrites()
			advice := p.State(sizingAddress)
			for path, want := range map[string]any{
				"current.node_type": kind.Type(poolkind.Small), "current.nodes": 4, "current.nodes_needed": 2, "current.pods": 3, "currency": "EUR",
				"current.survives_node_loss": true, "current.survives_zone_loss": false, "best.fits": true, "best.nodes": 2, "best.limited_by": "cpu",
			} {
				advice.Expect("sizing", path, want)
			}
			acctest.Equal(t, "many types were tried", advice.Int("options.#") > 5, true)

			p.size(fmt.Sprintf("node_types = [%q, %q]", kind.Type(poolkind.Large), kind.Type(poolkind.Small))).Apply()
			advice = p.State(sizingAddress)
			for path, want := range map[string]any{
				"best.node_type": kind.Type(poolkind.Small), "best.max_nodes": 5, "best.monthly_saving": advice.Get("best.monthly"),
				"options.0.allocatable_estimated": false, "options.1.allocatable_estimated": true,
			} {
				advice.Expect("sizing of two types", path, want)
			}
		})
	}
}

func TestSizingSaysWhatKeepsItFromAnAnswer(t *testing.T) {
	p := unmanaged(t, poolkind.InstancePool, 2)
	p.run("web", 2, "100m")
	expectNoBest := func() { acctest.Equal(t, "best", p.State(sizingAddress).Get("best"), "null") }

	p.size(`node_selector = { "kubernetes.io/arch" = "arm" }`).TryPlan().ExpectErrorAt("node_selector", "No Node is selected", "kubernetes.io/arch=amd64")
	p.size(`node_types = ["standard.enormous"]`).TryPlan().ExpectErrorAt("node_types", "standard.enormous")
	p.size(`survive = "region"`, `min_saving = 0.1`).TryPlan().ExpectErrorAt("survive", "zone").ExpectErrorAt("min_saving", "percentage")

	fault := p.AddFault(core.Fault{Path: exoscale.PricesPath, Status: 404})
	p.size().Apply().ExpectWarning("Prices could not be read")
	expectNoBest()
	fault.Remove()

	p.run("idle", 3, "0", func(spec *appsv1.DeploymentSpec) { spec.Template.Spec.Containers[0].Resources.Requests = nil })
	p.Apply().ExpectWarning("3 of 5 pods request neither")
	expectNoBest()

	p.UseKubeconfig(p.Cluster.KubeconfigWith(kubetest.Allow("", "nodes", "list")))
	p.TryPlan().ExpectError("may not", "list pods")
	p.Provider("")
	p.TryPlan().ExpectError("No way to Kubernetes")
}

func TestTheCheaperTypeRecipeNamesOneThatCanBeApplied(t *testing.T) {
	p := newPool(t, poolkind.Kapsule, 3)
	web := p.run("web", 6, "500m")
	p.original.UsesKubernetes = true
	p.Config("%s%s", p.Kind.Write(p.original), acctest.Example(t, "data-sources/kubepool_pool_sizing/data-source.tf")).Apply().ExpectNoWarnings()
	p.Config("%s%s", p.Kind.Write(p.original), p.recipe(`output "cheapest"`)).Apply().ExpectNoWarnings()
	best := p.State("data.kubepool_pool_sizing.web")
	acctest.Equal(t, "it saves", strings.HasPrefix(best.Get("best.monthly_saving"), "-"), false)

	advised := p.Kind.Write(p.original.Sized(poolkind.Fixed(best.Int("best.nodes"))))
	p.Config("%s", strings.Replace(advised, p.Kind.Type(p.original.Machine), p.Output("cheapest.node_type"), 1)).Apply()

	acctest.Equal(t, "cost", p.State(p.Kind.Address("web")).Get("cost.max_monthly"), best.Get("best.monthly"))
	acctest.Equal(t, "old members that are left", len(p.old.Without(p.Pool.Members())), 3)
	p.expectNeverUnder(5, web)
}

func TestTheZoneCheckRecipeWarnsOnceAZoneCannotBeSpared(t *testing.T) {
	p := createPool(t, newBed(t, poolkind.ThreeZones), poolkind.Config{Machine: poolkind.Medium, Size: poolkind.Fixed(3)})
	web := p.deploy(blueprint.Web("web", 6).Requesting(900)).Workload("web")
	p.original.UsesKubernetes = true
	p.Config("%s%s", p.Kind.Write(p.original), p.recipe(`check "`)).Plan().ExpectNoWarnings()

	web.Scale(9)
	web.WaitForReady(9)
	p.Plan().ExpectWarning("Losing a zone would leave pods Pending", "/web")
}

func TestTheScheduledScalingRecipeFollowsThePods(t *testing.T) {
	p := &pool{Bed: newBed(t, poolkind.Kops), t: t}
	recipe := p.recipe("nodes_needed")
	p.Write("nodes.sh", "join")
	p.Config("%s", recipe).Apply("-var=bootstrap=true")
	p.Cluster.WaitForNodes(2)
	web := p.Cluster.AddDeployment("web", 12, "900m")
	p.waitForPods(web, 8, corev1.PodRunning)
	p.waitForPods(web, 4, corev1.PodPending)

	p.Apply()
	p.Cluster.WaitForNodes(4)
	web.WaitForReady(12)
	p.ExpectEmptyPlan()

	web.Scale(5)
	p.waitUntil("the other pods have gone", func() bool { return len(web.Pods()) == 5 })
	p.mark()
	p.Apply()
	acctest.Equal(t, "members", len(p.Pool.Members()), 3)
	p.expectNeverUnder(4, web)
}

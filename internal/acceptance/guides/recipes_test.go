package guides_test

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

// recipe is a workspace that follows the recipe for one pool. The stateful one needs pods, so it is in the package pods.
type recipe struct {
	*acctest.Workspace
	t    *testing.T
	text string
}

func follow(t *testing.T, pool string, options sim.Options) recipe {
	t.Parallel()
	options.Step = acctest.Step
	w := acctest.NewWith(t, options)
	w.Setenv("TF_VAR_cluster_id", "fr-par/"+kapsule.ClusterID)
	r := recipe{w, t, block(t, "recipes", `variable "cluster_id"`) + block(t, "recipes", `"kubepool_kapsule_pool" "`+pool+`"`)}
	r.with()
	return r
}

// with configures the recipe with some replacements, given as pairs of old and new text.
func (r recipe) with(replacements ...string) *acctest.Workspace {
	return r.Config("%s", strings.NewReplacer(replacements...).Replace(r.text))
}

// expectNodes compares the number of ready nodes of each type.
func (r recipe) expectNodes(want map[string]int) {
	r.t.Helper()
	got := map[string]int{}
	for _, pool := range r.Kapsule.Pools() {
		for _, node := range r.Kapsule.Nodes(pool.ID) {
			acctest.Equal(r.t, "status of "+node.Name, node.Status, kapsule.StatusReady)
			got[strings.ToUpper(strings.ReplaceAll(pool.NodeType, "_", "-"))]++
		}
	}
	acctest.Equal(r.t, "nodes", got, want)
}

func TestTheProductionRecipeSurvivesASoldOutZone(t *testing.T) {
	r := follow(t, "web", sim.Options{})
	r.Plan().ExpectNoWarnings()
	r.Must(r.Catalog.SetStock("fr-par-2", "POP2-4C-16G", 0))
	r.Apply().ExpectWarning("falls back", "fr-par-2")
	r.expectNodes(map[string]int{"POP2-4C-16G": 2, "PRO2-S": 1})
	r.ExpectEmptyPlan()
}

func TestTheGPURecipeStartsAtZeroAndLeavesTheCountToTheAutoscaler(t *testing.T) {
	r := follow(t, "gpu", sim.Options{})
	r.Apply().ExpectNoWarnings()
	r.expectNodes(map[string]int{})
	r.Must(r.Kapsule.Autoscale("gpu", 2))
	r.Settle()
	r.ExpectEmptyPlan()
	r.expectNodes(map[string]int{"L4-1-24G": 2})
}

func TestTheUpgradeRecipeRollsThePoolAfterTheCluster(t *testing.T) {
	r := follow(t, "apps", sim.Options{})
	r.Apply().ExpectNoWarnings()
	r.Must(r.Kapsule.SetClusterVersion(kapsule.ClusterID, kapsule.NextVersion))
	r.Apply().ExpectWarning("2 nodes will be replaced", "earlier minor version")
	r.expectNodes(map[string]int{"PRO2-XS": 2})
	acctest.Equal(t, "version", r.Kapsule.Pools()[0].Version, kapsule.NextVersion)
	r.ExpectEmptyPlan()
}

func TestTheCanaryRecipeGoesBackOrOn(t *testing.T) {
	r := follow(t, "api", sim.Options{})
	r.Apply().ExpectNoWarnings()
	r.with("PRO2-XS", "PRO2-S").Apply()
	r.expectNodes(map[string]int{"PRO2-XS": 3, "PRO2-S": 1})
	r.ExpectEmptyPlan()
	r.with().Apply()
	r.expectNodes(map[string]int{"PRO2-XS": 4})

	r.with("PRO2-XS", "PRO2-S").Apply()
	r.with("PRO2-XS", "PRO2-S", "= 1", `= "100%"`).Apply()
	r.expectNodes(map[string]int{"PRO2-S": 4})
	r.with("PRO2-XS", "PRO2-S").Apply().ExpectNoWarnings()
	acctest.Equal(t, "phase", r.State("kubepool_kapsule_pool.api").Get("rollout_status.phase"), "none")
}

func TestTheRotationRecipeReplacesOldNodesOnce(t *testing.T) {
	const age = 31 * 24 * time.Hour
	r := follow(t, "fresh", sim.Options{Behind: age})
	r.Apply()
	r.Advance(age)
	r.Apply().ExpectWarning("3 nodes will be replaced", "max_member_age")
	r.expectNodes(map[string]int{"PRO2-XS": 3})
	r.ExpectEmptyPlan()
}

func TestTheCIRecipeAsksForAnotherJobUntilTheRolloutIsDone(t *testing.T) {
	r := follow(t, "apps", sim.Options{})
	r.Apply()
	_, settings, _ := strings.Cut(block(t, "recipes", "max_rollout_time"), "{")
	settings, _, _ = strings.Cut(settings, "}")
	job := acctest.CodeBlocks(t, guide("recipes"))["shell"][0]
	r.with("PRO2-XS", "PRO2-S")

	r.Provider("%s", strings.Replace(settings, "45m", "1ms", 1))
	acctest.Equal(t, "exit code of a job with no time", r.Script(job), 3)
	r.expectNodes(map[string]int{"PRO2-XS": 2})
	r.Provider("%s", settings)
	acctest.Equal(t, "exit code of a job that finishes", r.Script(job), 0)
	r.expectNodes(map[string]int{"PRO2-S": 2})
}

func TestThePolicyRecipeAsksForAReviewOfLargeChanges(t *testing.T) {
	r := follow(t, "apps", sim.Options{})
	policy := acctest.Example(t, "policy", "review.jq")
	expect := func(says string, size string, replacements ...string) {
		t.Helper()
		r.with(append(replacements, "= 2", "= "+size)...).TryPlan()
		jq := exec.CommandContext(t.Context(), "jq", "-r", policy)
		jq.Stdin = strings.NewReader(r.PlanJSON())
		out, err := jq.CombinedOutput()
		if (err == nil) != (says == "no review needed") || !strings.Contains(string(out), says) {
			t.Errorf("the policy printed %q, %v; want %q", out, err, says)
		}
	}
	expect("no review needed", "2")
	expect("the plan failed", "2", "PRO2-XS", "PRO2-NONE")
	expect("has new fallback types", "2", "rollout =", "fallback_node_types = [\"PRO2-L\"]\nrollout =")
	expect("may cost 1136.902 EUR a month", "13")
	r.ApplyPlan()
	expect("replaces 13 of its nodes", "13", "PRO2-XS", "PRO2-XXS")
	expect("is destroyed", "13", "PRO2-XS", "PRO2-XXS", "upgrade = true", `strategy = "recreate"`)
	expect("loses 2 of its nodes", "11")
	r.ApplyPlan()
	expect("loses 2 of its nodes", "9")
	expect("no review needed", "11", "rollout =", "tags = [\"a\"]\nrollout =")
}

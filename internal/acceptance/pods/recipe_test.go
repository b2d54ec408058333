package pods_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

func TestTheStatefulRecipeRollsOneReplicaAtATimeAndKeepsItsZone(t *testing.T) {
	b := onKapsule(t)
	blocks := acctest.CodeBlocks(t, "../../../templates/guides/recipes.md")["terraform"]
	recipe := blocks[0] + blocks[slices.IndexFunc(blocks, func(code string) bool { return strings.Contains(code, `"db"`) })]
	b.Setenv("TF_VAR_cluster_id", "fr-par/"+kapsule.ClusterID)
	b.Config(recipe).Apply().ExpectNoWarnings()
	b.Cluster.WaitForNodes(3)
	db := b.Cluster.AddStatefulSet("db", 3, "2500m", "fr-par-1")
	db.WaitForReady(3)
	db.AddBudget(1)
	b.Cluster.Mark()

	b.Config(strings.Replace(recipe, "PRO2-XS", "POP2-4C-16G", 1)).Apply()
	expectNeverUnder(t, db, 2)
	expectEvictions(t, b, 3)
	b.ExpectNothingForced()

	b.Config(strings.Replace(recipe, "fr-par-1", "fr-par-2", 1)).TryApply().ExpectError("nowhere to run")
	acctest.Equal(t, "ready pods", db.Ready(), 3)
}

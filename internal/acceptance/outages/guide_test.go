package outages_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

func TestTheGuideToRetiringPoolsKeepsAWorkloadUp(t *testing.T) {
	b := newBed(t, poolkind.Kapsule)
	var steps []string
	for _, code := range acctest.CodeBlocks(t, filepath.Join("..", "..", "..", "templates", "guides", "retiring-pools.md"))["terraform"] {
		if strings.Contains(code, "resource ") {
			code = strings.ReplaceAll(code, "var.cluster_id", `"`+kapsule.ClusterID+`"`)
			steps = append(steps, strings.ReplaceAll(code, "node_type", `rollout = { canary_time = "0s" }`+"\nnode_type"))
		}
	}
	acctest.Equal(t, "steps", len(steps), 5)
	b.Config(steps[0]).Apply()
	b.Cluster.WaitForNodes(3)
	shop := b.run("shop", 8, "900m")

	for _, step := range steps[1:] {
		b.Config(step).Apply()
		acctest.Equal(t, "nodes", len(b.Pool.Members()), 3)
		b.ExpectEmptyPlan()
	}

	b.expectNeverUnder(6, shop)
	b.ExpectNothingForced()
}

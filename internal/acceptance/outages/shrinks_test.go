package outages_test

import (
	"fmt"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

func TestAShrinkWhosePodsDoNotFitIsRefusedUnlessItIsAllowed(t *testing.T) {
	b := newBed(t, poolkind.Kapsule)
	old := b.create(b.pool("web", 4))
	b.run("shop", 14, "900m").AddBudget(1)

	b.write(b.pool("web", 2)).TryApply().ExpectError("no room", "shop", "Keep more members", "allow_outage")
	b.ExpectNoWrites()
	b.expectUntouched(old)

	b.Setenv("KUBEPOOL_ALLOW_OUTAGE", "other, web")
	b.Apply().ExpectWarning("outage is allowed").ExpectWarning("matches no pool", `"other"`)
	acctest.Equal(t, "members", len(b.Pool.Members()), 2)
}

func TestALowerCeilingKeepsThePace(t *testing.T) {
	b := newBed(t, poolkind.SKS)
	web := b.pool("web", 0)
	b.create(web.Sized(poolkind.AutoscaledFrom(6, 1, 6)))
	// The volume decides which Node stays, and the pair runs on two of the others.
	b.Cluster.AddStatefulSetOnNode("db", "3000m", b.Cluster.Nodes()[0].Name).WaitForReady(1)
	pair := b.run("pair", 2, "100m")

	b.write(web.Sized(poolkind.Autoscaled(1, 1))).Apply()

	acctest.Equal(t, "members", len(b.Pool.Members()), 1)
	b.expectNeverUnder(1, pair)
	b.ExpectNothingForced()
}

func TestAShrinkTakesTheNodeWithNoLocalVolume(t *testing.T) {
	b := newBed(t, poolkind.Kops)
	b.create(b.pool("web", 3))
	var holders []*kubetest.Workload
	for i, node := range b.Cluster.Nodes()[1:] {
		holders = append(holders, b.Cluster.AddStatefulSetOnNode(fmt.Sprint("db", i), "100m", node.Name))
		holders[i].WaitForReady(1)
	}
	b.Cluster.Mark()

	b.write(b.pool("web", 2)).Apply()
	b.write(b.pool("web", 1)).TryApply().ExpectError("data that would be lost", "allow_outage")

	for _, holder := range holders {
		b.expectNeverUnder(1, holder)
	}
}

func TestAShrinkToNothingIsNoRolloutEvenWithANewType(t *testing.T) {
	b := newBed(t, poolkind.Kapsule)
	old := b.create(b.pool("web", 1))
	b.run("shop", 2, "500m")

	b.write(b.pool("web", 0).On(poolkind.Large)).TryApply().ExpectError("no room", "allow_outage")
	b.Provider(`allow_outage = ["web"]`)
	b.Apply()

	b.expectGone(old)
}

func TestANewMinorVersionIsARollout(t *testing.T) {
	b := newBed(t, poolkind.Kapsule)
	web := b.pool("web", 1)
	old := b.create(web)
	shop := b.run("shop", 2, "100m")
	b.Must(b.Kapsule.SetClusterVersion(kapsule.ClusterID, "1.36.1"))
	b.ExpectEmptyPlan().ExpectWarning("behind their control plane", `version = "1.36"`)

	web.Extra = `version = "1.36"`
	b.write(web).Apply().ExpectWarning("1 node will be replaced")

	b.expectGone(old)
	b.expectNeverUnder(1, shop)
	b.ExpectNothingForced()
	b.ExpectEmptyPlan().ExpectNoWarnings()
}

func TestReplacingANodeByItsNameAddsTheSuccessorFirst(t *testing.T) {
	acctest.Needs(t, "1.14", "")
	b := newBed(t, poolkind.Kapsule)
	b.create(b.pool("web", 0).Sized(poolkind.AutoscaledFrom(2, 1, 2)))
	shop := b.run("shop", 8, "900m")
	node := b.Cluster.Nodes()[0].Name
	for _, verb := range []string{"replace", "delete", "reboot"} {
		b.Write(verb+".tf", fmt.Sprintf("action \"kubepool_kapsule_%s_node\" \"it\" {\nconfig {\ncluster_id = %q\nnode_id = %q\n}\n}\n", verb, kapsule.ClusterID, node))
	}

	b.TryApply("-invoke=action.kubepool_kapsule_delete_node.it").ExpectError("no room", "shop", "allow_outage")
	b.TryApply("-invoke=action.kubepool_kapsule_reboot_node.it").ExpectError("no room", "shop", "allow_outage")
	b.ExpectNoWrites()
	b.Apply("-invoke=action.kubepool_kapsule_replace_node.it")

	b.expectNeverUnder(6, shop)
	b.ExpectNothingForced()
	for _, left := range b.Cluster.WaitForNodes(2) {
		acctest.Equal(t, "the old Node is left", left.Name == node, false)
	}
	b.ExpectEmptyPlan()
}

func TestAKopsServerIsDeletedByItsNodesName(t *testing.T) {
	acctest.Needs(t, "1.14", "")
	b := newBed(t, poolkind.Kops)
	b.create(b.pool("web", 2))
	shop := b.run("shop", 4, "100m")
	node := b.Cluster.Nodes()[0].Name
	b.Write("action.tf", fmt.Sprintf("action \"kubepool_kops_delete_server\" \"it\" {\nconfig {\ncluster_name = \"prod\"\nserver_id = %q\n}\n}\n", node))

	b.Apply("-invoke=action.kubepool_kops_delete_server.it")

	b.expectNeverUnder(3, shop)
	acctest.Equal(t, "the old Node is left", b.Cluster.WaitForNodes(1)[0].Name == node, false)
}

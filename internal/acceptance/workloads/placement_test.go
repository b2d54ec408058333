package workloads_test

import (
	"fmt"
	"slices"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/blueprint"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

func TestOneReplicaInEachZoneGetsThroughEveryKindOfChange(t *testing.T) {
	spread, apart := blueprint.Web("spread", 3, blueprint.SpreadOverZones), blueprint.Web("apart", 3, blueprint.OnePerZone)
	p := newPool(t, poolkind.ThreeZones, 3)
	running := p.deploy(spread, apart)
	apply := func(change string, c poolkind.Config) {
		t.Log(change)
		p.mark()
		p.Configure(c).Apply().ExpectWarning("6 pods of 2 workloads will move")
		running.ExpectPace()
		running.WaitUntilSettled()
		p.expectReplaced()
		acctest.Equal(t, "zones", len(p.Cluster.Zones()), 3)
	}

	apply("a new type", p.original.On(poolkind.Large).Rolling(patient))
	apply("blue-green", p.original.Rolling(patient+blueGreen))

	p.Must(p.Kapsule.SetClusterVersion(kapsule.ClusterID, kapsule.NextVersion))
	upgraded := p.original.Rolling(patient + ", upgrade = true")
	upgraded.Extra = fmt.Sprintf("version = %q", kapsule.NextVersion)
	apply("an upgrade", upgraded)
}

func TestAZoneGetsItsNewNodeBeforeItLosesItsOnlyOne(t *testing.T) {
	p := newPool(t, poolkind.ThreeZones, 3)
	running := p.deploy(blueprint.Web("spread", 3, blueprint.SpreadOverZones).WithBudget(1), blueprint.Web("apart", 3, blueprint.OnePerZone).WithBudget(1))
	stop := p.Watch(func() error {
		served := map[string]bool{}
		for _, group := range p.Kapsule.Pools() {
			isReady := func(node kapsule.Node) bool { return node.Status == kapsule.StatusReady }
			served[group.Zone] = served[group.Zone] || slices.ContainsFunc(p.Kapsule.Nodes(group.ID), isReady)
		}
		if !served["fr-par-1"] || !served["fr-par-2"] || !served["fr-par-3"] {
			return fmt.Errorf("a zone has no ready node: %v", served)
		}
		return nil
	})

	p.roll(patient + ", max_unavailable = 1").Apply()

	p.Must(stop())
	running.ExpectPace()
	p.expectReplaced()
}

// An emptied Node still counts as a domain, so the last pod to leave it has a place only once it has gone.
func TestAHardSpreadOverNodesRollsBothWaysButNotBlueGreen(t *testing.T) {
	p := newPool(t, poolkind.Kops, 3)
	shop := p.deploy(blueprint.Web("shop", 6, blueprint.SpreadOverNodes)).Workload("shop")

	p.roll(patient+blueGreen).Plan().ExpectWarning("shop", "nodeTaintsPolicy: Honor")
	p.TryApplyPlan().ExpectError("shop", "nodeTaintsPolicy: Honor", "evicted nothing")
	p.expectUntouched()

	for _, machine := range []poolkind.Machine{poolkind.Large, p.original.Machine} {
		p.mark()
		p.Configure(p.original.On(machine).Rolling(patient)).Apply()
		p.expectNeverUnder(5, shop)
		acctest.Equal(t, "ready pods", shop.Ready(), 6)
		p.expectReplaced()
	}
}

func TestPendingPodsOfLowPriorityDoNotTakeTheRoomOfARollout(t *testing.T) {
	p := newPool(t, poolkind.SKS, 1)
	shop := p.run("shop", 2, "900m")
	filler := p.Cluster.AddJob("filler", 2, "900m", func(spec *batchv1.JobSpec) {
		spec.Template.Spec.PriorityClassName = p.Cluster.PriorityClass(-5)
	})
	p.waitForPods(filler, 2, corev1.PodPending)

	// The new member is no larger, and the Job fills it as soon as it has joined.
	result := p.Configure(p.original.Customize().Rolling(patient)).Apply()

	p.expectNoMention(result, "would not fit")
	p.expectNeverUnder(1, shop)
	acctest.Equal(t, "ready pods", shop.Ready(), 2)
	p.expectReplaced()
}

func TestAFullPoolWithPendingPodsMovesToALargerType(t *testing.T) {
	p := newPool(t, poolkind.InstancePool, 2)
	shop, worker := p.run("shop", 2, "900m"), p.run("worker", 2, "900m")
	worker.Scale(6)
	p.waitForPods(worker, 4, corev1.PodPending)

	result := p.roll(patient).Apply()

	p.expectNoMention(result, "would not fit")
	p.expectNeverUnder(1, shop, worker)
	acctest.Equal(t, "ready pods of shop", shop.Ready(), 2)
	worker.WaitForReady(6)
	p.expectReplaced()
}

func TestAPodMovesAsideWhenTheFreeRoomIsInPieces(t *testing.T) {
	p := newPool(t, poolkind.Kapsule, 3)
	// Local volumes keep the two Nodes with the small pods, and neither has room for the large one.
	nodes := p.Cluster.Nodes()
	var small *kubetest.Workload
	p.whileCordoned(nodes[0].Name, func() { small = p.run("small", 4, "800m") })
	p.Cluster.AddStatefulSetOnNode("first", "10m", nodes[1].Name).WaitForReady(1)
	p.Cluster.AddStatefulSetOnNode("second", "10m", nodes[2].Name).WaitForReady(1)
	large := p.run("large", 1, "2500m")

	p.Configure(p.original.Sized(poolkind.Fixed(2)).Rolling(patient)).Apply()

	acctest.Equal(t, "members", len(p.Pool.Members()), 2)
	p.expectNeverUnder(3, small)
	p.expectNeverUnder(1, large)
	p.ExpectNothingForced()
}

package kapsule_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/vpc"
)

const large = `node_type = "GP1-XS"`

func TestARolloutRetiresTheOldPoolAndDeletesItLast(t *testing.T) {
	w := start(t)
	w.web(bounds(2, 20), "size = 2").Apply()
	w.Must(w.Kapsule.Autoscale("web", 12))
	old := w.only()
	w.web(bounds(2, 20), "size = 2", `node_type = "PRO2-XS"`).Plan().ExpectChange(web, "update").
		ExpectWarning("12 nodes will be replaced").ExpectWarning("expander priorities", "kubepool-name=web")
	planned := w.Planned(web)
	equal(t, "planned revision, id and root volume", []string{planned.Get("revision"), planned.Get("id"), planned.Get("root_volume_type")},
		[]string{"2", acctest.Unknown, acctest.Unknown})

	w.ResetLog()
	stop := w.holdLimits(12, 15)
	w.Before(func(call core.Call) {
		if now, _ := w.Kapsule.Pool(old.ID); call.Matches("DELETE", "*/nodes/*") && (now.Autoscaling || len(now.Taints) != 1 || now.Taints[0].Effect != "PreferNoSchedule") {
			t.Errorf("a node is drained from a pool that is not retired: %+v", now)
		}
	})
	w.ApplyPlan()
	stop()

	successor := w.expectSettled(12)
	equal(t, "successor: node type", successor.NodeType, "pro2_xs")
	equal(t, "successor: root volume type", successor.RootVolumeType, "sbs_5k")
	equal(t, "successor: autoscaling", successor.Autoscaling, true)
	equal(t, "successor: min size", successor.MinSize, 2)
	equal(t, "successor: max size", successor.MaxSize, 20)
	equal(t, "successor: labels", successor.Labels, map[string]string{"kubepool-name": "web"})
	equal(t, "successor: taints", successor.Taints, nil)
	equal(t, "name has a suffix", strings.HasPrefix(successor.Name, "web-"), true)
	equal(t, "name", w.State(web).Get("name"), "web")
	equal(t, "pool_name", w.State(web).Get("pool_name"), successor.Name)
	w.expectDrained(12)
	writes := w.Log().Writes()
	equal(t, "the old pool goes last, before the run's mark", writes[len(writes)-2].Matches("DELETE", "*/pools/"+old.ID), true)
}

func TestEveryMachineArgumentRolls(t *testing.T) {
	w := start(t)
	arguments := []string{"size = 1"}
	w.web(arguments...).Apply()
	w.holdLimits(1, 2)
	group := w.only().SecurityGroupID
	for i, change := range []string{
		"name = \"api\"\n" + large,
		"root_volume_size_in_gb = 60",
		`root_volume_type = "sbs_15k"`,
		"public_ip_disabled = true",
		`placement_group_id = "fr-par-1/44444444-4444-4444-8444-444444444444"`,
		`private_network_id = "` + vpc.NetworkID + `"`,
		`user_data = { cloud-init = "#cloud-config" }`,
		`rollout = { triggers = { kernel = "6.12" } }`,
	} {
		before := w.only().ID
		arguments = append(arguments, change)
		w.web(arguments...).Apply().ExpectChange(web, "update").ExpectWarning("1 node will be replaced")
		equal(t, change+": a new pool", w.expectSettled(1).ID != before, true)
		equal(t, change+": revision", w.State(web).Int("revision"), i+2)
	}
	got := w.only()
	equal(t, "network", got.PrivateNetworkID, vpc.NetworkID)
	equal(t, "pool: labels", got.Labels["kubepool-name"], "api")
	equal(t, "pool: root volume type", got.RootVolumeType, "sbs_15k")
	equal(t, "pool: root volume size", got.RootVolumeSize, 60_000_000_000)
	equal(t, "pool: public IP disabled", got.PublicIPDisabled, true)
	equal(t, "pool: placement group ID", *got.PlacementGroupID, "44444444-4444-4444-8444-444444444444")
	equal(t, "pool: user data", string(got.UserData["cloud-init"]), "#cloud-config")
	equal(t, "pool: security group ID", got.SecurityGroupID, group)
	w.ExpectEmptyPlan()
}

func TestAnOldPoolThatCannotBeDeletedGoesInTheNextApply(t *testing.T) {
	w := start(t)
	w.web(bounds(2, 5)).Apply()
	w.AddFault(core.Fault{Method: "DELETE", Path: "*/pools/*", Status: http.StatusForbidden, Times: 1})
	w.web(bounds(2, 5), large).TryApply().ExpectError("delete pool")
	equal(t, "pools", len(w.Kapsule.Pools()), 2)
	equal(t, "unfinished work", w.State(web).Int("unfinished_work.#"), 2)
	w.Apply().ExpectChange(web, "update").ExpectNoWarnings()
	equal(t, "type", w.expectSettled(2).NodeType, "gp1_xs")
	w.expectDrained(2)
	w.ExpectEmptyPlan()
}

func TestGoingBackFromANodeThatStallsReusesTheOldPool(t *testing.T) {
	w := start(t)
	const rollout = `rollout = { max_surge = 1, ready_timeout = "2s" }`
	w.web(bounds(3, 6), rollout).Apply()
	original := w.only()
	w.Kapsule.SetBootRule(kapsule.BootRule{NodeType: "GP1-XS", Skip: 1, Stall: true})
	w.holdLimits(3, 4)

	w.web(bounds(3, 6), rollout, large).applyUntilTimeout().ExpectError("GP1-XS", "fr-par-1", "ready_timeout")
	equal(t, "ready nodes", w.ready(), 3)
	kept, _ := w.Kapsule.Pool(original.ID)
	equal(t, "the old pool autoscales, though the new machine was accepted", kept.Autoscaling, false)
	equal(t, "the old pool's size", kept.Size, 2)
	equal(t, "the old pool's taints", kept.Taints, nil)
	equal(t, "node_type in state", w.State(web).Get("node_type"), "DEV1-M")
	equal(t, "revision", w.State(web).Int("revision"), 1)

	survivors := w.Kapsule.Nodes(original.ID)
	w.web(bounds(3, 6), rollout).Apply().ExpectWarning("2 nodes will be replaced")
	equal(t, "the pool", w.expectSettled(3).ID, original.ID)
	for i, node := range survivors {
		equal(t, "node kept", w.Kapsule.Nodes("")[i].ID, node.ID)
	}
}

func TestNoQuotaToSurgeLeavesTheOldPoolAloneHoweverKapsuleReportsIt(t *testing.T) {
	for _, shortage := range []core.Shortage{core.ShortageRefuse, core.ShortageWarning, core.ShortageCreationError} {
		t.Run(string(shortage), func(t *testing.T) {
			w := start(t, core.Modes{PoolShortage: shortage})
			w.web("size = 3").Apply()
			old := w.only()
			w.SetQuota(core.QuotaServers, 3)
			w.ResetLog()
			w.web("size = 3", large).TryApply().ExpectError("quota", "max_unavailable")
			equal(t, "writes to the old pool, which announce the run and withdraw it", len(w.Log().Writes().Matching("", "*"+old.ID+"*")), 2)
			now, _ := w.Kapsule.Pool(old.ID)
			now.UpdatedAt = old.UpdatedAt
			equal(t, "the old pool", now, old)
			w.expectDrained(0)

			w.holdLimits(2, 4)
			w.web("size = 3", large, "rollout = { max_surge = 0, max_unavailable = 1 }").Apply()
			equal(t, "type", w.expectSettled(3).NodeType, "gp1_xs")
		})
	}
}

func TestARefusedGrowthNamesTheTypeTheZoneAndTheWayOut(t *testing.T) {
	w := start(t)
	w.web("size = 1").Apply()
	w.Must(w.Catalog.SetStock("fr-par-1", "DEV1-M", 0))
	w.web("size = 3").TryApply().ExpectError("add 2 nodes of type DEV1-M in fr-par-1", "choose another node_type")
	w.expectSettled(1)
}

func TestAnotherTypeFinishesAGrowthThatSoldOut(t *testing.T) {
	w := start(t, core.Modes{PoolShortage: core.ShortageEndless})
	w.web("size = 1").Apply()
	w.Must(w.Catalog.SetStock("fr-par-1", "DEV1-M", 0))
	w.web("size = 3", `timeouts = { update = "300ms" }`).applyUntilTimeout().ExpectError("timed out waiting for")
	w.holdLimits(1, 4)
	w.web("size = 3", large).Apply()
	equal(t, "type", w.expectSettled(3).NodeType, "gp1_xs")
	w.expectDrained(1)
}

func TestRolloutUnderAMovingAutoscaler(t *testing.T) {
	w := start(t)
	w.web(bounds(4, 8)).Apply()
	w.Kapsule.SetAutoscaler(kapsule.Autoscaler{Every: 7})
	w.web(bounds(4, 8), large).Apply()
	w.Kapsule.SetAutoscaler(kapsule.Autoscaler{})
	got := w.only()
	equal(t, "pool: node type", got.NodeType, "gp1_xs")
	equal(t, "pool: autoscaling", got.Autoscaling, true)
	equal(t, "pool: min size", got.MinSize, 4)
	equal(t, "pool: max size", got.MaxSize, 8)
	equal(t, "the size is within the bounds", got.Size >= 4 && got.Size <= 8, true)
	for _, removal := range w.Kapsule.Removals() {
		equal(t, removal.NodeName+" drained", removal.Drained, true)
	}
	w.ExpectEmptyPlan()
}

func TestRolloutOfAnEmptyPool(t *testing.T) {
	w := start(t)
	w.web(bounds(0, 3)).Apply()
	w.web(bounds(0, 3), large).Apply().ExpectWarning("empty pool will be replaced").ExpectWarning("id and pool_name will change")
	equal(t, "type", w.expectSettled(0).NodeType, "gp1_xs")

	w.web(bounds(0, 3)).Plan()
	w.Must(w.Kapsule.Autoscale(w.only().ID, 2))
	w.holdLimits(2, 3)
	w.ApplyPlan()
	equal(t, "type", w.expectSettled(2).NodeType, "dev1_m")
	equal(t, "revision", w.State(web).Int("revision"), 3)
}

func TestRolloutWarnsThatItUpgrades(t *testing.T) {
	w := start(t)
	w.web(`version = "1.35"`).Apply()
	w.Must(w.Kapsule.SetClusterVersion(kapsule.ClusterID, kapsule.NextVersion))
	w.web(`version = "1.35"`, large).TryPlan().ExpectErrorAt("version", "only at the cluster's version")
	w.web(large).Apply().ExpectWarning("also upgrades", "1.35.3 to 1.36.1")
	equal(t, "version", w.State(web).Get("version"), kapsule.NextVersion)
}

func TestWhatReplacesTheResource(t *testing.T) {
	w := start(t)
	other, err := w.Kapsule.AddCluster(kapsule.ClusterSpec{})
	w.Must(err)
	w.web().Apply()
	w.web(`cluster_id = "`+other.ID+`"`).Plan().ExpectChange(web, "replace")
	w.web(large, `rollout = { strategy = "recreate" }`).Apply().ExpectChange(web, "replace").ExpectWarning("destroyed and created again")
	equal(t, "name", w.expectSettled(1).Name, "web")
	equal(t, "type", w.only().NodeType, "gp1_xs")
}

func TestUnknownArguments(t *testing.T) {
	w := start(t)
	late := func(value, trigger string, arguments ...string) {
		w.Config(`resource "terraform_data" "late" {
  input            = "` + value + `"
  triggers_replace = "` + trigger + `"
}
` + pool("web", arguments...))
	}
	late("DEV1-M", "1", "node_type = terraform_data.late.output", "size = length(terraform_data.late.output) - 4")
	w.Apply()
	first := w.expectSettled(2)

	late("dev1_m", "2", "node_type = terraform_data.late.output", "size = 2")
	w.Apply().ExpectChange(web, "update").ExpectWarning("up to 2 nodes may be replaced")
	equal(t, "the pool", w.only().ID, first.ID)
	equal(t, "revision", w.State(web).Int("revision"), 1)

	w.ResetLog()
	late("DEV1-MM", "3", "node_type = terraform_data.late.output", "size = 2")
	w.TryApply().ExpectErrorAt("node_type", "DEV1-M")
	w.ExpectNoWrites()

	late("GP1-XS", "4", "node_type = terraform_data.late.output", "size = 2")
	w.Apply()
	equal(t, "type", w.expectSettled(2).NodeType, "gp1_xs")
	equal(t, "revision", w.State(web).Int("revision"), 2)

	late("1", "5", large, "size = terraform_data.late.output")
	w.Plan().ExpectWarning("up to 2 nodes may be removed")
	late("recreate", "6", "rollout = { strategy = terraform_data.late.output }")
	w.TryPlan().ExpectErrorAt("strategy", "must be known")

	late("fr-par-1", "7", large, "zone = terraform_data.late.output")
	w.Apply().ExpectChange(web, "update").ExpectWarning("may be replaced")
	equal(t, "revision", w.State(web).Int("revision"), 2)

	late(clusterID, "8", large, "cluster_id = terraform_data.late.output")
	w.Plan().ExpectChange(web, "update").ExpectWarning("cluster_id is not known until the apply")
}

func TestRolloutsOfAClusterQueue(t *testing.T) {
	w := start(t)
	three := func(arguments ...string) string {
		return pool("a", arguments...) + pool("b", arguments...) + pool("c", arguments...)
	}
	w.Config(three()).Apply()
	var most atomic.Int64
	w.After(func(core.Call) {
		if n := int64(len(w.Kapsule.Pools()) - 3); n > most.Load() {
			most.Store(n)
		}
	})
	w.Config(three(large)).Apply()
	equal(t, "rollouts at once", most.Load(), 1)

	w.Provider("max_concurrent_rollouts = 3")
	w.Kapsule.SetBootRule(kapsule.BootRule{NodeType: "DEV1-M", Stall: true})
	w.After(func(core.Call) {
		if len(w.Kapsule.Pools()) == 6 {
			w.Kapsule.SetBootRule(kapsule.BootRule{NodeType: "DEV1-M"})
		}
	})
	w.Config(three()).Apply()
	equal(t, "rollouts at once", most.Load(), 3)
}

func TestDrainOnDestroy(t *testing.T) {
	w := start(t, core.Modes{DeleteNodeAtMin: core.Refuse})
	w.Kapsule.SetDrainTime(3 * time.Minute)
	w.web(bounds(3, 5), "drain_on_destroy = true", `rollout = { drain_timeout = "30m" }`).Apply()
	equal(t, "grace period", strings.HasPrefix(w.only().MaxTerminationGracePeriod, "1800"), true)
	w.destroyAll()
	w.expectDrained(3)
}

func TestStalePlanReplacesNothing(t *testing.T) {
	w := start(t)
	w.web().Apply()
	w.web(`tags = ["a"]`).Plan()
	w.Must(w.Kapsule.DeletePool("web"))
	w.ResetLog()
	w.TryApplyPlan().ExpectError("plan again")
	w.ExpectNoWrites()
}

// Evicted pods make the autoscaler refill any pool that it may still scale.
func TestDrainingOutlastsAnAutoscalerThatRefills(t *testing.T) {
	w := start(t)
	const settings = "rollout = { max_surge = 0, max_unavailable = 1 }\ndrain_on_destroy = true\ntimeouts = { update = \"1m\", delete = \"1m\" }"
	w.web(bounds(3, 6), settings).Apply()
	w.Kapsule.SetAutoscaler(kapsule.Autoscaler{Every: 3, Demand: map[string]int{"web": 3}})
	w.web(bounds(3, 6), settings, large).Apply()
	// The old pool may grow until the first new node is ready, so the autoscaler adds one node, which is kept.
	w.expectDrained(4)
	w.Kapsule.SetAutoscaler(kapsule.Autoscaler{Every: 3, Demand: map[string]int{w.expectSettled(4).ID: 4}})
	w.destroyAll()
	w.expectDrained(8)
}

func TestTheOldPoolIsKeptUntilItsDrainsEndEvenWithoutWaiting(t *testing.T) {
	w := start(t)
	w.web(bounds(0, 4), "size = 2").Apply()
	w.Kapsule.SetDrainTime(14 * time.Minute)
	w.Must(w.Kapsule.StartAutoscale("web", 0))
	w.web(bounds(0, 4), large, "wait_for_pool_ready = false").Apply()
	w.expectDrained(2)
}

func TestRenameOntoATakenName(t *testing.T) {
	w := start(t)
	w.Config(pool("a") + pool("b")).Apply()
	w.ResetLog()
	w.Config(pool("a", `name = "b"`)+pool("b")).TryApply().ExpectErrorAt("name", "already goes by")
	w.ExpectNoWrites()
}

func TestANewPoolDeletedAsTheRolloutEndsIsAnErrorAndIsMadeAgain(t *testing.T) {
	w := start(t)
	w.web().Apply()
	old := w.only().ID
	w.once("DELETE", "*/pools/"+old, func() {
		for _, p := range w.Kapsule.Pools() {
			if p.ID != old {
				_ = w.Kapsule.DeletePool(p.ID)
			}
		}
	})
	w.web(large).TryApply().ExpectError("deleted or taken over")
	w.Apply()
	equal(t, "type", w.expectSettled(1).NodeType, "gp1_xs")
}

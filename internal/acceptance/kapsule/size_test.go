package kapsule_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

func TestSavedPlanSendsNoSize(t *testing.T) {
	w := start(t)
	w.web(bounds(3, 9), "size = 3", `tags = ["a"]`).Apply()
	equal(t, "status", w.State(web).Get("status"), "ready")
	w.ResetLog()
	w.web(bounds(3, 9), "size = 4", `tags = ["a"]`).Apply().ExpectChange(web, "update").ExpectWarning("size has no effect")
	w.ExpectNoWrites()

	w.web(bounds(3, 9), "size = 4", `tags = ["b"]`).Plan().ExpectChange(web, "update")
	planned := w.Planned(web)
	equal(t, "planned current_size", planned.Get("current_size"), acctest.Unknown)
	equal(t, "planned status", planned.Get("status"), acctest.Unknown)
	equal(t, "planned id", planned.Get("id"), w.State(web).Get("id"))
	equal(t, "planned revision", planned.Int("revision"), 1)
	w.Must(w.Kapsule.Autoscale("web", 7))
	w.ResetLog()
	w.ApplyPlan()
	w.expectNoSizeSent()
	equal(t, "writes", len(w.Log().Writes()), 1)
	equal(t, "has the new tag", slices.Contains(w.expectSettled(7).Tags, "b"), true)
}

func TestNewBoundsHoldHoweverKapsuleTreatsThem(t *testing.T) {
	for name, modes := range map[string]core.Modes{
		"refuse":            {Bounds: core.BoundsRefuse, DeleteNodeAtMin: core.Refuse},
		"clamp":             {Bounds: core.BoundsClamp},
		"ignore":            {Bounds: core.BoundsIgnore},
		"size drops late":   {DeleteNodeSizeDrop: core.Delayed},
		"lagging, in pages": {ListLag: core.On, SmallPages: core.On},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, modes)
			w.web(bounds(3, 9)).Apply()
			w.web(bounds(5, 9)).Apply().ExpectWarning("2 nodes will be added", "to 5")
			equal(t, "floor", w.expectSettled(5).MinSize, 5)

			w.Must(w.Kapsule.Autoscale("web", 8))
			w.Settle()
			w.Kapsule.SetDrainTime(14 * time.Minute)
			w.ResetLog()
			oldest := w.Kapsule.Nodes("web")[:5]
			w.web(bounds(2, 5)).Apply().ExpectWarning("3 nodes will be removed")
			pool := w.expectSettled(5)
			equal(t, "bounds", []int{pool.MinSize, pool.MaxSize}, []int{2, 5})
			w.expectDrained(3)
			for _, call := range w.Log().Writes() {
				equal(t, "a size on top of the delete-node calls, in "+call.Body, strings.Contains(call.Body, `"size"`), false)
			}
			for i, node := range w.Kapsule.Nodes("web") {
				equal(t, "node kept", node.ID, oldest[i].ID)
			}
			w.ExpectEmptyPlan()
		})
	}
}

func TestShrinkEndsInsideBoundsWhileTheAutoscalerRefills(t *testing.T) {
	for _, mode := range []core.Bounds{core.BoundsRefuse, core.BoundsIgnore} {
		t.Run(string(mode), func(t *testing.T) {
			w := start(t, core.Modes{Bounds: mode})
			w.web(bounds(1, 9), "size = 6").Apply()
			refilled := false
			w.Before(func(call core.Call) {
				if call.Matches("PATCH", "*") && len(w.Log().Writes().Matching("DELETE", "*/nodes/*")) > 0 && !refilled {
					refilled = true
					_ = w.Kapsule.StartAutoscale("web", 6)
				}
			})
			w.web(bounds(1, 4), "size = 6").Apply()
			equal(t, "ceiling", w.expectSettled(4).MaxSize, 4)
			w.expectDrained(4)
		})
	}
}

func TestShrinkTakesFailedNodesFirst(t *testing.T) {
	w := start(t)
	w.web("size = 4").Apply()
	nodes := w.Kapsule.Nodes("web")
	w.Must(w.Kapsule.SetNodeStatus(nodes[0].ID, "creation_error", "boom"))
	w.Must(w.Kapsule.SetNodeStatus(nodes[1].ID, "not_ready", ""))
	w.web("size = 2").Apply()
	w.expectSettled(2)
	equal(t, "first kept", w.Kapsule.Nodes("web")[0].ID, nodes[2].ID)
}

func TestEachPoolOfAModuleFollowsItsOwnAutoscalingSetting(t *testing.T) {
	w := start(t)
	w.Write("pool/versions.tf", `terraform {
  required_providers {
    kubepool = { source = "kubepool/kubepool" }
  }
}`)
	w.Write("pool/main.tf", "variable \"name\" {}\nvariable \"auto\" {}\n"+pool("this", "name = var.name", "autoscaling = var.auto", "size = 2", "min_size = 1", "max_size = 6"))
	w.Config(`module "pool" {
  source   = "./pool"
  for_each = { on = true, off = false }
  name     = each.key
  auto     = each.value
}`)
	w.Run("get").ExpectSuccess()
	w.Apply()
	w.Must(w.Kapsule.Resize("on", 4))
	w.Must(w.Kapsule.Resize("off", 4))
	w.Apply().ExpectWarning("2 nodes will be removed").
		ExpectChange(`module.pool["off"].kubepool_kapsule_pool.this`, "update").ExpectChange(`module.pool["on"].kubepool_kapsule_pool.this`, "")
	equal(t, "nodes with autoscaling on", len(w.Kapsule.Nodes("on")), 4)
	equal(t, "nodes with autoscaling off", len(w.Kapsule.Nodes("off")), 2)
	w.expectDrained(2)
}

func TestASizeOrFloorOfZeroIsSentToKapsule(t *testing.T) {
	w := start(t, core.Modes{DeleteNodeAtMin: core.Refuse})
	w.Config(pool("on", bounds(0, 10), "size = 1") + pool("off", "size = 1", "min_size = 0", "max_size = 10") +
		pool("lowered", bounds(1, 10)) + pool("emptied", "size = 2") + pool("empty", bounds(0, 3))).Apply()
	w.Config(pool("on", bounds(0, 10), "size = 1") + pool("off", "size = 1", "min_size = 0", "max_size = 10") +
		pool("lowered", bounds(0, 10)) + pool("emptied", "size = 0") + pool("empty", bounds(0, 3))).Apply()
	for name, size := range map[string]int{"on": 1, "off": 1, "lowered": 1, "emptied": 0, "empty": 0} {
		got, _ := w.Kapsule.Pool(name)
		floor := 0
		if !got.Autoscaling {
			floor = size // Kapsule pins it
		}
		equal(t, name+": floor", got.MinSize, floor)
		equal(t, name+": size", got.Size, size)
		equal(t, name+": status", got.Status, "ready")
	}
	w.ExpectEmptyPlan()
	w.destroyAll()
}

func TestUpgradeOnlyWhenVersionIsSetAndChanged(t *testing.T) {
	w := start(t)
	pinned := func(version, tag string) string {
		return pool("pinned", `version = "`+version+`"`, `tags = ["`+tag+`"]`, "rollout = { upgrade = false }")
	}
	w.Config(pool("web") + pinned("1.35", "a")).Apply()
	w.Must(w.Kapsule.SetClusterVersion(kapsule.ClusterID, kapsule.NextVersion))
	w.Config(pool("web", `tags = ["b"]`) + pinned("1.35", "b")).Apply()
	equal(t, "upgrade calls", len(w.Log().Matching("POST", "*/upgrade")), 0)
	equal(t, "version", w.State(web).Get("version"), kapsule.ClusterVersion)

	w.ResetLog()
	w.Config(pool("web", `tags = ["b"]`)+pinned("1.37", "c")).TryApply().ExpectErrorAt("version", "1.36.1")
	w.ExpectNoWrites()

	w.Config(pool("web", `tags = ["b"]`) + pinned("1.36", "b")).Apply().ExpectWarning("upgrade replaces the nodes")
	equal(t, "revision", w.State("kubepool_kapsule_pool.pinned").Int("revision"), 2)
	equal(t, "upgrade calls", len(w.Log().Matching("POST", "*/upgrade")), 1)
	upgraded, _ := w.Kapsule.Pool("pinned")
	equal(t, "version", upgraded.Version, kapsule.NextVersion)
	equal(t, "status", upgraded.Status, "ready")
	w.ExpectEmptyPlan()
}

func TestApplyDoesNotWaitForTheAutoscaler(t *testing.T) {
	w := start(t)
	w.web(bounds(2, 9)).Apply()
	w.Kapsule.SetBootRule(kapsule.BootRule{NodeType: "DEV1-M", Stall: true})
	w.Must(w.Kapsule.StartAutoscale("web", 4))
	w.web(bounds(3, 8), `tags = ["edited"]`).Apply()
	pool := w.only()
	equal(t, "pool: status", pool.Status, "scaling")
	equal(t, "pool: min size", pool.MinSize, 3)
	equal(t, "pool: size", pool.Size, 4)
	equal(t, "pool: max size", pool.MaxSize, 8)
}

func TestCountOutsideUnchangedBoundsIsPlanned(t *testing.T) {
	w := start(t, core.Modes{Bounds: core.BoundsIgnore})
	w.web(bounds(3, 6)).Apply()
	w.Must(w.Kapsule.EditPool("web", func(p *kapsule.Pool) { p.Size = 1 }))
	w.Apply().ExpectChange(web, "update").ExpectWarning("2 nodes will be added")
	w.expectSettled(3)
}

func TestGrowthLeavesBrokenNodesAlone(t *testing.T) {
	w := start(t)
	w.web("size = 3").Apply()
	for i, status := range []string{"creation_error", "locked", "not_ready"} {
		w.Must(w.Kapsule.SetNodeStatus(w.Kapsule.Nodes("web")[i].ID, status, "why"))
	}
	w.web("size = 5").Apply()
	equal(t, "size and ready nodes", []int{w.only().Size, w.ready()}, []int{5, 2})
	w.expectDrained(0)
}

func TestShrinkWaitsForNodesThatAreNotListedYet(t *testing.T) {
	w := start(t, core.Modes{ShrinkVictim: core.VictimOldest})
	w.web(bounds(3, 10)).Apply()
	w.SetStep(500 * time.Millisecond) // two requests a poll, so one poll a second as in production
	w.SetListLag(81 * time.Second)
	w.Must(w.Kapsule.StartAutoscale("web", 8))
	w.web(bounds(3, 5), "wait_for_pool_ready = false").Apply()
	w.expectDrained(3)
}

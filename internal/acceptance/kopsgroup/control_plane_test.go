package kopsgroup_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/block"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/instance"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/lb"
)

func controlPlane(n int, arguments ...string) string {
	return group("plane", append(arguments, fmt.Sprintf("count = %d", n), `name = "plane-${count.index}"`, `role = "ControlPlane"`)...)
}

func (w workspace) planeTypes() string {
	var types []string
	for _, server := range w.Instance.Servers(controlPlaneTag) {
		types = append(types, server.Type)
	}
	return strings.Join(types, " ")
}

func TestControlPlaneGroupsRollOneAtATime(t *testing.T) {
	w := start(t)
	// The gate must hold by itself, with the queue wide open.
	w.Provider("max_concurrent_rollouts = 3")
	balancer, inBalancer := w.balancer("")
	w.LB.SetHealthDelay(5 * 60e9)
	w.Config(controlPlane(3, inBalancer, cloudOnly)).Apply()
	w.Settle()
	stop := w.After(func(call core.Call) {
		now, _ := w.LB.Balancer(balancer.ID)
		passing := 0
		for _, health := range now.Backends[0].Health {
			if health == lb.Passed {
				passing++
			}
		}
		if passing < 2 || len(w.Instance.Servers()) > 3 {
			t.Errorf("after %s %s: %d of %d servers pass the check", call.Method, call.Path, passing, len(w.Instance.Servers()))
		}
	})
	w.Config(controlPlane(3, inBalancer, cloudOnly, bigger)).Apply()
	stop()
	equal(t, "types", w.planeTypes(), "DEV1-L DEV1-L DEV1-L")
	w.expectBackends(balancer, addresses(w.Instance.Servers())...)
	w.ExpectEmptyPlan()
	w.destroyAll(balancer.ID, balancer.IPID)
}

func TestOneControlPlaneFailureStopsTheOtherGroups(t *testing.T) {
	w := start(t)
	_, kubelets := w.kubernetes()
	w.Config(controlPlane(3)).Apply()
	kubelets.KeepNotReady(func(m kubetest.Machine) bool { return m.Type == "DEV1-L" })
	stop := w.holdLimits(controlPlaneTag, 2, 3)
	w.Config(controlPlane(3, bigger, `rollout = { ready_timeout = "1s" }`)).TryApply().
		ExpectError("was not ready within 1s").ExpectError("an earlier rollout of this apply failed")
	equal(t, "types", w.planeTypes(), "DEV1-M DEV1-M DEV1-L")

	// A later apply knows of the failure from Kubernetes alone. The failed group is left out, since it would fail again if it came first.
	healthy := 0
	if w.Instance.Servers(groupTag("plane-0"))[0].Type == "DEV1-L" {
		healthy = 1
	}
	w.TryApply(fmt.Sprintf("-target=kubepool_kops_instance_group.plane[%d]", healthy)).ExpectError("not healthy", "has no Ready Node")
	equal(t, "types", w.planeTypes(), "DEV1-M DEV1-M DEV1-L")

	w.Config(controlPlane(3)).Apply()
	stop()
	equal(t, "types", w.planeTypes(), "DEV1-M DEV1-M DEV1-M")
	w.destroyAll()
}

func TestTheGateCountsEtcdVolumesAndOtherZonesAndWaitsForARepair(t *testing.T) {
	w := start(t)
	w.Config(controlPlane(2, cloudOnly)).Apply()
	absent := w.Block.AddVolume(block.Spec{Name: "etcd", Zone: "fr-par-2", Tags: []string{clusterTag, groupTag("far"), "noprefix=kops.k8s.io/etcd=main"}})
	w.ResetLog()
	w.Config(controlPlane(2, cloudOnly, bigger)).TryApply().ExpectError("not healthy", `group "far"`, "no server")
	w.expectOnlyAnnouncements()

	w.Must(w.Block.DeleteVolume(absent.ID))
	etcd := w.Block.AddVolume(block.Spec{Name: "etcd", Tags: []string{clusterTag, groupTag("plane-0"), "noprefix=kops.k8s.io/etcd=main"}})
	w.Must(w.Instance.SetState(w.Instance.Servers(groupTag("plane-0"))[0].ID, instance.Stopped))
	stop := w.holdLimits(controlPlaneTag, 1, 2)
	w.Must(w.Catalog.SetStock("fr-par-1", "DEV1-L", 0))
	w.TryApply().ExpectError("out_of_stock")
	equal(t, "types after a failed repair", w.planeTypes(), "DEV1-M")
	w.Must(w.Catalog.SetStock("fr-par-1", "DEV1-L", -1))
	w.Apply()
	stop()
	equal(t, "types", w.planeTypes(), "DEV1-L DEV1-L")
	w.destroyAll(etcd.ID)
}

func TestASoleControlPlaneServerNeedsConsent(t *testing.T) {
	w := start(t)
	w.Config(controlPlane(1, cloudOnly)).Apply()
	w.Config(controlPlane(1, cloudOnly, bigger)).TryPlan().ExpectError("only control-plane server", "max_unavailable = 1")
	w.Config(controlPlane(1, bigger, "rollout = { cloud_only = true, max_unavailable = 1 }")).Apply()
	equal(t, "types", w.planeTypes(), "DEV1-L")
	w.destroyAll()
}

func onePlane(name string, arguments ...string) string {
	return group(name, append(arguments, `role = "ControlPlane"`)...)
}

func TestAControlPlaneGroupLeftEmptyByAKillBlocksTheOthers(t *testing.T) {
	w := start(t)
	w.Config(onePlane("a", cloudOnly) + onePlane("b", cloudOnly) + onePlane("c", cloudOnly)).Apply()
	stop := w.holdLimits(controlPlaneTag, 2, 3)
	w.killAt(core.Fault{Method: "DELETE", Path: "*/servers/*"})
	w.Config(onePlane("a", cloudOnly, bigger) + onePlane("b", cloudOnly, bigger) + onePlane("c", cloudOnly)).TryApply("-target=" + resourceType + ".a")
	w.TryApply("-target="+resourceType+".b").ExpectError(`group "a" has no server`, "kubepool-peer=a")
	w.Apply("-target=" + resourceType + ".a")
	w.Apply()
	stop()
	equal(t, "types", w.planeTypes(), "DEV1-M DEV1-L DEV1-L")
	equal(t, "servers that expect group a", len(w.Instance.Servers("kubepool-peer=a")), 2)
	w.destroyAll()
}

func TestAReplacementAndADestroyInOneApplyTakeTurns(t *testing.T) {
	w := start(t)
	w.Config(onePlane("a", cloudOnly) + onePlane("b", cloudOnly) + onePlane("c", cloudOnly)).Apply()
	// The destroy is slow to take effect, so its server still looks healthy to the gate.
	poweroff := "*/servers/" + w.Instance.Servers(groupTag("c"))[0].ID + "/action"
	w.AddFault(core.Fault{Path: poweroff, Delay: core.Duration(500 * time.Millisecond)})
	var destroying atomic.Bool
	w.Before(func(call core.Call) {
		if call.Matches("POST", poweroff) {
			destroying.Store(true)
		}
	})
	stop := w.After(func(call core.Call) {
		if destroying.Load() && len(w.Instance.Servers(groupTag("c"))) > 0 && running(w.Instance.Servers(groupTag("a"))) == 0 {
			t.Errorf("after %s %s: two servers are down or on their way", call.Method, call.Path)
		}
	})
	w.Config(onePlane("a", cloudOnly, bigger) + onePlane("b", cloudOnly)).Apply()
	stop()
	equal(t, "types", w.planeTypes(), "DEV1-M DEV1-L")
	w.destroyAll()
}

func TestAPeerThatFailsDuringTheDrainStopsTheTeardown(t *testing.T) {
	w := start(t)
	w.kubernetes()
	w.Config(onePlane("a") + onePlane("b")).Apply()
	victim, peer := w.Instance.Servers(groupTag("a"))[0], w.Instance.Servers(groupTag("b"))[0]
	stop := w.After(func(call core.Call) {
		if call.Matches("PATCH", "*/servers/"+victim.ID) {
			w.Must(w.Instance.SetState(peer.ID, instance.Stopped))
		}
	})
	w.Config(onePlane("a", bigger)+onePlane("b")).TryApply().ExpectError("not healthy", "is stopped")
	stop()
	equal(t, "types", w.planeTypes(), "DEV1-M DEV1-M")
	equal(t, "running", running(w.Instance.Servers(groupTag("a"))), 1)
	w.destroyAll()
}

func TestAnUnhealthyGroupIsUpdatedAfterItBlockedTheOthers(t *testing.T) {
	w := start(t)
	_, kubelets := w.kubernetes()
	// The broken group is held back, so that the other one meets the gate first.
	config := func(brokenType, image string) string {
		return onePlane("a", image) + onePlane("b", brokenType, "depends_on = [terraform_data.later]") +
			fmt.Sprintf("resource \"terraform_data\" \"later\" {\ntriggers_replace = %q\n}\n", image)
	}
	kubelets.KeepNotReady(func(m kubetest.Machine) bool { return m.Type == "DEV1-L" })
	w.Config(config(bigger, "")).Apply()
	w.Config(config("", jammy)).TryApply("-parallelism=1").ExpectError("has no Ready Node")
	equal(t, "types", w.planeTypes(), "DEV1-M DEV1-M")
	w.destroyAll()
}

func TestTheLastGroupDoesNotLeaveTheBalancer(t *testing.T) {
	w := start(t)
	balancer, member := w.balancer("")
	const role = `role = "ControlPlane"`
	w.nodes(size(1), role, member).Apply()
	w.AllowNoOutage()

	w.nodes(size(1), role).TryApply().ExpectError("would have no server left")
	w.expectBackends(balancer, addresses(w.members())...)
}

package kopsgroup_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/block"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/instance"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

func TestTeardownOrder(t *testing.T) {
	w := start(t)
	balancer, inBalancer := w.balancer("")
	reserved := w.Instance.AddIP(instance.IP{})
	w.nodes(size(0), flexible, inBalancer).Apply()
	// Servers of another tool have nothing marked yet.
	own := w.Instance.AddIP(instance.IP{Tags: []string{clusterTag}})
	server := w.add(instance.ServerSpec{Name: "nodes-0", IPID: own.ID})
	borrower := w.add(instance.ServerSpec{Name: "nodes-1", IPID: reserved.ID})
	for _, backend := range balancer.Backends {
		w.Must(w.LB.SetAddresses(backend.ID, server.PublicIP, "10.9.9.9"))
	}
	w.ResetLog()
	w.destroyAll(balancer.ID, balancer.IPID, reserved.ID)

	names := strings.NewReplacer(server.ID, "SERVER", server.RootVolumeID, "ROOT", own.ID, "IP", balancer.Backends[0].ID, "BACKEND", balancer.Backends[1].ID, "BACKEND", "/v1/zones/fr-par-1", "")
	var order []string
	for _, call := range w.Log().Writes() {
		if !call.Applied {
			t.Errorf("a step did not wait for the one before: %s %s got %d", call.Method, call.Path, call.Status)
		}
		if strings.Contains(call.Path, "/action") && !strings.Contains(call.Body, `"poweroff"`) {
			t.Errorf("an action other than poweroff: %s", call.Body)
		}
		if !strings.Contains(call.Path, borrower.ID) && !strings.Contains(call.Path, borrower.RootVolumeID) {
			order = append(order, call.Method+" "+names.Replace(call.Path))
		}
	}
	equal(t, "calls", strings.Join(order, "\n"), strings.Join([]string{
		"PATCH /block/volumes/ROOT", "PATCH /instance/ips/IP",
		"DELETE /lb/backends/BACKEND/servers", "DELETE /lb/backends/BACKEND/servers",
		"POST /instance/servers/SERVER/action", "DELETE /instance/servers/SERVER", "DELETE /block/volumes/ROOT", "DELETE /instance/ips/IP",
	}, "\n"))
	w.expectBackends(balancer, "10.9.9.9")
}

func TestTeardownFromEveryStateAndOneFailureAbandonsNoOther(t *testing.T) {
	w := start(t)
	w.nodes(size(8), flexible, `root_volume_type = "l_ssd"`).Apply()
	members := w.members()
	equal(t, "local volumes", len(w.Instance.Volumes()), 8)
	w.Plan("-destroy")
	w.SetStep(200 * time.Millisecond) // so that the passing states are met
	for i, state := range []instance.State{instance.Locked, instance.Running, instance.Running, instance.Starting, instance.Stopping, instance.Stopped, instance.StoppedInPlace} {
		w.Must(w.Instance.SetState(members[i].ID, state))
	}
	w.Must(w.Instance.DeleteServer(members[7].ID))
	fault := w.AddFault(core.Fault{Method: "DELETE", Path: "*/servers/" + members[1].ID, Status: http.StatusInternalServerError})

	w.TryApplyPlan().ExpectError(members[0].Name, "is locked", members[1].Name, "HTTP 500")
	equal(t, "servers left", ids(w.members()), ids(members[:2]))
	equal(t, "volumes and addresses left", len(w.Instance.Volumes())+len(w.Instance.IPs()), 4)
	fault.Remove()
	w.Must(w.Instance.SetState(members[0].ID, instance.Running))
	w.destroyAll()
}

func TestRootVolumesGoWithTheirServersHoweverLongTheyStayInUse(t *testing.T) {
	w := start(t)
	w.Must(w.Block.HoldInUse("", 5*time.Minute))
	w.nodes(size(3)).Apply()
	equal(t, "root volumes", len(w.Block.Volumes()), 3)
	w.nodes(size(1)).Apply()
	equal(t, "root volumes", len(w.Block.Volumes()), 1)
	w.destroyAll()
}

func TestAKilledTeardownShowsInThePlanAndIsSwept(t *testing.T) {
	w := start(t)
	w.nodes(size(2), flexible).Apply()
	w.killAt(core.Fault{Method: "DELETE", Path: "*/servers/*"})
	if !w.nodes(size(1), flexible).TryApply().Failed {
		t.Fatal("the apply outlived its provider")
	}
	equal(t, "volumes and addresses", len(w.Block.Volumes())+len(w.Instance.IPs()), 4)
	w.Apply().ExpectChange(nodes, "update")
	equal(t, "volumes and addresses", len(w.Block.Volumes())+len(w.Instance.IPs()), 2)
	w.destroyAll()
}

func TestLookAlikesAreNotMembers(t *testing.T) {
	w := start(t, core.Modes{InstanceTags: core.TagsOr})
	addNeighbours(w)
	_, err := w.Kapsule.AddPool(kapsule.PoolSpec{Name: "nodes", Size: 2, Tags: []string{clusterTag, groupTag("nodes")}})
	w.Must(err)
	before := w.Inventory()
	others := group("gpu", `name = "nodes-gpu"`) + group("second", `name = "nodes"`, `cluster_name = "prod-2"`, `zone = "nl-ams-1"`)
	w.Config(others + group("nodes", size(2))).Apply()
	equal(t, "current_size", w.State(nodes).Int("current_size"), 2)
	// One that turns up later, under another resource's token, is no member either.
	foreign := w.add(instance.ServerSpec{Name: "nodes-x", Tags: []string{clusterTag, groupTag("nodes"), "kubepool-owner=someone"}})
	w.Config(others).Apply()
	equal(t, "servers left", len(w.Instance.Servers("noprefix=kops.k8s.io/role=Node")), 2)
	w.Must(w.Instance.DeleteServer(foreign.ID))
	w.Destroy()
	w.Must(w.Block.DeleteVolume(foreign.RootVolumeID))
	equal(t, "inventory", w.Inventory(), before)
}

func (w workspace) attachVolume(server instance.Server, tags ...string) string {
	volume := w.Block.AddVolume(block.Spec{Name: "data", Tags: tags})
	w.Must(w.Instance.AttachVolume(server.ID, volume.ID))
	return volume.ID
}

func TestAttachedVolumesAreKeptUnlessADestroyIsToldToDeleteThem(t *testing.T) {
	w := start(t)
	const withVolumes = "delete_attached_volumes = true"
	w.nodes(withVolumes).Apply()
	etcd := w.attachVolume(w.members()[0], clusterTag, groupTag("nodes"), "noprefix=kops.k8s.io/etcd=main")
	w.ExpectEmptyPlan()
	w.nodes(withVolumes, jammy, cloudOnly).Apply()
	kept, exists := w.Block.Volume(etcd)
	equal(t, "the etcd volume exists after a rollout", exists, true)
	equal(t, "its status", kept.Status, "available")
	equal(t, "its tags", len(kept.Tags), 3)

	server := w.members()[0]
	w.Must(w.Instance.AttachVolume(server.ID, etcd))
	owned := w.attachVolume(server, "kubepool-owner=another")
	// A destroy that fails and is thought better of must leave no sentence hanging over the volume.
	fault := w.AddFault(core.Fault{Path: "*/action", Status: http.StatusForbidden})
	w.TryDestroy().ExpectError("poweroff")
	fault.Remove()
	w.Apply().ExpectChange(nodes, "update")
	kept, _ = w.Block.Volume(etcd)
	equal(t, "marked", slices.ContainsFunc(kept.Tags, func(tag string) bool { return strings.HasPrefix(tag, "kubepool-") }), false)

	// One that fails after the server has gone still knows its volumes.
	fault = w.AddFault(core.Fault{Method: "DELETE", Path: "*/volumes/*", Status: http.StatusForbidden})
	w.TryDestroy().ExpectError("delete volume")
	fault.Remove()
	w.destroyAll(owned)
}

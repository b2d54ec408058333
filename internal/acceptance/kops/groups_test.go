package kops_test

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/block"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/instance"
)

const inBalancer = "load_balancer_id = " + api + ".id"

func group(name string, arguments ...string) string {
	return resource("kubepool_kops_instance_group."+name, arguments,
		set("name", name), `node_type = "DEV1-M"`, `image = "ubuntu_noble"`, "size = 1", "rollout = { cloud_only = true }")
}

func controlPlanes(arguments ...string) (config string) {
	for _, name := range []string{"cp-1", "cp-2", "cp-3"} {
		config += group(name, append([]string{`role = "ControlPlane"`, inBalancer}, arguments...)...)
	}
	return config
}

// expectBackends checks that each backend holds exactly the servers' public addresses, and the others.
func (w workspace) expectBackends(servers int, others ...string) {
	w.t.Helper()
	want := slices.Clone(others)
	for _, server := range w.Instance.Servers(clusterTag + "prod") {
		want = append(want, server.PublicIP)
	}
	slices.Sort(want)
	equal(w.t, "servers", len(want)-len(others), servers)
	equal(w.t, "backends", len(w.ours().Backends), 2)
	for _, backend := range w.ours().Backends {
		equal(w.t, "addresses in "+backend.Name, backend.Addresses, want)
	}
}

func TestSeveralGroupsShareOneBalancer(t *testing.T) {
	w := start(t, core.Modes{ListLag: core.On})
	const byHand = "192.0.2.1"
	w.Config(balancer()).Apply()
	for _, backend := range w.ours().Backends {
		w.Must(w.LB.SetAddresses(backend.ID, byHand))
	}
	// A slow write is what lets a second one overwrite it.
	w.AddFault(core.Fault{Path: "*/backends/*/servers", Delay: core.Duration(20 * time.Millisecond)})
	apiServers := func(name string, size int) string {
		return group(name, `role = "APIServer"`, inBalancer, fmt.Sprint("size = ", size))
	}
	w.Config(balancer() + controlPlanes() + apiServers("a", 6) + apiServers("b", 1)).Apply()
	w.expectBackends(10, byHand)

	// One apply moves a port, shrinks a group, grows another and destroys none of the control plane's entries.
	id, kept := w.ours().ID, w.Instance.Servers(controlPlane)
	var lost atomic.Bool
	stop := w.After(func(core.Call) {
		now, _ := w.LB.Balancer(id)
		for _, backend := range now.Backends {
			if slices.ContainsFunc(kept, func(s instance.Server) bool { return !slices.Contains(backend.Addresses, s.PublicIP) }) {
				lost.Store(true)
			}
		}
	})
	w.Config(balancer("ports = [443, 8443]") + controlPlanes() + apiServers("a", 2) + apiServers("b", 4)).Apply()
	stop()
	equal(t, "a backend lacked a control-plane server at some point", lost.Load(), false)
	w.expectBackends(9, byHand)
	w.ExpectEmptyPlan()
	w.destroyAll()
}

func TestGroupsRejoinABalancerThatWasDeleted(t *testing.T) {
	w := start(t)
	w.Config(balancer() + controlPlanes("user_data = "+api+".ip_address")).Apply()
	before := w.Instance.Servers()
	w.Must(w.LB.DeleteBalancer(w.ours().ID, false))
	w.Apply()
	w.expectBackends(3)
	equal(t, "servers", w.Instance.Servers(), before)
	w.Must(w.LB.DeleteBalancer(w.ours().ID, true))
	w.destroyAll()
}

func TestEtcdVolumeOutlivesItsServer(t *testing.T) {
	w := start(t)
	master := func(arguments ...string) string {
		return volume(unprotected) + group("cp-1", append(arguments, `role = "ControlPlane"`, "rollout = { cloud_only = true, max_unavailable = 1 }", "delete_attached_volumes = true")...)
	}
	w.Config(master()).Apply()
	id, old := w.uuid(etcd), w.Instance.Servers()[0]
	w.Must(w.Instance.AttachVolume(old.ID, id))
	w.Config(master(`node_type = "DEV1-L"`)).Apply().ExpectChange(etcd, "")
	w.Settle()
	now := w.Instance.Servers()[0]
	equal(t, "the server was replaced", now.ID != old.ID, true)
	equal(t, "the volume's server", w.ourVolume().ServerID, "")

	w.Must(w.Instance.AttachVolume(now.ID, id))
	w.Config(volume(unprotected)).Apply()
	equal(t, "volume", w.ourVolume().ID, id)
	w.destroyAll()
}

// The private network and the flexible addresses make this the costliest layout to refresh.
func TestRequestsOfAPlanWithNoChanges(t *testing.T) {
	w := start(t)
	w.SetStep(time.Minute)
	network := set("private_network_id", w.VPC.AddNetwork("fr-par"))
	machine := []string{network, `public_ip = "flexible"`, `user_data = "x"`}
	cluster := balancer(network) + controlPlanes(machine...) + group("nodes", append(machine, "size = 50")...)
	volumes := volume("count = 6", `member = "etcd-${floor(count.index / 2) + 1}"`, `instance_group = "cp-${floor(count.index / 2) + 1}"`,
		`etcd_cluster = ["main", "events"][count.index % 2]`, unprotected)
	for _, c := range []struct {
		config string
		limit  int
	}{{cluster, 17}, {cluster + volumes + key(), 20}} {
		w.Config(c.config).Apply()
		w.ResetLog()
		w.ExpectEmptyPlan()
		requests := len(w.Log())
		if t.Logf("%d requests, of at most %d", requests, c.limit); requests == 0 || requests > c.limit {
			t.Errorf("the plan made %d requests, want at most %d: %v", requests, c.limit, w.Log())
		}
	}
	equal(t, "servers", len(w.Instance.Servers()), 53)
	w.destroyAll()
}

func TestAGroupMayNotTakeAnImportedEtcdVolumeAlong(t *testing.T) {
	w := start(t)
	const team, refusal = `tags = ["team=a"]`, "would delete an imported etcd volume"
	master := group("cp-1", `role = "ControlPlane"`, "delete_attached_volumes = true")
	w.Config(master).Apply()
	id := w.Block.AddVolume(block.Spec{Name: "etcd-1.etcd-main.prod", Tags: []string{clusterTag + "prod", controlPlane, etcdTag + "main", groupTag + "cp-1"}}).ID
	w.Must(w.Instance.AttachVolume(w.Instance.Servers()[0].ID, id))
	w.Config(master+volume()).Run("import", etcd, "fr-par-1/"+id).ExpectSuccess()

	w.ResetLog()
	w.TryPlan().ExpectError(refusal, "etcd-1.etcd-main.prod")
	w.Config(volume(team)).TryApply().ExpectError(refusal)
	// A destroy goes by the state's setting, and does not wait for the volume's update.
	const replace = "-replace=kubepool_kops_instance_group.cp-1"
	w.Config(group("cp-1", `role = "ControlPlane"`) + volume()).TryApply(replace).ExpectError(refusal)
	w.Config(master + volume(team)).TryApply(replace).ExpectError(refusal)
	w.ExpectNoWrites()

	w.Config(master + volume(team)).Apply().ExpectNoWarnings()
	w.Config(volume(team)).Apply()
	equal(t, "number of servers", len(w.Instance.Servers()), 0)
	equal(t, "ID", w.ourVolume().ID, id)
}

func TestTheBalancerLeavesANetworkOnlyAfterItsServers(t *testing.T) {
	w := start(t)
	network := set("private_network_id", w.VPC.AddNetwork("fr-par"))
	const safe = "rollout = { cloud_only = true }"
	w.Config(balancer(network) + controlPlanes(network, safe)).Apply()
	w.AllowNoOutage()
	w.ResetLog()

	w.Config(balancer()+controlPlanes(network, safe)).TryApply().ExpectError("would lose its servers", "allow_outage")
	equal(t, "writes", len(w.Log().Writes()), 0)

	w.Config(balancer(network) + controlPlanes(safe)).Apply()
	w.Config(balancer() + controlPlanes(safe)).Apply()
	w.ExpectEmptyPlan()
}

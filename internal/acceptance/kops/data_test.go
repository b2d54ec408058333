package kops_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/instance"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/lb"
)

func expectValues(t *testing.T, got func(path string) string, want map[string]string) {
	t.Helper()
	for path, value := range want {
		equal(t, path, got(path), value)
	}
}

// addKapsuleNode adds a node whose pool bears a kops group's tags.
func (w workspace) addKapsuleNode() kapsule.Node {
	_, err := w.Kapsule.AddPool(kapsule.PoolSpec{Name: "web", NodeType: "DEV1-M", Size: 1, MaxSize: 1, Tags: []string{clusterTag + "prod", groupTag + "nodes"}})
	w.Must(err)
	return w.Kapsule.Nodes("web")[0]
}

func TestClusterDataSource(t *testing.T) {
	w := start(t, core.Modes{SmallPages: core.On})
	w.addLookAlikes()
	w.addKapsuleNode()
	made, prod := w.addAsKops("prod", "cp-1", true), clusterTag+"prod"
	master := w.addServer(instance.ServerSpec{
		Name: "cp-1.masters.prod", Tags: []string{"kops.k8s.io/cluster=prod", "instance-group=cp-1"}, PrivateNetworkID: w.VPC.AddNetwork("fr-par"),
	})
	w.Must(w.Instance.AttachVolume(master.ID, made.volumeID))
	for i := range 8 {
		w.addServer(instance.ServerSpec{Name: fmt.Sprint("nodes-", i), Tags: []string{prod, groupTag + "nodes", "noprefix=kops.k8s.io/needs-update"}})
	}
	w.addServer(instance.ServerSpec{Name: "stray", Tags: []string{prod, "instance-groups=nodes"}})
	w.addServer(instance.ServerSpec{Name: "theirs", Tags: []string{prod + "-2", groupTag + "nodes"}})
	w.addServer(instance.ServerSpec{Name: "elsewhere", ProjectID: otherProject, Tags: []string{prod, groupTag + "nodes"}})
	w.Instance.AddVolume(instance.Volume{Name: "old-root", Tags: []string{prod}})
	serverIP, balancerIP := w.Instance.AddIP(instance.IP{Tags: []string{prod}}), w.LB.AddIP(lb.IP{Tags: []string{prod}})

	const source = "data \"kubepool_kops_cluster\" %q {\ncluster_name = \"prod\"\nzone = %q\n}\n"
	w.Config(fmt.Sprintf(source, "prod", "fr-par-1") + fmt.Sprintf(source, "nothing", "fr-par-3")).Apply().ExpectNoWarnings()
	expectValues(t, w.State("data.kubepool_kops_cluster.prod").Get, map[string]string{
		"instance_groups.#": "2", "instance_groups.0.name": "cp-1", "instance_groups.0.role": "ControlPlane",
		"instance_groups.0.servers.0.provider_id": master.ProviderID(), "instance_groups.0.servers.0.legacy_tags": "true",
		"instance_groups.0.servers.0.public_ip": master.PublicIP, "instance_groups.0.servers.0.private_ip": master.PrivateIP,
		"instance_groups.0.servers.0.needs_update": "false", "instance_groups.1.servers.0.needs_update": "true",
		"instance_groups.1.role": "Node", "instance_groups.1.servers.#": "8", "instance_groups.1.servers.7.name": "nodes-7",
		"ungrouped_servers.#": "1", "ungrouped_servers.0.name": "stray",
		"volumes.#": "2", "volumes.0.api": "instance", "volumes.0.etcd_cluster": "main", "volumes.0.server_id": "fr-par-1/" + master.ID, "volumes.0.size": "20000000000",
		"load_balancers.#": "1", "load_balancers.0.backend_addresses": `["192.0.2.1"]`, "api_addresses": `["` + made.balancer.Address + `"]`,
		"ssh_keys.#": "1", "ssh_keys.0.id": made.keyID,
		"orphans.#": "3", "orphans.0.name": balancerIP.Address, "orphans.1.name": serverIP.Address, "orphans.2.name": "old-root",
	})
	expectValues(t, w.State("data.kubepool_kops_cluster.nothing").Get, map[string]string{"instance_groups": "[]", "load_balancers": "[]", "orphans": "[]"})

	w.AddFault(core.Fault{Path: "*/ssh-keys", Status: http.StatusForbidden})
	w.Apply().ExpectWarning("SSH keys are left out")
	equal(t, "ssh_keys", w.State("data.kubepool_kops_cluster.prod").Get("ssh_keys"), "null")
	w.ExpectNoWrites()
}

func TestNodeIdentity(t *testing.T) {
	w := start(t)
	node := w.addKapsuleNode()
	worker := w.addServer(instance.ServerSpec{Name: "nodes-0", Zone: "nl-ams-1", Tags: []string{clusterTag + "prod", groupTag + "nodes"}})
	master := w.addServer(instance.ServerSpec{Name: "cp.masters.prod", State: instance.Stopped, Tags: []string{"kops.k8s.io/cluster=prod"}})
	identity := func(label, providerID, more string) string {
		return fmt.Sprintf("data \"kubepool_node_identity\" %q {\nprovider_id = %q\n%s\n}\n", label, providerID, more)
	}
	w.Config(identity("short", "scaleway://"+worker.ID, "") + identity("master", master.ProviderID(), "allow_stopped = true") + identity("kapsule", node.ProviderID, "")).Apply()
	expectValues(t, w.State("data.kubepool_node_identity.short").Get, map[string]string{
		"server_id": "nl-ams-1/" + worker.ID, "zone": "nl-ams-1", "cluster_name": "prod", "instance_group": "nodes", "role": "Node",
		"labels": `{"node-role.kubernetes.io/node":""}`, "pool_id": "null", "public_ip": worker.PublicIP,
	})
	expectValues(t, w.State("data.kubepool_node_identity.master").Get, map[string]string{
		"state": "stopped", "role": "ControlPlane", "labels": `{"node-role.kubernetes.io/control-plane":""}`,
	})
	expectValues(t, w.State("data.kubepool_node_identity.kapsule").Get, map[string]string{
		"cluster_id": "fr-par/" + kapsule.ClusterID, "pool_name": "web", "node_id": "fr-par/" + node.ID, "cluster_name": "null", "labels": "null",
	})

	w.Config(identity("stopped", master.ProviderID(), "")+identity("metal", "scaleway://baremetal/nl-ams-1/"+worker.ID, "")+
		identity("gone", "scaleway://instance/fr-par-1/"+worker.ID, "")+identity("torn", worker.ProviderID(), `zone = "fr-par-1"`)).TryPlan().
		ExpectError("allow_stopped").ExpectError("Elastic Metal").ExpectError("No such server", "fr-par-1").ExpectError("zone is not the server's")
	w.ExpectNoWrites()
}

func TestTagFunctionsLifecycle(t *testing.T) {
	acctest.Needs(t, "1.8", "1.7")
	w := start(t)
	w.Config(acctest.Example(t, "functions/kops_tags/function.tf") + `
output "back" { value = provider::kubepool::parse_kops_tags(provider::kubepool::kops_tags("prod", "cp-1", "ControlPlane", "main")) }
output "old" { value = provider::kubepool::parse_kops_tags(toset(["kops.k8s.io/cluster=prod", "k8s.io/role=control-plane", "instance-groups=x", "kubepool-owner=1", null])) }
output "none" { value = provider::kubepool::parse_kops_tags(null) }
`).Apply()
	expectValues(t, w.Output, map[string]string{
		"cluster_tags": `["` + clusterTag + `prod.k8s.local"]`, "etcd_volume_tags.#": "4", "etcd_volume_tags.2": controlPlane,
		"back":              `{"cluster_name":"prod","etcd_cluster":"main","instance_group":"cp-1","legacy":false,"needs_update":false,"other_tags":[],"role":"ControlPlane"}`,
		"old":               `{"cluster_name":"prod","etcd_cluster":null,"instance_group":null,"legacy":true,"needs_update":false,"other_tags":["instance-groups=x"],"role":"ControlPlane"}`,
		"none.cluster_name": "null",
	})
	w.Config(`output "a" { value = provider::kubepool::kops_tags("", null, null) }
output "b" { value = provider::kubepool::kops_tags("prod", null, "Worker") }
output "c" { value = provider::kubepool::kops_tags("prod", null, null, "main", "events") }
`).TryPlan().ExpectError("cluster's name").ExpectError("ControlPlane").ExpectError("one etcd cluster")
}

package kopsgroup_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/instance"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

func (w workspace) file(name string) string {
	w.t.Helper()
	text, err := os.ReadFile(filepath.Join(w.Dir, name))
	w.Must(err)
	return string(text)
}

func TestImportUnderEitherScheme(t *testing.T) {
	t.Parallel()
	for scheme, tags := range map[string][]string{
		"current": {clusterTag, groupTag("nodes"), "team=a", "noprefix=kops.k8s.io/needs-update"},
		"legacy":  {"kops.k8s.io/cluster=prod", "instance-group=nodes", "team=a"},
	} {
		t.Run(scheme, func(t *testing.T) {
			w := start(t)
			spec := instance.ServerSpec{Name: "nodes-0", Tags: tags, LocalRoot: true, UserData: map[string]string{"cloud-init": "kops-script"}}
			first := w.add(spec)
			w.Must(w.Marketplace.Refresh("ubuntu_noble"))
			spec.Name = "nodes-1"
			w.add(spec)
			const team, script = `tags = ["team=a"]`, `user_data = "kops-script"`
			w.nodes(size(2), team, script).TryApply().ExpectError("terraform import")
			w.Run("import", nodes, "fr-par-1/prod/nodes").ExpectSuccess()
			w.ExpectEmptyPlan()
			w.ExpectNoWrites()
			equal(t, "the script is in state", strings.Contains(w.file("terraform.tfstate"), "kops-script"), false)
			w.nodes(size(2), team, `user_data = "other"`, cloudOnly).Plan().ExpectWarning("2 servers will be replaced")

			w.nodes(size(3), team, script).Apply().ExpectNoWarnings()
			members := w.expectSettled(3)
			equal(t, "the first server", members[0].ID, first.ID)
			equal(t, "its old tags", slices.ContainsFunc(tags, func(tag string) bool { return !slices.Contains(members[0].Tags, tag) }), false)
			equal(t, "stamped", len(w.Instance.Servers("kubepool-owner="+w.State(nodes).Get("owner_id"))), 3)
			equal(t, "the new server's root volume", members[2].RootVolumeType, "l_ssd")
			equal(t, "the new server's user data", members[2].UserData["cloud-init"], "kops-script")
			w.ExpectEmptyPlan()
			w.destroyAll()
		})
	}
}

func TestAStoppedImportedServerIsNotReplacedByOneWithNoUserData(t *testing.T) {
	w := start(t)
	server := w.add(instance.ServerSpec{
		Name: "nodes-0", Tags: []string{clusterTag, groupTag("nodes")}, UserData: map[string]string{"cloud-init": "kops-script"},
	})
	w.nodes(size(1)).Run("import", nodes, "fr-par-1/prod/nodes").ExpectSuccess()
	w.Must(w.Instance.SetState(server.ID, instance.Stopped))

	w.nodes(size(1), bigger, cloudOnly).TryApply().ExpectError("New servers would have no user data")
	w.ExpectNoWrites()

	w.nodes(size(1), bigger, cloudOnly, `user_data = "kops-script"`).Apply()
	equal(t, "the new server's user data", w.expectSettled(1)[0].UserData["cloud-init"], "kops-script")
}

func TestImportByIdentity(t *testing.T) {
	acctest.Needs(t, "1.12", "")
	w := start(t)
	maker := workspace{Workspace: w.Sibling(), t: t}
	config := group("workers", size(2), flexible, `user_data = "x"`, `labels = { a = "b" }`)
	maker.Config(config).Apply()
	w.ResetLog()
	w.Config(config + example(t, "resources/"+resourceType+"/import-by-identity.tf"))
	equal(t, "changes", w.Apply().Changes, map[string]string{resourceType + ".workers": "import"})
	w.ExpectNoWrites()
	equal(t, "owner_id", w.State(resourceType+".workers").Get("owner_id"), maker.State(resourceType+".workers").Get("owner_id"))
	w.destroyAll()
}

func TestQueryGeneratesConfigurationThatPlansClean(t *testing.T) {
	acctest.Needs(t, "1.14", "")
	w := start(t)
	network := w.VPC.AddNetwork("fr-par")
	secret := map[string]string{"cloud-init": "s3-secret"}
	plane := w.add(instance.ServerSpec{Name: "plane-0", Tags: []string{clusterTag, groupTag("plane"), controlPlaneTag}, UserData: secret})
	worker := instance.ServerSpec{Name: "nodes", Type: "PRO2-XS", PrivateNetworkID: network, UserData: secret, Tags: []string{clusterTag, groupTag("nodes"), "a", "noprefix=k=v"}}
	balancer, _ := w.balancer("", plane.PublicIP, w.add(worker).PublicIP, w.add(worker).PublicIP)
	w.Write("groups.tfquery.hcl", example(t, "list-resources/"+resourceType+"/list-resource.tfquery.hcl"))
	w.Run("query", "-generate-config-out=generated.tf").ExpectSuccess()
	equal(t, "changes", w.Apply().Changes, map[string]string{resourceType + ".all_0": "import", resourceType + ".all_1": "import"})
	w.ExpectEmptyPlan()
	w.ExpectNoWrites()
	generated := w.file("generated.tf")
	equal(t, "the secret was written down", strings.Contains(generated+w.file("terraform.tfstate"), "s3-secret"), false)
	equal(t, "labels", w.State(resourceType+".all_0").Get("labels.k"), "v")
	equal(t, "balancer", w.State(resourceType+".all_1").Get("load_balancer_id"), "fr-par-1/"+balancer.ID)

	w.Write("generated.tf", strings.ReplaceAll(generated, "PRO2-XS", "PRO2-S"))
	w.TryPlan().ExpectError("New servers would have no user data")
	w.Write("generated.tf", generated)
	w.destroyAll(balancer.ID, balancer.IPID)
	w.expectBackends(balancer)
}

func (w workspace) deleteServer(id string, arguments ...string) *acctest.Result {
	const address = "kubepool_kops_delete_server"
	w.Write("action.tf", strings.Replace(example(w.t, "actions/"+address+"/action.tf"), "config {", "config {\n"+strings.Join(arguments, "\n"), 1))
	return w.TryApply("-invoke=action."+address+".this", "-var=server_id="+id)
}

func TestDeleteServerDrainsAndKeepsTheFloor(t *testing.T) {
	acctest.Needs(t, "1.14", "")
	w := start(t)
	balancer, inBalancer := w.balancer("")
	w.nodes(bounds(1, 3), size(2), flexible, inBalancer).Apply()
	members := w.members()
	w.AllowNoOutage()
	w.deleteServer(members[0].ID).ExpectError("without Kubernetes")

	cluster, kubelets := w.kubernetes()
	node := kubelets.Sync()[0].Node
	cluster.AddPod(node, "web")
	result := w.deleteServer("fr-par-1/" + members[0].ID).ExpectSuccess()
	equal(t, "progress is reported", strings.Contains(result.Output, "Draining server"), true)
	equal(t, "the pod was evicted", happened(cluster, kubetest.Evicted, "web"), true)
	equal(t, "the Node was deleted", cluster.Node(node) == nil, true)
	equal(t, "servers, volumes and addresses", len(w.members())+len(w.Block.Volumes())+len(w.Instance.IPs()), 3)
	w.expectBackends(balancer, members[1].PublicIP)

	w.deleteServer(members[1].ID).ExpectError("its floor is 1")
	w.destroyAll(balancer.ID, balancer.IPID)
}

func TestDeleteServerRefusesForeignServersAndProtectsTheControlPlane(t *testing.T) {
	acctest.Needs(t, "1.14", "")
	w := start(t)
	w.AllowNoOutage()
	const undrained = "cloud_only = true"
	other := w.add(instance.ServerSpec{Name: "other", Tags: []string{clusterTag + "-2", groupTag("nodes")}})
	pool, err := w.Kapsule.AddPool(kapsule.PoolSpec{Name: "nodes", Size: 1, Tags: []string{clusterTag, groupTag("nodes")}})
	w.Must(err)
	kapsuleServer := filepath.Base(w.Kapsule.Nodes(pool.ID)[0].ProviderID)
	up := w.add(instance.ServerSpec{Name: "a", Tags: []string{clusterTag, groupTag("a"), controlPlaneTag}})
	down := w.add(instance.ServerSpec{Name: "b", Tags: []string{clusterTag, groupTag("b"), controlPlaneTag}, State: instance.Stopped})
	w.deleteServer(other.ID, undrained).ExpectError("does not belong")
	w.deleteServer(kapsuleServer, undrained).ExpectError("does not belong")
	w.ExpectNoWrites()
	w.deleteServer(up.ID, undrained).ExpectError("not healthy", "is stopped")
	w.expectOnlyAnnouncements()

	w.deleteServer(down.ID).ExpectSuccess()
	w.deleteServer(up.ID, undrained).ExpectError("allow_outage")
	w.deleteServer(up.ID, undrained, "allow_outage = true").ExpectSuccess()
	w.Must(w.Kapsule.DeletePool(pool.ID))
	w.destroyAll(other.ID, other.RootVolumeID)
}

// example gives one of the published examples, for this package's cluster.
func example(t *testing.T, name string) string {
	t.Helper()
	return strings.ReplaceAll(acctest.Example(t, name), "prod.k8s.local", "prod")
}

func TestAnImportedGroupDoesNotGrowWithNoUserData(t *testing.T) {
	w := start(t)
	w.add(instance.ServerSpec{Name: "nodes-0", UserData: map[string]string{"cloud-init": "kops-script"}})
	w.nodes(size(1)).Run("import", nodes, "fr-par-1/prod/nodes").ExpectSuccess()

	w.nodes(size(3)).TryApply().ExpectError("New servers would have no user data")
	w.ExpectNoWrites()
}

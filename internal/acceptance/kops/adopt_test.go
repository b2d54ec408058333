package kops_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/block"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/iam"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/instance"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/lb"
)

type kopsMade struct {
	balancer        lb.Balancer
	volumeID, keyID string
}

// addAsKops makes what kops does. Under the legacy tags, the volume is one of the Instance API.
func (w workspace) addAsKops(cluster, group string, legacy bool) kopsMade {
	name, tags := "etcd-1.etcd-main."+cluster, []string{clusterTag + cluster, controlPlane, "team=a"}
	var made kopsMade
	if legacy {
		tags = []string{"kops.k8s.io/cluster=" + cluster, "k8s.io/role=control-plane", "team=a"}
		made.volumeID = w.Instance.AddVolume(instance.Volume{Name: name, Size: 20 * gb, Tags: slices.Concat(tags, []string{"k8s.io/etcd=main", "instance-group=" + group})}).ID
	} else {
		made.volumeID = w.Block.AddVolume(block.Spec{Name: name, Tags: slices.Concat(tags, []string{etcdTag + "main", groupTag + group})}).ID
	}
	byHand := lb.Listener{BackendName: "ssh", FrontendName: "ssh", Port: 22}
	made.balancer = w.addBalancer(lb.Spec{Name: "api." + cluster, Tags: tags, Listeners: append(lb.KopsListeners("192.0.2.1"), byHand)})
	made.keyID = w.addKey(iam.SSHKey{Name: "kubernetes." + cluster + "-" + fingerprint, PublicKey: publicKey}).ID
	return made
}

func TestImportWhatKopsMade(t *testing.T) {
	t.Parallel()
	for name, legacy := range map[string]bool{"current_tags": false, "legacy_tags": true} {
		t.Run(name, func(t *testing.T) {
			w := start(t)
			made := w.addAsKops("prod", "cp-1", legacy)
			balancerID := "fr-par-1/" + made.balancer.ID
			if legacy {
				balancerID = "fr-par-1/prod"
			}
			var imports string
			for address, id := range map[string]string{api: balancerID, etcd: "fr-par-1/" + made.volumeID, admin: made.keyID} {
				imports += fmt.Sprintf("import {\nto = %s\nid = %q\n}\n", address, id)
			}
			const team = `tags = ["team=a"]`
			result := w.Config(imports + balancer(team) + volume(team) + key(set("public_key", publicKey+" me\n"))).Apply()
			equal(t, "changes", result.Changes, map[string]string{api: "import", etcd: "import", admin: "import"})
			w.ExpectEmptyPlan()
			w.ExpectNoWrites()

			w.Config(balancer("ports = [443]") + volume(unprotected) + key()).Apply()
			equal(t, "listeners", listeners(w.ours()), []string{
				"lb-frontend-https:443>lb-backend-https:443[192.0.2.1]",
				"ssh:22>ssh:22[]",
			})
			for _, tag := range []string{made.balancer.Tags[0], clusterTag + "prod", "kubepool-owner=" + w.State(api).Get("owner_id")} {
				equal(t, "the balancer has "+tag, slices.Contains(w.ours().Tags, tag), true)
			}
			w.Destroy().ExpectWarning(made.balancer.Address, "is kept")
			left := w.Inventory().Created().Where(func(item core.Item) bool { return item.ID != made.balancer.IPID })
			equal(t, "left besides kops's address", left, nil)
			equal(t, "addresses", len(w.LB.IPs()), 1)
		})
	}
}

func TestImportByIdentity(t *testing.T) {
	acctest.Needs(t, "1.12", "1.12")
	w := start(t)
	made := w.addAsKops("prod.k8s.local", "control-plane-1", false)
	before := w.Inventory().Created()
	for kind, id := range map[string]string{"api_load_balancer": "", "etcd_volume": made.volumeID, "ssh_key": made.keyID} {
		folder := "resources/kubepool_kops_" + kind
		w.Write(kind+".tf", acctest.Example(t, folder+"/resource.tf")+strings.ReplaceAll(acctest.Example(t, folder+"/import-by-identity.tf"), "33333333-3333-4333-8333-333333333333", id))
	}
	// The examples' tags differ from kops's, so a plain import shows as an update.
	equal(t, "changes", w.Plan().Changes, map[string]string{
		api: "update", admin: "import", `kubepool_kops_etcd_volume.first["main"]`: "update", `kubepool_kops_etcd_volume.first["events"]`: "create",
	})
	equal(t, "planned id", w.Planned(api).Get("id"), "fr-par-1/"+made.balancer.ID)
	w.expectOnly(before...)
}

func TestImportRefusesObjectsThatKopsDidNotMake(t *testing.T) {
	w := start(t)
	var imports string
	for address, id := range map[string]string{
		api:   w.addBalancer(lb.Spec{Name: "ingress", Tags: []string{clusterTag + "prod"}}).ID,
		etcd:  w.Block.AddVolume(block.Spec{Name: "data"}).ID,
		admin: "kubernetes.prod",
	} {
		imports += fmt.Sprintf("import {\nto = %s\nid = %q\n}\n", address, id)
	}
	w.Config(imports + all()).TryPlan().ExpectError("not the API load balancer").ExpectError("not an etcd volume").ExpectError("not an import ID")
	w.ExpectNoWrites()
}

func TestQueryGeneratesConfigurationThatPlansClean(t *testing.T) {
	acctest.Needs(t, "1.14", "")
	t.Parallel()
	const cluster = "prod.k8s.local"
	for name, fill := range map[string]func(workspace){
		"made_by_kops": func(w workspace) { w.addAsKops(cluster, "cp-1", true) },
		"made_by_us": func(w workspace) {
			named := set("cluster_name", cluster)
			w.Sibling().Config(balancer(named, "ports = [443, 22]", set("private_network_id", w.VPC.AddNetwork("fr-par"))) + volume(named) + key(named)).Apply()
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t)
			w.addLookAlikes()
			fill(w)
			w.ResetLog()
			want := map[string]string{}
			for _, kind := range []string{"kubepool_kops_api_load_balancer", "kubepool_kops_etcd_volume", "kubepool_kops_ssh_key"} {
				w.Write(kind+".tfquery.hcl", acctest.Example(t, "list-resources/"+kind+"/list-resource.tfquery.hcl"))
				want[kind+".prod_0"] = "import"
			}
			w.Run("query", "-generate-config-out=generated.tf").ExpectSuccess()
			equal(t, "changes", w.Apply().Changes, want)
			w.ExpectEmptyPlan()
			w.ExpectNoWrites()
		})
	}
}

package kapsule_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

// foreignArguments describe the pool that addForeign makes.
const foreignArguments = "autoscaling = true\nmin_size = 1\nmax_size = 6\nautohealing = true\ntags = [\"team=a\"]\nlabels = { tier = \"web\" }\n" +
	"taints = [{ key = \"k\", value = \"v\", effect = \"NoSchedule\" }]"

func (w workspace) addForeign(name string) kapsule.Pool {
	added, err := w.Kapsule.AddPool(kapsule.PoolSpec{
		Name: name, NodeType: "DEV1-M", Autoscaling: true, Autohealing: true, Size: 4, MinSize: 1, MaxSize: 6,
		Tags: []string{"team=a"}, Labels: map[string]string{"tier": "web"}, Taints: []kapsule.Taint{{Key: "k", Value: "v", Effect: "NoSchedule"}},
	})
	w.Must(err)
	return added
}

func TestImportWritesNothingAndStampsAtTheNextWrite(t *testing.T) {
	w := start(t)
	a, b := w.addForeign("web"), w.addForeign("bare")
	w.addForeign("batch")
	config := pool("bare", foreignArguments, `node_type = "dev1_m"`) + pool("batch", foreignArguments)
	w.Config(config + pool("web", foreignArguments))
	w.Run("import", web, "fr-par/"+a.ID).ExpectSuccess()
	w.Run("import", "kubepool_kapsule_pool.bare", b.ID).ExpectSuccess()
	w.Run("import", "kubepool_kapsule_pool.batch", clusterID+"/batch").ExpectSuccess()
	w.ExpectEmptyPlan()
	w.Config(config + pool("web", foreignArguments, "size = 2", `timeouts = { create = "5m" }`)).Apply().ExpectNoWarnings()
	w.ExpectNoWrites()

	w.Config(config + pool("web", strings.Replace(foreignArguments, "max_size = 6", "max_size = 7", 1))).Apply()
	stamped, _ := w.Kapsule.Pool(a.ID)
	equal(t, "the pool has the owner tag", slices.Contains(stamped.Tags, "kubepool-owner="+w.State(web).Get("owner_id")), true)
	equal(t, "the name label", stamped.Labels["kubepool-name"], "web")
	equal(t, "size", stamped.Size, 4)

	w.Config(strings.Replace(config, "autohealing", `user_data = { a = "b" }`+"\nautohealing", 1)).Plan().ExpectWarning("taken to be up to date")

	// A pool that was never stamped rolls and is destroyed like any other.
	w.Config(pool("batch", foreignArguments, large)).Apply()
	equal(t, "the rolled pool: node type", w.only().NodeType, "gp1_xs")
	equal(t, "the rolled pool: size", w.only().Size, 4)
	w.destroyAll()
}

func TestImportOfASuccessorByIdentity(t *testing.T) {
	acctest.Needs(t, "1.12", "1.12")
	w := start(t)
	w.Config(pool("batch")).Apply()
	w.Config(pool("batch", large, "size = 1")).Apply()
	other := w.Sibling()
	w.ResetLog()
	const batch = "kubepool_kapsule_pool.batch"
	other.Config(pool("batch", large, "size = 1")+acctest.Example(t, "resources/kubepool_kapsule_pool/import-by-identity.tf")).Apply().ExpectChange(batch, "import")
	w.ExpectNoWrites()
	equal(t, "token", other.State(batch).Get("owner_id"), w.State(batch).Get("owner_id"))
}

func TestBadImportIDs(t *testing.T) {
	w := start(t)
	w.web()
	for id, want := range map[string]string{"web": "<region>/<pool uuid>", clusterID: "there is no pool", clusterID + "/absent": `no pool named "absent"`} {
		w.Write("import.tf", fmt.Sprintf("import {\nto = %s\nid = %q\n}", web, id))
		w.TryPlan().ExpectError(want)
	}
}

func TestQueryGeneratesConfigurationThatPlansClean(t *testing.T) {
	acctest.Needs(t, "1.14", "")
	w := start(t)
	w.addForeign("web")
	_, err := w.Kapsule.AddPool(kapsule.PoolSpec{Name: "fixed", NodeType: "PRO2-XS", Size: 2, MaxSize: 2, KubeletArgs: map[string]string{"maxPods": "50"}})
	w.Must(err)
	w.Write("pools.tfquery.hcl", acctest.Example(t, "list-resources/kubepool_kapsule_pool/list-resource.tfquery.hcl"))
	w.Run("query", "-generate-config-out=generated.tf").ExpectSuccess()
	result := w.Apply()
	equal(t, "changes", result.Changes, map[string]string{"kubepool_kapsule_pool.all_0": "import", "kubepool_kapsule_pool.all_1": "import"})
	equal(t, "the version is pinned", strings.Contains(acctest.ReadFile(t, w.Dir, "generated.tf"), kapsule.ClusterVersion), false)
	w.ExpectEmptyPlan()
	w.ExpectNoWrites()
}

func TestAdoptingAnEmptyPoolBuysNoNode(t *testing.T) {
	const gpu = "node_type = \"L4-1-24G\"\nautoscaling = true\nmax_size = 3"
	for name, adopt := range map[string]func(workspace, string) string{
		"import": func(_ workspace, id string) string { return fmt.Sprintf("import {\nto = %s\nid = %q\n}\n", web, id) },
		"moved": func(w workspace, id string) string {
			acctest.Needs(w.t, "1.8", "1.10")
			w.OfficialState("scaleway_k8s_pool.web", fmt.Sprintf(`{"id": %q, "cluster_id": %q, "name": "web", "node_type": "l4_1_24g"}`, id, clusterID))
			return movedBlock
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t)
			theirs, err := w.Kapsule.AddPool(kapsule.PoolSpec{Name: "web", NodeType: "L4-1-24G", Autoscaling: true, MaxSize: 3})
			w.Must(err)
			block := adopt(w, "fr-par/"+theirs.ID)
			w.Config(block + pool("web", gpu)).TryApply().ExpectError("write min_size = 0")
			w.Config(block + pool("web", gpu, "min_size = 0")).Apply()
			w.ExpectNoWrites()
			w.expectSettled(0)
		})
	}
}

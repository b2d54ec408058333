package whole_test

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/exoscale"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/replay"
)

// recorded returns the distinct values that the pattern's group matches in the recordings whose path starts with prefix.
func recorded(t *testing.T, prefix, pattern string) []string {
	t.Helper()
	root, expression, found := replay.Dir(t), regexp.MustCompile(pattern), map[string]bool{}
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasPrefix(path, prefix) || filepath.Ext(path) != ".jsonl" {
			return err
		}
		for _, match := range expression.FindAllStringSubmatch(acctest.ReadFile(t, root, path), -1) {
			found[match[1]] = true
		}
		return nil
	})
	if err != nil || len(found) == 0 {
		t.Fatalf("the recordings %s* have nothing like %s: %v", prefix, pattern, err)
	}
	return slices.Sorted(maps.Keys(found))
}

func TestValidatorsAcceptEveryValueThatACloudHasSent(t *testing.T) {
	t.Parallel()
	const (
		pool     = "resource \"kubepool_kapsule_pool\" %q {\ncluster_id = \"" + kapsule.ClusterID + "\"\nname = \"p\"\n"
		typed    = pool + "node_type = \"DEV1-M\"\n"
		group    = "resource \"kubepool_kops_instance_group\" %q {\ncluster_name = \"prod\"\nname = \"p\"\n"
		balancer = "resource \"kubepool_kops_api_load_balancer\" %q {\ncluster_name = \"prod\"\n"
		nodepool = "resource \"kubepool_exoscale_sks_nodepool\" %q {\ncluster_id = \"" + exoscale.ClusterID + "\"\nname = \"p\"\n"
	)
	zones := recorded(t, "scaleway", `"zone": ?"([^"]+)"`)
	for _, zone := range scw.AllZones {
		zones = append(zones, zone.String())
	}
	nodeTypes := slices.Concat(
		recorded(t, "scaleway/catalog/server-types", `"([^"]+)": ?\{"alt_names"`),
		recorded(t, "scaleway", `"(?:node_type|commercial_type|offer_id)": ?"([^"]+)"`))
	var exoscaleTypes []string
	for _, family := range recorded(t, "exoscale/catalogue", `"family": ?"([a-z0-9]+)"`) {
		exoscaleTypes = append(exoscaleTypes, family+".large")
	}
	exoscaleTypes = append(exoscaleTypes, recorded(t, "exoscale/catalogue", `"size": ?"([^"]+)"`)...)

	var config strings.Builder
	for block, values := range map[string][]string{
		typed + "zone = %q":                               zones,
		typed + "region = %q":                             recorded(t, "scaleway", `"region": ?"([^"]+)"`),
		pool + "node_type = %q":                           nodeTypes,
		typed + "version = %q":                            recorded(t, "scaleway", `"(?:name|version)": ?"(1\.\d+[^"]*)"`),
		typed + "root_volume_type = %q":                   recorded(t, "scaleway/pool", `"root_volume_type": ?"([^"]+)"`),
		typed + "container_runtime = %q":                  recorded(t, "scaleway/pool", `"container_runtime": ?"(c[^"]+)"`),
		group + "node_type = \"DEV1-M\"\nimage = %q":      append(recorded(t, "scaleway", `image_label=([a-z_0-9]+)`), "ubuntu_resolute"),
		balancer + "type = %q":                            recorded(t, "scaleway/lb", `"type": ?"([lL][bB]-[^"]+)"`),
		balancer + "zone = %q":                            zones,
		nodepool + "instance_type = %q":                   exoscaleTypes,
		nodepool + "instance_type = \"small\"\nzone = %q": recorded(t, "exoscale/catalogue", `"name": ?"([a-z]{2}-[a-z]+-\d+)"`),
		"data \"kubepool_node_types\" %q {\narch = %q":    recorded(t, "scaleway", `"arch": ?"([^"]+)"`),
	} {
		for _, value := range values {
			fmt.Fprintf(&config, block+"\n}\n", fmt.Sprint("at", config.Len()), value)
		}
	}
	acctest.New(t).Config(config.String()).Run("validate", "-json").ExpectSuccess()
}

func TestEveryRecordedStatusIsReadWithoutDrift(t *testing.T) {
	t.Parallel()
	w := acctest.New(t)
	statuses := recorded(t, "scaleway/pool", `"status": ?"([a-z_]+)"`)
	// A pool that is being deleted is made again, which has a test of its own.
	statuses = slices.DeleteFunc(statuses, func(status string) bool { return status == "deleting" })
	w.Config(`resource "kubepool_kapsule_pool" "p" {
  for_each   = toset(["%s"])
  cluster_id = %q
  name       = each.key
  node_type  = "DEV1-M"
}`, strings.Join(statuses, `", "`), kapsule.ClusterID).Apply()
	for _, status := range statuses {
		w.Must(w.Kapsule.SetPoolStatus(status, status, ""))
	}
	w.ExpectEmptyPlan()
	w.ApplyPlan()
	for _, status := range statuses {
		acctest.Equal(t, "status", w.State(fmt.Sprintf("kubepool_kapsule_pool.p[%q]", status)).Get("status"), status)
	}
}

package whole_test

import (
	"archive/zip"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/exoscale"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

const (
	scalewaySecret = "c0ffee77-aaaa-4bbb-8ccc-dddddddddddd"
	exoscaleSecret = "exosecretq7exosecretq7exosecretq7exosecret1"
	kubeToken      = "kubetokenq7kubetokenq7"
	userData       = "userdataq7-userdataq7-userdataq7"
	writeOnly      = "writeonlyq7-writeonlyq7-writeonlyq7"
)

const everything = kopsParts + `
variable "user_data" { sensitive = true }
variable "revision" { default = 1 }

resource "kubepool_kapsule_pool" "p" {
  cluster_id = "` + kapsule.ClusterID + `"
  name       = "p"
  node_type  = "DEV1-M"
  user_data  = { cloud-init = "${var.user_data}${var.revision}" }
}
resource "kubepool_kops_instance_group" "plain" {
  cluster_name = "prod"
  name         = "plain"
  node_type    = "DEV1-M"
  image        = "ubuntu_noble"
  user_data    = "${var.user_data}${var.revision}"
  rollout      = { cloud_only = true }
}

variable "write_only" {
  sensitive = true
  ephemeral = true
}
resource "kubepool_kops_instance_group" "write_only" {
  cluster_name         = "prod"
  name                 = "write-only"
  node_type            = "DEV1-M"
  image                = "ubuntu_noble"
  user_data_wo         = var.write_only
  user_data_wo_version = var.revision
  rollout              = { cloud_only = true }
}
resource "kubepool_exoscale_instance_pool" "p" {
  zone          = "ch-gva-2"
  name          = "p"
  instance_type = "small"
  disk_size     = 20
  template_id   = "` + exoscale.UbuntuTemplateID + `"
  user_data     = "${var.user_data}${var.revision}"
  rollout       = { cloud_only = true }
}
resource "kubepool_exoscale_sks_nodepool" "p" {
  zone          = "ch-gva-2"
  cluster_id    = "` + exoscale.ClusterID + `"
  name          = "np"
  instance_type = "small"
  rollout       = { ready_timeout = "1s", triggers = { r = var.revision == "3" } }
}
`

// readers are read once all else exists, so that they have something to find.
const readers = `
data "kubepool_node_types" "p" {}
data "kubepool_kapsule_pools" "p" { cluster_id = kubepool_kapsule_pool.p.cluster_id }
data "kubepool_kapsule_nodes" "p" { pool_id = kubepool_kapsule_pool.p.id }
data "kubepool_scale_up_plan" "p" {
  cluster_id = kubepool_kapsule_pool.p.cluster_id
  node_types = ["DEV1-M"]
  workloads  = [{ requests = { cpu = 1 } }]
}
data "kubepool_node_identity" "p" { provider_id = kubepool_kops_instance_group.plain.servers[0].provider_id }
data "kubepool_kops_cluster" "p" { cluster_name = "prod" }
data "kubepool_exoscale_pools" "p" { zone = "ch-gva-2" }
data "kubepool_exoscale_instance_types" "p" { zone = "ch-gva-2" }
data "kubepool_exoscale_quota" "p" {}
`

func withSecrets(t *testing.T) *acctest.Workspace {
	t.Parallel()
	acctest.Needs(t, "1.11", "1.11")
	w := acctest.New(t)
	for name, value := range map[string]string{
		"SCW_SECRET_KEY": scalewaySecret, "EXOSCALE_API_KEY": "EXO0123456789abcdef01234567", "EXOSCALE_API_SECRET": exoscaleSecret, "TF_VAR_user_data": userData, "TF_VAR_write_only": writeOnly,
	} {
		w.Setenv(name, value)
	}
	return w.Config(everything)
}

// expectAbsent looks for the start of each secret, as it is and in base64.
func expectAbsent(t *testing.T, where, text string, secrets ...string) {
	t.Helper()
	for _, secret := range secrets {
		for _, form := range []string{secret[:8], base64.StdEncoding.EncodeToString([]byte(secret[:9]))} {
			if at := strings.Index(text, form); at >= 0 {
				t.Errorf("%s holds %q: ...%s...", where, form, text[max(at-200, 0):min(at+100, len(text))])
			}
		}
	}
}

// quoteSecrets has each cloud refuse the requests that the fault matches, and quote the key that it was sent.
func quoteSecrets(w *acctest.Workspace, fault core.Fault) {
	for _, cloud := range []struct{ path, secret string }{{"/v2/*", exoscaleSecret}, {"*", scalewaySecret}} {
		fault.Path, fault.Status, fault.Body = cloud.path, http.StatusBadRequest, new(fmt.Sprintf(`{"message":"bad key %s"}`, cloud.secret))
		w.AddFault(fault)
	}
}

func TestNoSecretIsPrintedOrStored(t *testing.T) {
	w := withSecrets(t).Separate()
	log := filepath.Join(w.Dir, "trace.log")
	w.Setenv("TF_LOG", "TRACE")
	w.Setenv("TF_LOG_PATH", log)
	w.Setenv("SCW_DEBUG", "true")
	// The simulator refuses this token, as a real API server might.
	w.Provider("kubernetes = { host = %q, token = %q }", w.URL, kubeToken)

	printed := w.Plan().Output
	plan, err := zip.OpenReader(filepath.Join(w.Dir, acctest.PlanFile))
	w.Must(err)
	for _, member := range plan.File {
		file, err := member.Open()
		w.Must(err)
		content, err := io.ReadAll(file)
		w.Must(err)
		expectAbsent(t, "the plan's "+member.Name, string(content), writeOnly, scalewaySecret, exoscaleSecret)
	}
	w.Must(plan.Close())
	printed += w.ApplyPlan().Output
	w.Write("readers.tf", readers)
	printed += w.Apply("-var=revision=2").Output
	expectAbsent(t, "state", acctest.ReadFile(t, w.Dir, "terraform.tfstate"), writeOnly, scalewaySecret, exoscaleSecret, kubeToken)

	reboot := func() *acctest.Result {
		w.Write("action.tf", acctest.Example(t, "actions/kubepool_kapsule_reboot_node/action.tf"))
		w.Setenv("TF_VAR_node_id", w.Kapsule.Nodes("")[0].ID)
		return w.TryApply("-var=revision=2", "-invoke=action.kubepool_kapsule_reboot_node.this")
	}
	hasActions := acctest.AtLeast(t, "1.14", "")
	if hasActions {
		printed += reboot().ExpectSuccess().Output
	}

	quoteSecrets(w, core.Fault{WritesOnly: true})
	printed += w.TryApply("-var=revision=3").ExpectError("bad key").Output
	if hasActions {
		printed += reboot().ExpectError("bad key").Output
	}
	w.ClearFaults()
	quoteSecrets(w, core.Fault{})
	printed += w.TryPlan("-var=revision=2").ExpectError("bad key").Output
	w.ClearFaults()

	w.Setenv("SCW_SECRET_KEY", scalewaySecret[:20])
	w.Setenv("EXOSCALE_API_KEY", exoscaleSecret+"\n x")
	printed += w.TryPlan().ExpectError("secret_key").Output

	trace := acctest.ReadFile(t, log)
	for _, proof := range []string{"API call", "/k8s/v1/", "user_data/cloud-init", "/v2/instance-pool", "/block/", "/ssh-keys", "/ipam/", "/v2/quota"} {
		acctest.Equal(t, "the log mentions "+proof, strings.Contains(trace, proof), true)
	}
	acctest.Equal(t, "the log mentions the reboot", strings.Contains(trace, "/reboot"), hasActions)
	all := []string{scalewaySecret, exoscaleSecret, kubeToken, userData, writeOnly}
	expectAbsent(t, "the output", printed, all...)
	expectAbsent(t, "the log", trace, all...)
	acctest.Equal(t, "the log holds a signature", strings.Contains(trace, "EXO2-HMAC"), false)
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	w := withSecrets(t)
	var reached atomic.Int64
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Add(1) }))
	t.Cleanup(elsewhere.Close)
	w.AddFault(core.Fault{Status: http.StatusTemporaryRedirect, Header: map[string]string{"Location": elsewhere.URL}, Body: new("")})
	result := w.TryApply().ExpectError("HTTP 307")
	acctest.Equal(t, "both clouds were asked", len(w.Log().Matching("", "/v2/*")) > 0 && len(w.Log().Matching("", "/instance/*")) > 0, true)
	acctest.Equal(t, "requests to the other server; "+result.String(), reached.Load(), 0)
}

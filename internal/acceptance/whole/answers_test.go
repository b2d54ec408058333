package whole_test

import (
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

const kopsParts = `
resource "kubepool_kops_api_load_balancer" "p" { cluster_name = "prod" }
resource "kubepool_kops_ssh_key" "p" {
  cluster_name = "prod"
  public_key   = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f"
}
resource "kubepool_kops_etcd_volume" "p" {
  cluster_name        = "prod"
  instance_group      = "control-plane"
  etcd_cluster        = "main"
  member              = "a"
  size_in_gb          = 20
  deletion_protection = false
}
`

// Whatever the cloud answers, every resource fails with an error of its own, and none leaves state.
func TestBadAnswersLoseNothing(t *testing.T) {
	t.Parallel()
	w := acctest.New(t)
	config := kopsParts
	for _, kind := range poolkind.All {
		config += kind.Write(poolkind.Config{Name: strings.ReplaceAll(kind.Name, "_", "-")})
	}
	w.Config(config).Apply()
	resources := len(w.Instances())

	for name, fault := range map[string]core.Fault{
		"an HTML error":    {Status: 502, ContentType: "text/html", Body: new("<html>Bad gateway</html>")},
		"a gateway's 404":  {Status: 404, Body: new(`{"message":"Not Found"}`)},
		"an empty body":    {Body: new("")},
		"a cut body":       {Body: new(`{"servers":[{"id":`)},
		"an empty object":  {Body: new("{}")},
		"null objects":     {Body: new(`{"server":null,"servers":null,"pools":null,"lbs":null,"volumes":null,"ip":null,"instance-pools":null}`)},
		"nulls in lists":   {Body: new(`{"servers":[null],"pools":[null],"lbs":[null],"volumes":[null],"ssh_keys":[null],"instance-pools":[null]}`)},
		"items with no ID": {Body: new(`{"total_count":1,"servers":[{}],"pools":[{}],"lbs":[{}],"volumes":[{}],"ssh_keys":[{}],"instance-pools":[{}]}`)},
	} {
		w.AddFault(fault)
		for _, flags := range [][]string{{"-refresh-only"}, {"-destroy", "-refresh=false"}} {
			result := w.TryApply(flags...)
			failed := map[string]bool{}
			for _, d := range result.Diagnostics {
				if d.Severity == "error" {
					failed[d.Address] = true
				}
			}
			if result.ProviderBug() || len(w.Instances()) != resources {
				t.Fatalf("%s: %d of %d resources are left in state; %s", name, len(w.Instances()), resources, result)
			}
			if flags[0] == "-refresh-only" && len(failed) != resources {
				t.Errorf("%s: %d of %d resources failed; %s", name, len(failed), resources, result)
			}
		}
		w.ClearFaults()
	}
	w.ExpectEmptyPlan()
	w.Destroy()
	w.ExpectEmptyCloud()
}

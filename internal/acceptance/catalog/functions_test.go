package catalog_test

import (
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

func TestFunctionsNeedNoCloud(t *testing.T) {
	t.Parallel()
	acctest.Needs(t, "1.8", "1.7")
	w := acctest.New(t)
	w.Setenv("SCW_SECRET_KEY", "")
	w.Config(`
output "prices" {
  value = [
    provider::kubepool::node_price(0.0561, "730h"),
    provider::kubepool::node_price(0.0561, "1h0m1s"),
    provider::kubepool::node_price(0.0561, "0s"),
    provider::kubepool::node_price("0.1", "2026-01-01T00:00:00Z", "2026-01-01T04:30:00+02:00"),
  ]
}
output "exact" { value = provider::kubepool::node_price(0.1, "3h") == 0.3 }
output "metal" { value = provider::kubepool::parse_provider_id("scaleway://baremetal/nl-ams-2/` + kapsule.ClusterID + `") }
output "short" { value = provider::kubepool::parse_provider_id("exoscale://` + kapsule.ClusterID + `") }
`).Apply()
	acctest.Equal(t, "prices", w.Output("prices"), "[40.953,0.1122,0,0.3]")
	acctest.Equal(t, "exact", w.Output("exact"), "true")
	acctest.Equal(t, "metal", w.Output("metal"), `{"cloud":"scaleway","id":"`+kapsule.ClusterID+`","product":"baremetal","region":"nl-ams","zone":"nl-ams-2"}`)
	acctest.Equal(t, "short", w.Output("short"), `{"cloud":"exoscale","id":"`+kapsule.ClusterID+`","product":null,"region":null,"zone":null}`)
	acctest.Equal(t, "requests", len(w.Log()), 0)

	w.Config(`
output "a" { value = provider::kubepool::node_price(-1, "1h") }
output "b" { value = provider::kubepool::node_price(1, "-1h") }
output "c" { value = provider::kubepool::node_price(1, "1h", "2026-01-01T00:00:00Z") }
output "d" { value = provider::kubepool::node_price(1, "2026-01-02T00:00:00Z", "2026-01-01T00:00:00Z") }
output "e" { value = provider::kubepool::node_price(1, "0001-01-01T00:00:00Z", "2026-01-01T00:00:00Z") }
output "f" { value = provider::kubepool::node_price(1, "2026-01-01T00:00:00Z", "x", "y") }
output "null" { value = provider::kubepool::node_price(null, "1h") }
output "g" { value = provider::kubepool::parse_provider_id("aws:///eu-west-1a/i-1") }
`).TryPlan().ExpectError("a price of 0 or more").ExpectError("must not be null").ExpectError("not a duration of 0 or more").ExpectError("not an RFC 3339 time").
		ExpectError("the end is before the start").ExpectError("292 years").ExpectError("give one end").ExpectError("not a provider ID", "exoscale://<uuid>")
}

package kops_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

func TestAVolumeGrownByHandOnlyWarns(t *testing.T) {
	w := start(t)
	w.Config(volume("size_in_gb = 20", unprotected)).Apply()
	w.byHand("PATCH", "/block/v1/zones/fr-par-1/volumes/"+w.uuid(etcd), fmt.Sprintf(`{"size":%d}`, 40*gb))
	w.Config(volume("size_in_gb = 20", unprotected, `tags = ["a"]`)).Apply().ExpectWarning("grown outside", "40 GB")
	equal(t, "size", w.ourVolume().Size/gb, 40)
	w.ExpectEmptyPlan().ExpectWarning("grown outside")
	w.destroyAll()
}

func TestARetiredBalancerTypeOnlyWarns(t *testing.T) {
	w := start(t)
	w.Config(balancer(`type = "LB-S"`) + key()).Apply()
	w.byHand("POST", "/lb/v1/zones/fr-par-1/lbs/"+w.uuid(api)+"/migrate", `{"type":"LB-GP-M"}`)
	w.Advance(time.Hour)
	w.AddFault(core.Fault{Path: "*/lb-types", Body: new(`{"lb_types":[{"name":"lb-gp-m"}],"total_count":1}`)})
	w.ResetLog()
	w.TryApply().ExpectWarning("Unknown load balancer type").ExpectError("Unknown load balancer type")
	w.ExpectNoWrites()

	w.Must(w.LB.DeleteBalancer(w.uuid(api), true))
	w.Plan().ExpectWarning("Unknown load balancer type")
	w.destroyAll()
}

func TestADeniedRefreshFailsAndKeepsTheState(t *testing.T) {
	w := start(t)
	w.Config(all() + group("nodes")).Apply()
	before := w.Inventory()
	fault := w.AddFault(core.Fault{Status: http.StatusForbidden})
	result := w.TryPlan()
	for _, noun := range []string{"API load balancer", "etcd volume", "SSH key", "instance group"} {
		result.ExpectError("Cannot read the "+noun, "terraform destroy -refresh=false")
	}
	w.TryDestroy().ExpectError("insufficient permissions")
	equal(t, "resources in state", len(w.Instances()), 4)
	equal(t, "inventory", w.Inventory(), before)
	fault.Remove()
	w.destroyAll()
}

func TestBackendsDeletedByHandComeBackWithTheirServers(t *testing.T) {
	w := start(t)
	w.Config(balancer() + group("control-plane", `role = "ControlPlane"`, "load_balancer_id = "+api+".id")).Apply()
	want := listeners(w.ours())
	deleteListener := func(i int) {
		w.byHand("DELETE", "/lb/v1/zones/fr-par-1/frontends/"+w.ours().Frontends[i].ID, "")
		w.Advance(time.Hour)
		w.byHand("DELETE", "/lb/v1/zones/fr-par-1/backends/"+w.ours().Backends[i].ID, "")
		w.Advance(time.Hour)
	}

	deleteListener(0)
	w.Apply().ExpectNoWarnings()
	equal(t, "listeners, with the servers of the backend that was left", listeners(w.ours()), want)

	deleteListener(1)
	deleteListener(0)
	w.Apply().ExpectWarning("has lost its backends", "apply a second time")
	equal(t, "listeners", listeners(w.ours()), want)
}

package kopsgroup_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/instance"
)

func TestAWithdrawnTypeFailsOnlyThePlanThatAsksForIt(t *testing.T) {
	w := start(t)
	const noSurge = "rollout = { cloud_only = true, max_surge = 0, max_unavailable = 1 }"
	w.nodes(noSurge).Apply()
	w.Must(w.Catalog.Withdraw("fr-par-1", "DEV1-L"))
	w.Must(w.Catalog.Withdraw("fr-par-1", "DEV1-M"))
	w.ResetLog()
	w.nodes(noSurge, bigger).TryPlan().ExpectError("not sold", "terraform destroy -refresh=false")
	w.nodes(noSurge).ExpectEmptyPlan()
	w.ExpectNoWrites()
	w.destroyAll()
}

func TestAServerThatDriftedOnlyWarns(t *testing.T) {
	w := start(t)
	w.nodes(bounds(1, 3)).Apply()
	w.add(instance.ServerSpec{Name: "nodes-by-hand", Type: "DEV1-L"})
	w.ResetLog()
	w.AllowNoOutage()
	w.TryApply().ExpectWarning("without Kubernetes").ExpectError("without Kubernetes")
	w.ExpectNoWrites()
	w.destroyAll()
}

func TestADestroyWithNoRefreshNeedsNoAccessToOtherProducts(t *testing.T) {
	w := start(t)
	network := w.VPC.AddNetwork("fr-par")
	w.nodes(`private_network_id = "` + network + `"`).Apply()
	w.add(instance.ServerSpec{Name: "nodes-by-hand", Image: "ubuntu_jammy"})
	for _, product := range []string{"/lb/*", "/ipam/*", "/marketplace/*"} {
		w.AddFault(core.Fault{Path: product, Status: http.StatusForbidden})
	}
	w.Apply("-destroy", "-refresh=false")
	w.destroyAll(network)
}

func TestMasterMeansControlPlane(t *testing.T) {
	w := start(t)
	cluster := `cluster_name = "` + strings.Repeat("long.", 14) + `example.com"`
	w.nodes(`role = "Master"`, cluster).Apply()
	equal(t, "control-plane servers", len(w.Instance.Servers(controlPlaneTag)), 1)
	w.nodes(`role = "ControlPlane"`, cluster).ExpectEmptyPlan()
	w.destroyAll()
}

func TestAConflictInAGroupNamedQuotaGetsNoQuotaHint(t *testing.T) {
	w := start(t)
	w.Config(group("quota", cloudOnly)).Apply()
	w.AddFault(core.Fault{Method: "POST", Path: "*/servers", Status: http.StatusConflict})
	result := w.Config(group("quota", cloudOnly, bigger)).TryApply().ExpectError("HTTP 409")
	equal(t, "the hint is given", result.Has("error", "Raise that quota"), false)
	w.destroyAll()
}

package kops_test

import (
	"net/http"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/lb"
)

var kopsListeners = []string{
	"lb-frontend-https:443>lb-backend-https:443[]",
	"lb-frontend-kops-controller:3988>lb-backend-kops-controller:3988[]",
}

func TestTheBalancerMatchesKopsAndChangesInPlace(t *testing.T) {
	w := start(t)
	w.Config(balancer(`tags = ["team=a"]`)).Apply().ExpectNoWarnings()
	made := w.ours()
	equal(t, "balancer: name", made.Name, "api.prod")
	equal(t, "balancer: type", made.Type, "lb-s")
	equal(t, "balancer: status", made.Status, "ready")
	equal(t, "balancer: description", made.Description, "Load-balancer for kops cluster prod")
	equal(t, "tags", withoutOwner(made.Tags), []string{clusterTag + "prod", controlPlane, "team=a"})
	equal(t, "listeners", listeners(made), kopsListeners)
	equal(t, "ip_address", w.State(api).Get("ip_address"), made.Address)
	equal(t, "backend_ids", w.State(api).Get("backend_ids.443"), "fr-par-1/"+made.Backends[0].ID)
	for _, backend := range made.Backends {
		equal(t, "health check: check port", backend.CheckPort, backend.Port)
		equal(t, "health check: check delay", backend.CheckDelay, 1000)
		equal(t, "health check: check timeout", backend.CheckTimeout, 3000)
		w.Must(w.LB.SetAddresses(backend.ID, "192.0.2.1"))
	}

	network := w.VPC.AddNetwork("fr-par")
	w.Config(balancer(`tags = ["team=b"]`, `type = "lb_gp_m"`, "ports = [443, 8443]", set("private_network_id", network)))
	w.Plan().ExpectChange(api, "update")
	equal(t, "planned ip_address", w.Planned(api).Get("ip_address"), made.Address)
	w.ApplyPlan()
	now := w.ours()
	equal(t, "changed: ID", now.ID, made.ID)
	equal(t, "changed: type", now.Type, "lb-gp-m")
	equal(t, "changed: description", now.Description, made.Description)
	equal(t, "changed: private network IDs", now.PrivateNetworkIDs, []string{network})
	equal(t, "tags", withoutOwner(now.Tags), []string{clusterTag + "prod", controlPlane, "team=b"})
	equal(t, "listeners", listeners(now), []string{
		"lb-frontend-8443:8443>lb-backend-8443:8443[192.0.2.1]",
		"lb-frontend-https:443>lb-backend-https:443[192.0.2.1]",
	})

	w.ResetLog()
	w.Config(balancer(`tags = ["team=b"]`, `type = "LB-GP-M"`, "ports = [8443, 443]", set("private_network_id", "fr-par/"+network))).ExpectEmptyPlan()
	w.Config(balancer("ports = [443, 8443]")).Apply().ExpectWarning("leaves its private network")
	equal(t, "after leaving: type", w.ours().Type, "lb-gp-m")
	equal(t, "after leaving: private network IDs", w.ours().PrivateNetworkIDs, nil)
	equal(t, "after leaving: tags", withoutOwner(w.ours().Tags), []string{clusterTag + "prod", controlPlane})
	w.destroyAll()
}

func TestABalancerDeletedByHandIsMadeAgain(t *testing.T) {
	w := start(t)
	w.Config(balancer()).Apply()
	made := w.ours()

	w.Must(w.LB.DeleteBalancer(made.ID, false))
	w.Apply().ExpectChange(api, "update").ExpectWarning("is missing", made.Address)
	equal(t, "address", w.ours().Address, made.Address)
	equal(t, "listeners", listeners(w.ours()), kopsListeners)

	w.Must(w.LB.DeleteBalancer(w.ours().ID, true))
	w.Apply().ExpectChange(api, "create")

	w.Must(w.LB.DeleteBalancer(w.ours().ID, false))
	w.TryApply("-destroy", "-refresh=false").ExpectSuccess()
	w.ExpectEmptyCloud()
}

func TestADestroyKilledAfterTheBalancerStillReleasesItsAddress(t *testing.T) {
	w := start(t)
	w.Config(balancer()).Apply()
	w.Separate()
	w.once(func(call core.Call) bool { return call.Matches("GET", "*/lbs/*") && call.Status == http.StatusNotFound }, w.KillProvider)
	equal(t, "the killed destroy failed", w.TryDestroy().Failed, true)
	equal(t, "balancers left", len(w.LB.Balancers()), 0)
	equal(t, "addresses left", len(w.LB.IPs()), 1)
	w.destroyAll()
}

func TestReservedAddressIsNeverReleased(t *testing.T) {
	w := start(t)
	reserved := w.LB.AddIP(lb.IP{Tags: []string{clusterTag + "prod"}})
	before := w.Inventory().Created()
	w.Config(balancer(set("ip_id", reserved.ID))).Apply()
	equal(t, "address", w.ours().Address, reserved.Address)

	other := w.Sibling().Config(balancer(set("ip_id", reserved.ID), `cluster_name = "other"`))
	other.TryApply().ExpectErrorAt("ip_id", "in use", "api.prod")
	w.Config(balancer()).ExpectEmptyPlan()
	w.destroyAll(before...).ExpectNoWarnings()
}

func TestAllocatedAddressCanBeHandedOver(t *testing.T) {
	w := start(t)
	w.Config(balancer()).Apply()
	made := w.ours()
	w.Config(balancer(set("ip_id", made.IPID))).Apply().ExpectChange(api, "update")
	w.Destroy()
	left := w.Inventory().Created()
	if len(left) != 1 || left[0].ID != made.IPID || len(left[0].Tags) > 0 {
		t.Errorf("want only the address, without our tags; the cloud holds %v", left)
	}
}

func TestIncompleteBalancerIsKeptByUntaint(t *testing.T) {
	w := start(t)
	fault := w.AddFault(core.Fault{Method: "POST", Path: "*/frontends", Status: http.StatusForbidden})
	w.Config(balancer()).TryApply().ExpectError("did not finish", "terraform untaint")
	fault.Remove()
	made := w.ours()
	equal(t, "ports", w.State(api).Get("ports"), "null")
	equal(t, "unfinished work", w.State(api).Int("unfinished_work.#"), 2)

	w.Run("untaint", api).ExpectSuccess()
	w.Apply().ExpectChange(api, "update")
	equal(t, "the balancer", w.ours().ID, made.ID)
	equal(t, "its listeners", listeners(w.ours()), kopsListeners)
	equal(t, "its tags", withoutOwner(w.ours().Tags), []string{clusterTag + "prod", controlPlane})
	w.destroyAll()
}

func TestCreateBeforeDestroyAdoptsAnUnfinishedBalancer(t *testing.T) {
	w := start(t)
	fault := w.AddFault(core.Fault{Method: "POST", Path: "*/frontends", Status: http.StatusForbidden})
	w.Config(balancer("lifecycle { create_before_destroy = true }")).TryApply().ExpectError("did not finish")
	fault.Remove()
	w.Apply().ExpectChange(api, "replace")
	equal(t, "balancers", len(w.LB.Balancers()), 1)
	equal(t, "addresses", len(w.LB.IPs()), 1)
	equal(t, "listeners", listeners(w.ours()), kopsListeners)

	w.TryApply("-replace="+api).ExpectError("name is taken", "create_before_destroy")
	equal(t, "listeners", listeners(w.ours()), kopsListeners)
	w.destroyAll()
}

func TestLockedBalancerIsAClearError(t *testing.T) {
	w := start(t)
	w.Config(balancer()).Apply()
	w.Must(w.LB.SetStatus(w.ours().ID, lb.Locked))
	w.TryDestroy().ExpectError("api.prod", "locked")
	w.Must(w.LB.SetStatus(w.ours().ID, lb.Error))
	w.destroyAll()
}

package kops_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/block"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

const (
	nodes    = "kubepool_kops_instance_group.nodes"
	flexible = `public_ip = "flexible"`
)

// byHand calls the API as someone at the console would.
func (w workspace) byHand(method, path, body string) {
	w.t.Helper()
	request, err := http.NewRequestWithContext(w.t.Context(), method, w.URL+path, strings.NewReader(body))
	w.Must(err)
	request.Header.Set("X-Auth-Token", sim.SecretKey)
	request.Header.Set("Content-Type", "application/json")
	answer, err := http.DefaultClient.Do(request)
	w.Must(err)
	w.Must(answer.Body.Close())
	if answer.StatusCode >= http.StatusMultipleChoices {
		w.t.Fatalf("%s %s: %s", method, path, answer.Status)
	}
}

// hide answers every call about one object with the 404 of a deleted one, while the lists still show it.
func (w workspace) hide(id, kind string) core.FaultHandle {
	body := fmt.Sprintf(`{"type":"not_found","message":"resource is not found","resource":%q,"resource_id":%q}`, kind, id)
	return w.AddFault(core.Fault{Path: "*/" + id, Status: http.StatusNotFound, Body: &body})
}

func (w workspace) expectInCloud(id string) {
	w.t.Helper()
	equal(w.t, "objects with the ID "+id, len(w.Inventory().Where(func(item core.Item) bool { return item.ID == id })), 1)
}

func TestObjectsDeletedByHandDoNotBlockADestroy(t *testing.T) {
	t.Parallel()
	for _, status := range []core.GoneStatus{core.Gone404, core.Gone403} {
		t.Run(string(status), func(t *testing.T) {
			w := start(t, core.Modes{GoneStatus: status})
			w.Config(all() + group("nodes", "size = 2", flexible, inBalancer)).Apply()
			w.Must(w.LB.DeleteBalancer(w.uuid(api), true))
			w.Must(w.Block.DeleteVolume(w.uuid(etcd)))
			w.Must(w.IAM.DeleteSSHKey(w.uuid(admin)))
			w.Must(w.Instance.DeleteServer(w.Instance.Servers()[0].ID))
			w.Plan().ExpectChange(api, "create").ExpectChange(etcd, "create").ExpectChange(admin, "create")

			// The servers' addresses go after the destroy has seen them.
			w.once(func(call core.Call) bool { return call.Matches("DELETE", "*/servers/*") }, func() {
				for _, ip := range w.Instance.IPs() {
					w.byHand("DELETE", "/instance/v1/zones/fr-par-1/ips/"+ip.ID, "")
				}
			})
			w.Apply("-destroy", "-refresh=false")
			w.ExpectEmptyCloud()
			equal(t, "resources in state", len(w.Instances()), 0)
		})
	}
}

func TestABalancerWhoseReleasedAddressAnswers403IsDestroyed(t *testing.T) {
	w := start(t, core.Modes{GoneStatus: core.Gone403})
	w.Config(balancer()).Apply()
	w.Must(w.LB.DeleteBalancer(w.uuid(api), true))
	w.destroyAll()
	equal(t, "resources in state", len(w.Instances()), 0)
}

func TestA404ForAListedObjectFailsTheDestroy(t *testing.T) {
	t.Parallel()
	for kind, c := range map[string]struct {
		address, config string
		id              func(workspace) string
	}{
		"lbs":             {api, balancer(), func(w workspace) string { return w.ours().ID }},
		"ips":             {api, balancer(), func(w workspace) string { return w.ours().IPID }},
		"volume":          {etcd, volume(unprotected), func(w workspace) string { return w.uuid(etcd) }},
		"ssh_key":         {admin, key(), func(w workspace) string { return w.uuid(admin) }},
		"instance_server": {nodes, group("nodes"), func(w workspace) string { return w.Instance.Servers()[0].ID }},
		"instance_ip":     {nodes, group("nodes", flexible), func(w workspace) string { return w.Instance.IPs()[0].ID }},
		"instance_volume": {nodes, group("nodes", `root_volume_type = "l_ssd"`), func(w workspace) string { return w.Instance.Volumes()[0].ID }},
	} {
		t.Run(kind, func(t *testing.T) {
			w := start(t)
			w.Config(c.config).Apply()
			id := c.id(w)
			fault := w.hide(id, kind)
			w.TryDestroy().ExpectError("still lists", id)
			w.State(c.address)
			w.expectInCloud(id)
			fault.Remove()
			w.destroyAll()
		})
	}
}

func TestA404UnderALiveBalancerIsAnError(t *testing.T) {
	w := start(t)
	w.Config(balancer(set("private_network_id", w.VPC.AddNetwork("fr-par")))).Apply()
	before := w.ours()
	for _, c := range []struct{ path, kind, words string }{
		{"*/lbs/*/backends", "lbs", "list the backends"},
		{"*/backends/*", "backend", "still lists backend"},
		{"*/frontends/*", "frontend", "still lists frontend"},
		{"*/detach-private-network", "lbs", "still lists the attachment"},
	} {
		fault := w.AddFault(core.Fault{Path: c.path, Status: http.StatusNotFound, Body: new(`{"message":"` + c.kind + ` not Found"}`)})
		w.Config(balancer("ports = [443]", `timeouts = { update = "20s" }`)).TryApply().ExpectError(c.words)
		fault.Remove()
		equal(t, "networks", w.ours().PrivateNetworkIDs, before.PrivateNetworkIDs)
	}
	w.destroyAll()
}

func TestAVolumeOfAnotherProjectIsLookedForThere(t *testing.T) {
	w := start(t)
	w.Config(group("nodes", "delete_attached_volumes = true")).Apply()
	lent := w.Block.AddVolume(block.Spec{Name: "data", ProjectID: otherProject})
	w.Must(w.Instance.AttachVolume(w.Instance.Servers()[0].ID, lent.ID))
	fault := w.hide(lent.ID, "volume")
	w.TryDestroy().ExpectError("still lists", lent.ID)
	w.expectInCloud(lent.ID)
	fault.Remove()
	w.destroyAll()
}

func TestEveryWriteWaitsWhileItsObjectIsBusy(t *testing.T) {
	w := start(t)
	busy := `{"type":"transient_state","message":"resource is in a transient state","resource":"quota","current_state":"updating"}`
	var faults []core.FaultHandle
	for method, paths := range map[string][]string{
		"POST":   {"*/lbs", "/lb/*/ips", "/instance/*/ips", "*/volumes", "*/ssh-keys", "/instance/*/servers", "*/backends/*/servers", "*/action", "*/private_nics", "*/frontends"},
		"PATCH":  {"*/user_data/*", "*/servers/*", "*/volumes/*", "/lb/*/ips/*", "/instance/*/ips/*"},
		"DELETE": {"*/backends/*/servers", "*/lbs/*", "/lb/*/ips/*", "/instance/*/ips/*", "*/volumes/*", "*/ssh-keys/*", "*/servers/*"},
	} {
		for _, path := range paths {
			faults = append(faults, w.AddFault(core.Fault{Method: method, Path: path, Times: 35, Status: http.StatusConflict, Body: &busy}))
		}
	}
	network := set("private_network_id", w.VPC.AddNetwork("fr-par"))
	w.Config(all() + group("nodes", flexible, inBalancer, network, `user_data = "x"`)).Apply()
	w.expectBackends(1)
	w.Destroy()
	equal(t, "left in the cloud", len(w.Inventory().Created().Where(func(item core.Item) bool { return item.Kind != "private_network" })), 0)
	for i, fault := range faults {
		equal(t, fmt.Sprint("refusals by fault ", i), fault.Fired(), 35)
	}
}

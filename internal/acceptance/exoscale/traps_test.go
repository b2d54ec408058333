package exoscale_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/exoscale"
)

// attachments sets everything that an update could detach.
func (k kind) attachments() string {
	all := fmt.Sprintf("security_group_ids = [%q]\nanti_affinity_group_ids = [%q]\n%s = [%q]\ndeploy_target_id = %q\nipv6 = true\ndescription = \"text\"\n",
		groupID, strings.ToUpper(otherID), k.networks, networkID, otherID)
	if k == nodepool {
		return all + `taints = { "example.com/only" = "batch:NoSchedule" }` + "\n"
	}
	return all + fmt.Sprintf("elastic_ip_ids = [%q]\nkey_pair = \"admin\"\nuser_data = \"#cloud-config\"\n", otherID)
}

func asJSON(spec exoscale.Spec) string {
	spec.Labels = nil
	raw, _ := json.Marshal(spec)
	return string(raw)
}

func TestAnUpdateKeepsEveryAttachment(t *testing.T) {
	both(t, func(t *testing.T, w workspace) {
		w.web("size = 1", w.attachments()).Apply()
		w.Must(w.Exoscale.EditPool("web", func(spec *exoscale.Spec) {
			spec.VPC = json.RawMessage(`{"id":"` + otherID + `","subnets":[]}`)
			if w.kind == nodepool {
				spec.CPUManager, spec.KubeReserved, spec.SystemReserved = json.RawMessage(`{"a":1}`), json.RawMessage(`{"cpu":"1"}`), json.RawMessage(`{"cpu":"2"}`)
			} else {
				spec.SSHKeys = []exoscale.SSHKey{{Name: "admin"}, {Name: "second"}}
			}
		}))
		before := w.only()
		equal(t, "the first security group", before.SecurityGroups[0].ID, groupID)
		equal(t, "private networks", before.PrivateNetworks, []exoscale.Ref{{ID: networkID}})
		equal(t, "public IP assignment", before.PublicIPAssignment, "dual")
		w.web("size = 1", w.attachments(), `labels = { a = "b" }`).Apply().ExpectNoWarnings()
		equal(t, "the pool", asJSON(w.only().Spec), asJSON(before.Spec))
		w.expectEvicted(0)
		w.ExpectEmptyPlan()
	})
}

func TestEveryListAndMapCanBeEmptied(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		kind   kind
		clears core.Switch
	}{"instance pool": {instancePool, core.On}, "node pool": {nodepool, core.On}, "node pool that ignores empty values": {nodepool, core.Off}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorkspace(t, c.kind, core.Modes{ExoscaleEmptyClears: c.clears})
			w.web("size = 1", w.attachments(), `labels = { "example.com/a" = "b" }`).Apply()
			w.web("size = 1", cloudOnly, "labels = {}", `description = ""`, "security_group_ids = []", `instance_prefix = ""`).Apply()
			pool := w.expectSettled(1)
			equal(t, "labels", len(pool.Labels), 2)
			bare := w.addForeign(named("web", 1)).Spec
			bare.IPv6Enabled = pool.IPv6Enabled
			equal(t, "the pool", asJSON(pool.Spec), asJSON(bare))
			w.ExpectEmptyPlan()
		})
	}
}

func TestAChangeThatExoscaleIgnoresIsAnError(t *testing.T) {
	w := start(t, nodepool)
	w.web("size = 1", `description = "old"`).Apply()
	w.After(func(call core.Call) {
		if call.IsWrite() {
			_ = w.Exoscale.EditPool("web", func(spec *exoscale.Spec) { spec.Description = "old" })
		}
	})
	w.web("size = 1").TryApply().ExpectError("does not keep it for: description")
	equal(t, "description", w.get("description"), "old")
}

func TestAFailedOperationIsAnError(t *testing.T) {
	both(t, func(t *testing.T, w workspace) {
		fail := func(action, state string) {
			w.Must(w.Exoscale.AddOperationRule(exoscale.OperationRule{Action: action, Times: 1, State: state, Reason: "unavailable", Message: "no capacity"}))
		}
		fail("create", "failure")
		w.web("size = 1").TryApply().ExpectError("failure", "unavailable: no capacity")
		equal(t, "resources in state", len(w.Instances()), 0)
		w.Apply()

		fail("scale", "timeout")
		w.web("size = 2").TryApply().ExpectError("scale", "timeout")
		equal(t, "size", w.state().Int("size"), 1)

		// The SDK's own poller passes an operation that has failed by the first answer.
		w.AddFault(core.Fault{Method: "DELETE", Times: 1, Body: new(`{"id":"` + otherID + `","state":"failure","reason":"forbidden","message":"a load balancer uses it"}`)})
		w.TryDestroy().ExpectError("a load balancer uses it")
		w.destroyAll()
	})
}

func TestACreateIsNotDoubled(t *testing.T) {
	both(t, func(t *testing.T, w workspace) {
		w.Must(w.SetMode("list_lag", "on"))
		w.AddFault(core.Fault{Method: "POST", Times: 1, AfterEffect: true, Status: 502})
		w.web("size = 2").Apply()
		w.expectSettled(2)
		equal(t, "creates", len(w.Log().Matching("POST", "")), 1)
	})
}

func TestACreateThatStaysPendingIsNotLost(t *testing.T) {
	both(t, func(t *testing.T, w workspace) {
		w.Setenv("KUBEPOOL_POLL_INTERVAL", "20ms")
		w.Must(w.Exoscale.AddOperationRule(exoscale.OperationRule{Action: "create", Times: 1, State: exoscale.OperationPending}))
		w.web("size = 2", `timeouts = { create = "2s" }`).TryApply().ExpectError("timed out waiting for operation", "terraform untaint")
		first := w.only().ID
		equal(t, "id", w.get("id"), first)

		// One kind keeps the pool, and the other lets Terraform replace it.
		if w.kind == nodepool {
			w.Run("untaint", w.address("web")).ExpectSuccess()
		}
		w.web("size = 2").Apply()
		equal(t, "the pool was kept", w.expectSettled(2).ID == first, w.kind == nodepool)
		w.destroyAll()
	})
}

func TestCreateBeforeDestroyKeepsWhatItAdopts(t *testing.T) {
	w := start(t, instancePool)
	const lifecycle = "lifecycle { create_before_destroy = true }"
	w.Must(w.Exoscale.AddOperationRule(exoscale.OperationRule{Action: "create", Times: 1, AfterEffect: true}))
	w.web("size = 2", lifecycle).TryApply().ExpectError("did not finish")
	w.Apply()
	w.expectSettled(2)
	w.TryApply("-replace="+w.address("web")).ExpectError("The name is taken", "terraform import kubepool_exoscale_instance_pool.<name> "+w.importID(w.only()))
	w.expectSettled(2)
}

func TestOnlyADeletedPoolLeavesState(t *testing.T) {
	both(t, func(t *testing.T, w workspace) {
		w.web("size = 1").Apply()
		for _, fault := range []core.Fault{{Status: 403}, {Status: 404, Body: new("<html>")}, {Body: new("{}")}} {
			handle := w.AddFault(fault)
			w.TryApply().ExpectError("Cannot read the pool")
			handle.Remove()
			equal(t, "id", w.get("id"), w.only().ID)
		}
		if w.kind == nodepool {
			w.Must(w.Exoscale.DeleteCluster(exoscale.ClusterID))
		} else {
			w.Must(w.Exoscale.DeletePool("web"))
		}
		w.Plan().ExpectChange(w.address("web"), "create")
		w.Apply("-destroy", "-refresh=false")
	})
}

func TestANodePoolWhoseMembersCannotBeSeenIsNotShrunk(t *testing.T) {
	w := start(t, nodepool)
	w.AllowNoOutage()
	w.web("size = 2", "drain_on_destroy = true").Apply()
	w.AddFault(core.Fault{Path: "*/instance-pool", Body: new(`{"instance-pools":[]}`), ContentType: "application/json"})
	w.AddFault(core.Fault{Path: "*/instance-pool/*", Status: 404})
	w.ResetLog()
	w.web("size = 1").TryApply().ExpectError("instance pool behind", "cannot be found")
	w.TryDestroy().ExpectError("cannot be found", "allow_outage")
	w.web("size = 2").Apply()
	// A plan that removes members asks for a kubeconfig, which is a POST that changes nothing.
	equal(t, "writes", w.Log().Writes(), w.Log().Matching("POST", "*/sks-cluster-kubeconfig/*"))
	w.destroyAll()
}

func TestNoSecretIsLogged(t *testing.T) {
	w := start(t, instancePool)
	const userData = "#cloud-config join-token-5ecret"
	logPath := filepath.Join(t.TempDir(), "log")
	w.Separate().Setenv("TF_LOG", "TRACE")
	w.Setenv("TF_LOG_PATH", logPath)
	output := w.web("size = 1", fmt.Sprintf("user_data = %q", userData)).Apply().Output
	w.AddFault(core.Fault{Status: 403, Body: new(fmt.Sprintf(`{"message":"bad key %s for %s"}`, exoscale.Key, exoscale.Secret))})
	output += w.TryPlan().ExpectError("bad key").Output
	log, err := os.ReadFile(logPath)
	w.Must(err)
	equal(t, "API calls are logged", strings.Contains(string(log), "/v2/instance-pool"), true)
	for _, secret := range []string{"EXO2-HMAC", exoscale.Key, exoscale.Secret, "join-token", base64.StdEncoding.EncodeToString([]byte(userData))} {
		equal(t, secret+" is shown", strings.Contains(string(log)+output, secret), false)
	}
}

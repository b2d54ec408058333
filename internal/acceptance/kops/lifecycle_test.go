package kops_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/block"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

func TestLookAlikesAreUntouched(t *testing.T) {
	w := start(t)
	others := w.addLookAlikes()
	w.Config(all()).Apply()
	equal(t, "objects made", len(w.Inventory().Created())-len(others), 8)
	w.destroyAll(others...)
	for _, call := range w.Log().Writes() {
		for _, other := range others {
			if strings.Contains(call.Path+call.Body, other.ID) {
				t.Errorf("%s %s touched %s %q", call.Method, call.Path, other.Kind, other.Name)
			}
		}
	}
}

func TestAVolumeAndAKeyDeletedByHandAreMadeAgain(t *testing.T) {
	w := start(t)
	w.Config(volume(unprotected) + key()).Apply()
	deleteBoth := func() {
		w.Must(w.Block.DeleteVolume(w.uuid(etcd)))
		w.Must(w.IAM.DeleteSSHKey(w.uuid(admin)))
	}
	deleteBoth()
	w.Apply().ExpectChange(etcd, "create").ExpectChange(admin, "create")
	deleteBoth()
	w.TryApply("-destroy", "-refresh=false").ExpectSuccess()
	w.ExpectEmptyCloud()
}

// Between them, the three sets hold every value of every mode that these resources can meet.
func TestLifecycleUnderEveryMode(t *testing.T) {
	t.Parallel()
	for name, modes := range map[string]core.Modes{
		"lagging": {ListLag: core.On, SmallPages: core.On, RefusalStatus: core.Refusal400, DuplicateSSHKey: core.Refuse},
		"limited": {RateLimit: core.On, RefusalStatus: core.Refusal409, InstanceTags: core.TagsOr},
		"lenient": {
			RefusalStatus: core.Refusal412, BackendRedundantChange: core.Accept, BackendShuffle: core.Off,
			LBWriteBeforeReady: core.Accept, LBReleaseAttachedIP: core.Accept, LBDeleteUsedBackend: core.Accept,
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, modes)
			for range core.SmallPage {
				w.Block.AddVolume(block.Spec{Name: "filler"})
			}
			others := w.addLookAlikes()
			w.SetStep(time.Second)
			if modes.ListLag == core.On {
				w.SetListLag(30 * time.Second)
			}
			w.Config(all()).Apply()
			w.ExpectEmptyPlan()
			network := set("private_network_id", w.VPC.AddNetwork("fr-par"))
			w.Config(balancer("ports = [443, 22]", `type = "LB-GP-M"`, network) + volume(unprotected, "size_in_gb = 30") + key()).Apply()
			w.ExpectEmptyPlan()
			equal(t, "listeners", listeners(w.ours()), []string{
				"lb-frontend-22:22>lb-backend-22:22[]",
				"lb-frontend-https:443>lb-backend-https:443[]",
			})
			w.Apply("-replace="+api, "-replace="+etcd, "-replace="+admin)
			equal(t, "objects", len(w.Inventory().Created().Billed())-len(others.Billed()), 3)
			w.destroyAll(others...)
		})
	}
}

// The second apply begins before any list shows what the first one made.
func TestAKilledCreateMakesNoDuplicateThoughListsLag(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		config, path string
		objects      int
	}{
		"address": {balancer(), "*/ips", 6}, "balancer": {balancer(), "*/lbs", 6}, "volume": {volume(unprotected), "*/volumes", 1},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t)
			w.SetListLag(4 * time.Minute)
			w.killAfter("POST", c.path)
			equal(t, "the killed apply failed", w.Config(c.config).TryApply().Failed, true)
			w.Apply()
			equal(t, "objects", len(w.Inventory().Created()), c.objects)
			w.destroyAll()
		})
	}
}

func TestLostAnswersMakeNoDuplicates(t *testing.T) {
	w := start(t, core.Modes{ListLag: core.On})
	w.AddFault(core.Fault{Method: "POST", AfterEffect: true, Status: http.StatusBadGateway})
	w.Config(all()).Apply()
	equal(t, "objects", len(w.Inventory().Created()), 8)
	w.destroyAll()
}

func TestNamesThatAreTaken(t *testing.T) {
	w := start(t)
	w.Config(all()).Apply()
	w.ResetLog()
	result := w.Sibling().Config(all()).TryApply()
	for _, address := range []string{api, etcd, admin} {
		kind, _, _ := strings.Cut(address, ".")
		result.ExpectError("terraform import " + kind + ".<name> " + w.State(address).Get("id"))
	}
	w.ExpectNoWrites()
	w.destroyAll()
}

func TestEmptyArgumentsAndNewProviderDefaultsChangeNothing(t *testing.T) {
	w := start(t)
	empty := []string{`project_id = ""`, `zone = ""`, "tags = []"}
	w.Config(balancer(append(empty, `type = ""`, `ip_id = ""`, "ports = []", `private_network_id = ""`)...) + volume(append(empty, unprotected)...) + key(empty[0])).Apply()
	equal(t, "listeners", listeners(w.ours()), kopsListeners)
	w.Provider(`scaleway = { zone = "nl-ams-1", project_id = %q }`, otherProject)
	w.ExpectEmptyPlan()

	w.ResetLog()
	here := set("project_id", sim.ProjectID)
	result := w.Config(balancer(here, `zone = "fr-par-1"`) + volume(unprotected) + key(here)).Apply()
	equal(t, "changes", result.Changes, map[string]string{api: "update", etcd: "update", admin: "update"})
	w.ExpectNoWrites()
	w.destroyAll()
}

func TestArgumentsUnknownAtPlan(t *testing.T) {
	w := start(t)
	const input = `resource "terraform_data" "in" {
  input = { cluster = "prod", zone = "nl-ams-1", type = "LB-GP-M", port = 8443, size = 30, key = "` + publicKey + `" }
}
locals { in = terraform_data.in.output }
`
	cluster, zone := "cluster_name = local.in.cluster", "zone = local.in.zone"
	w.Config(input + balancer(cluster, zone, "type = local.in.type", "ports = [local.in.port]") +
		volume(cluster, zone, "size_in_gb = local.in.size", unprotected) + key(cluster, "public_key = local.in.key")).Apply()
	equal(t, "zone of the balancer", w.ours().Zone, "nl-ams-1")
	equal(t, "type of the balancer", w.ours().Type, "lb-gp-m")
	equal(t, "zone of the volume", w.ourVolume().Zone, "nl-ams-1")
	equal(t, "size of the volume", w.ourVolume().Size/gb, 30)
	w.Apply("-replace=terraform_data.in").ExpectChange(api, "update").ExpectChange(etcd, "update").ExpectWarning("is not known until the apply")
	w.destroyAll()
}

func TestBadInputFailsAtPlan(t *testing.T) {
	w := start(t)
	result := w.Config(balancer(`cluster_name = "a,b"`, "ports = [70000]", `tags = ["instance-group=x"]`) +
		volume(`member = "a.b"`, "iops = 1", `cluster_name = ""`) + key(`public_key = "ssh-rsa AAAA"`)).TryPlan()
	for code, phrase := range map[string]string{
		`"a,b"`: "lower-case", "70000": "65535", "instance-group=x": "kops's own tags", `"a.b"`: "separates", "iops": "15000", `= ""`: "cannot be empty", "public_key": "not a whole",
	} {
		result.ExpectErrorAt(code, phrase)
	}
	w.Config(balancer(`type = "LB-XXL"`, set("ip_id", "nl-ams-1/"+otherProject))+resource(api+"2", []string{`zone = "fr-par-3"`})).TryPlan().
		ExpectErrorAt("LB-XXL", "LB-GP-M").ExpectErrorAt("ip_id", "nl-ams-1").ExpectErrorAt("fr-par-3", "No load balancers")
	w.Setenv("SCW_DEFAULT_PROJECT_ID", "")
	w.Config(key()).TryPlan().ExpectError("Missing project", "SCW_DEFAULT_PROJECT_ID")
	w.ExpectEmptyCloud()
}

// Both objects show their old values until the change ends.
func TestChangeInFlightIsNotTakenForTheOldValue(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ before, after, method, path string }{
		"balancer": {balancer(`type = "LB-S"`), balancer(`type = "LB-GP-M"`), "POST", "*/migrate"},
		"volume":   {volume(unprotected, "iops = 5000"), volume(unprotected, "iops = 15000"), "PATCH", "*/volumes/*"},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t)
			w.Config(c.before).Apply()
			before := describe(w.Workspace)
			w.SetStep(500 * time.Millisecond)
			w.killAfter(c.method, c.path)
			equal(t, "the killed apply failed", w.Config(c.after).TryApply().Failed, true)
			w.Config(c.before).Apply()
			w.Settle()
			equal(t, "the cloud after going back", describe(w.Workspace), before)
			w.destroyAll()
		})
	}
}

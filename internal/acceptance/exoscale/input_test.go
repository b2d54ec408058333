package exoscale_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/exoscale"
)

func TestATypeHasManySpellings(t *testing.T) {
	both(t, func(t *testing.T, w workspace) {
		w.web("size = 1", `instance_type = "Standard.Micro"`).Apply()
		equal(t, "type", w.only().Type, "standard.micro")
		for _, spelling := range []string{"standard.micro", "micro"} {
			w.web("size = 1", fmt.Sprintf("instance_type = %q", spelling)).ExpectEmptyPlan()
		}
	})
}

func TestUserDataHasManySpellings(t *testing.T) {
	w := start(t, instancePool)
	w.web("size = 1", `user_data = base64gzip("#cloud-config")`).Apply()
	w.ResetLog()
	w.web("size = 1", `user_data = "#cloud-config"`).Apply().ExpectNoWarnings()
	w.ExpectNoWrites()
	w.ExpectEmptyPlan()
}

func TestUserDataThatStateNeverHeldIsDrift(t *testing.T) {
	w := start(t, instancePool)
	w.web("size = 1", cloudOnly).Apply()
	w.Must(w.Exoscale.EditPool("web", func(spec *exoscale.Spec) { spec.UserData = "I2Nsb3VkLWNvbmZpZw==" }))
	w.Apply().ExpectWarning("1 instance will be replaced")
	equal(t, "user data", w.expectSettled(1).UserData, "")
}

func TestGPUAndStorageArgumentsReachTheAPI(t *testing.T) {
	w := start(t, nodepool)
	w.Must(w.Exoscale.EditType("gpua30.small", func(t *exoscale.InstanceType) { t.Authorized, t.Zones = true, []string{exoscale.Zone} }))
	arguments := []string{"size = 1", `instance_type = "gpua30.small"`, `nvidia_mig_profile = "2g.12gb"`, "disk_size = 100", `kubelet_image_gc = { min_age = "1h" }`}
	w.web(append(arguments, "storage_lvm = true")...).Apply()
	pool := w.only()
	equal(t, "MIG profiles", string(pool.NvidiaMIGProfiles), `{"a30.24gb":"2g.12gb"}`)
	equal(t, "image GC", string(pool.KubeletImageGC), `{"min-age":"1h"}`)
	equal(t, "add-ons", pool.Addons, []string{"storage-lvm"})
	// A type that is withdrawn later does not stop the plan.
	w.Must(w.Exoscale.EditType("gpua30.small", func(t *exoscale.InstanceType) { t.Authorized = false }))
	w.ExpectEmptyPlan()
	w.web(arguments...).TryPlan().ExpectError("may not use gpua30.small")
}

func TestBadInputIsRefusedAtItsAttribute(t *testing.T) {
	type badInput struct {
		kind               kind
		arguments, at, fix string
	}
	t.Parallel()
	for stage, cases := range map[string][]badInput{
		"validate": {
			{nodepool, bounds(0, 3), "min_size = 0", "at least 1"},
			{nodepool, `name = "Web"`, "Web", `write "web"`},
			{nodepool, `taints = { a = "NoSchedule" }`, "NoSchedule", "<value>:<effect>"},
			{nodepool, `taints = { a = ":NoExecute" }`, ":NoExecute", "needs both"},
			{nodepool, `taints = { a = "b:Never" }`, "b:Never", "not a taint effect"},
			{nodepool, "disk_size = 19", "19", "between 20 and 51200"},
			{nodepool, "storage_lvm = true", "storage_lvm", "at least 100"},
			{nodepool, "kubelet_max_pods = 0", "kubelet_max_pods", "between 1 and 65535"},
			{nodepool, `cluster_id = "../instance"`, "../instance", "write a UUID"},
			{instancePool, `zone = "evil.example/"`, "evil", "like ch-gva-2"},
			{instancePool, `labels = { kubepool-owner = "x" }`, "kubepool-owner", "choose another name"},
			{instancePool, `security_group_ids = ["default"]`, "default", "write a UUID"},
			{instancePool, "size = 2\nmin_available = 3", "min_available", "as few as 2"},
			{instancePool, "hourly_price = 0", "hourly_price", "above 0"},
			{instancePool, `user_data = format("%25000s", "#")`, "resource", "base64gzip"},
		},
		"plan": {
			{nodepool, `nvidia_mig_profile = "1g.6gb"`, "1g.6gb", "gpua30"},
			{nodepool, `instance_prefix = "Web"`, "Web", `write "web"`},
			{nodepool, `instance_type = "standard.medum"`, "medum", "nearest in ch-gva-2 are: standard.medium"},
			{nodepool, `instance_type = "gpu2.small"`, "gpu2.small", `offered in ["at-vie-1"]`},
			{instancePool, `zone = "ch-gva-9"`, "ch-gva-9", "ch-gva-2"},
			{instancePool, fmt.Sprintf("template_id = %q", otherID), otherID, "has no template"},
		},
	} {
		t.Run(stage, func(t *testing.T) {
			w := start(t, nodepool)
			var config strings.Builder
			for i, c := range cases {
				config.WriteString(c.kind.pool(fmt.Sprint("p", i), c.arguments))
			}
			result := w.Config(config.String()).TryPlan()
			for _, c := range cases {
				result.ExpectErrorAt(c.at, c.fix)
			}
			w.ExpectNoWrites()
		})
	}
}

func TestCredentialsFromArgumentsAndFromTheCLIsFile(t *testing.T) {
	w := start(t, instancePool)
	for _, name := range []string{"EXOSCALE_API_KEY", "EXOSCALE_API_SECRET"} {
		w.Setenv(name, "")
	}
	w.web("size = 1").TryPlan().ExpectError("Missing Exoscale credentials", "EXOSCALE_API_KEY")

	// The endpoint serves every zone, and no zone is looked up.
	w.Setenv("EXOSCALE_CONFIG", w.Write("exoscale.toml", fmt.Sprintf(
		"\ufeffdefaultaccount = \"a\"\r\n[[accounts]]\r\n name = \"a\"\r\nkey = \" %s \"\r\nsecret = %q \r\ndefaultZone = \"de-fra-1\"\r\n", exoscale.Key, exoscale.Secret)))
	w.Apply()
	equal(t, "zone", w.get("zone"), "de-fra-1")
	equal(t, "zone lookups", len(w.Log().Matching("", "/v2/zone")), 0)

	w.Provider("exoscale = { key = %q, secret = \"wrong\", endpoint = %q }", exoscale.Key, w.URL)
	w.TryPlan().ExpectError("Invalid key or request signature")
}

func TestAZoneWithATwoLetterCityWorksEverywhere(t *testing.T) {
	w := start(t, nodepool)
	const zone = `zone = "ch-dk-2"`
	w.Must(w.Exoscale.SetZone("ch-dk-2"))
	foreign := w.addForeign(named("imported", 1))
	w.Provider("exoscale = { %s }", zone)
	w.Config(nodepool.pool("web", "size = 1", zone) + instancePool.pool("plain", "size = 1") + nodepool.pool("imported", "size = 1") +
		fmt.Sprintf("import {\nto = %s\nid = \"%s/%s@ch-dk-2\"\n}\n", w.address("imported"), exoscale.ClusterID, foreign.ID) +
		`data "kubepool_exoscale_instance_types" "all" { ` + zone + " }").Apply()
	equal(t, "instances", len(w.Exoscale.Instances("")), 3)
	for _, address := range []string{w.address("web"), w.address("imported"), instancePool.address("plain")} {
		equal(t, "zone of "+address, w.State(address).Get("zone"), "ch-dk-2")
	}
}

func TestAZoneNewerThanTheProviderIsAskedOfTheAPI(t *testing.T) {
	w := start(t, instancePool)
	w.AddFault(core.Fault{Path: "/v2/zone", Body: new(`{"zones":[{"name":"it-milan-1"}]}`), ContentType: "application/json"})
	w.Must(w.Exoscale.EditType("standard.medium", func(t *exoscale.InstanceType) { t.Zones = append(t.Zones, "it-milan-1") }))
	w.web("size = 1", `zone = "it-milan-1"`).Plan().ExpectChange(w.address("web"), "create").ExpectNoWarnings()
}

func TestRemovedUserDataIsReset(t *testing.T) {
	t.Parallel()
	for _, verdict := range []core.Verdict{core.Refuse, core.Accept} {
		t.Run(string(verdict), func(t *testing.T) {
			t.Parallel()
			w := newWorkspace(t, instancePool, core.Modes{ExoscaleEmptyUserData: verdict})
			w.web("size = 1", cloudOnly, `user_data = "#cloud-config"`).Apply()
			w.web("size = 1", cloudOnly).Apply()
			equal(t, "the pool's user data", w.expectSettled(1).UserData, "")
			equal(t, "the member's user data", w.Exoscale.Instances("web")[0].Spec.UserData, "")
			equal(t, "user_data", w.get("user_data"), "null")
			equal(t, "resets", len(w.Log().Matching("DELETE", "*/user-data")), 1)
		})
	}
}

func TestValuesThatThePoolAlreadyHasAreAccepted(t *testing.T) {
	w := start(t, nodepool)
	pool := w.addForeign(named("web", 1))
	w.Must(w.Exoscale.EditPool("web", func(spec *exoscale.Spec) {
		spec.InstancePrefix, spec.NvidiaMIGProfiles = "Web", []byte(`{"future.80gb":"1g.10gb"}`)
		spec.Taints = map[string]exoscale.Taint{"a": {Value: "b:c", Effect: "NoSchedule"}}
	}))
	w.Config(fmt.Sprintf("import {\nto = %s\nid = %q\n}\n", w.address("web"), w.importID(pool)) + w.pool("web", "size = 1",
		`instance_prefix = "Web"`, `nvidia_mig_profile = "1g.10gb"`, `taints = { a = "b:c:NoSchedule" }`,
		"kubelet_image_gc = { low_threshold = 0 }"))
	w.Apply().ExpectWarning("Kubernetes may refuse the taint")
	w.ExpectEmptyPlan()
	w.ExpectNoWrites()
}

func TestOurLabelsAreValidUnderTheStrictRule(t *testing.T) {
	w := start(t, instancePool)
	w.Must(w.SetMode("exoscale_strict_labels", "on"))
	w.web("size = 3", cloudOnly).Apply()
	w.web("size = 2", cloudOnly, "disk_size = 60").Apply()
	w.expectSettled(2)
	w.ExpectEmptyPlan()
}

package modules_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/instance"
)

const controlPlane = `control-plane-1 = { node_type = "PRO2-XXS" }`

func kopsCluster(t *testing.T) (*acctest.Workspace, string) {
	w, example := fromReadme(t, "kops-cluster")
	w.Write("admin.pub", "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIJisiQc2fJ4N+XIRq/Z8KGCiU4aHxG9IFn/zQ4fFhqsL\n")
	w.Write("user-data/control-plane-1.sh", "join control plane at API_ADDRESS")
	w.Write("user-data/nodes.sh", "join workers at API_ADDRESS")
	return w, example
}

func TestKopsClusterLifecycleRollsTheControlPlaneFirst(t *testing.T) {
	acctest.Needs(t, "1.11", "1.11")
	t.Parallel()
	w, example := kopsCluster(t)
	expectScripts := func(want ...string) {
		t.Helper()
		var sent []string
		for _, call := range w.Log().Writes().Matching("PATCH", "*/user_data/cloud-init") {
			sent = append(sent, strings.TrimSuffix(call.Body, " at "+w.State("module.cluster.kubepool_kops_api_load_balancer.this").Get("ip_address")))
		}
		equal(t, "user data", sent, want)
		w.ResetLog()
	}
	w.Apply()
	expectScripts("join control plane", "join workers", "join workers")
	equal(t, "the control plane's user data is in state", strings.Contains(acctest.ReadFile(t, w.Dir, "terraform.tfstate"), "join control plane"), false)
	w.ExpectEmptyPlan()
	before := w.Inventory().Created()

	w.Config(edited(t, example, "zone ", "image = \"debian_bookworm\"\nzone ", "size = 2", "size = 1, rollout = { cloud_only = true }",
		`"PRO2-XXS"`, `"PRO2-XXS", rollout = { cloud_only = true, max_unavailable = 1 }`)).Apply()
	expectScripts("join control plane", "join workers")
	for _, server := range w.Inventory().OfKind(instance.KindServer) {
		if slices.ContainsFunc(before, func(old core.Item) bool { return old.ID == server.ID }) {
			t.Errorf("%s was not replaced", server.Name)
		}
	}
	equal(t, "servers", len(w.Inventory().OfKind(instance.KindServer)), 2)
	w.Destroy()
	w.ExpectEmptyCloud()
}

func TestKopsClusterNamesTheBadEntry(t *testing.T) {
	t.Parallel()
	w, example := kopsCluster(t)
	members := `a = { node_type = "DEV1-M", etcd_member = "x" }, b = { node_type = "DEV1-M", etcd_member = "x" }, c = { node_type = "DEV1-M" }`
	w.Config(edited(t, example, controlPlane, controlPlane+"\n"+members, "size = 2", "size = null", `"fr-par-1"`, `"fr-par"`)).TryPlan().
		ExpectError("groups, not 4").ExpectError("or on none").ExpectError("etcd_member of its own").ExpectError("0 or more on: nodes.").ExpectError("Write a zone")
	w.Config(edited(t, example, "nodes = {", "control-plane-1 = {")).TryPlan().ExpectError("names both")
	w.Config(edited(t, example, `"control-plane-1", `, "")).TryPlan().ExpectError(`the group "control-plane-1" to user_data`)
}

func TestKopsClusterPassesBoundsThroughAndRefusesUnknownKeys(t *testing.T) {
	t.Parallel()
	w, example := kopsCluster(t)
	w.Config(edited(t, example, "size = 2", "size = 2, maxsize = 5")).TryPlan().ExpectError("nodes.maxsize")
	w.Config(edited(t, example, "size = 2", "min_size = 3, max_size = 5")).Apply()
	equal(t, "servers, with the control plane's", len(w.Inventory().OfKind(instance.KindServer)), 4)
	equal(t, "max_size", w.State(`module.cluster.kubepool_kops_instance_group.workers["nodes"]`).Int("max_size"), 5)
}

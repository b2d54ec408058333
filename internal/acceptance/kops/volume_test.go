package kops_test

import (
	"strings"
	"testing"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/block"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/instance"
)

func (w workspace) addServer(spec instance.ServerSpec) instance.Server {
	made, err := w.Instance.AddServer(spec)
	w.Must(err)
	return made
}

func TestEtcdVolumeGrowsAndNeverShrinks(t *testing.T) {
	w := start(t)
	w.Config(volume()).Apply()
	made := w.ourVolume()
	equal(t, "volume: name", made.Name, "etcd-1.etcd-main.prod")
	equal(t, "volume: size", made.Size/gb, 20)
	equal(t, "volume: iops", made.IOPS, 5000)
	equal(t, "volume: status", made.Status, "available")
	equal(t, "tags", withoutOwner(made.Tags), []string{clusterTag + "prod", etcdTag + "main", groupTag + "cp-1", controlPlane})

	server := w.addServer(instance.ServerSpec{Name: "cp-1-0"})
	w.Must(w.Instance.AttachVolume(server.ID, made.ID))
	w.ExpectEmptyPlan()

	w.Config(volume("size_in_gb = 40", "iops = 15000", `tags = ["a"]`, unprotected)).Apply().ExpectChange(etcd, "update")
	now := w.ourVolume()
	equal(t, "grown: ID", now.ID, made.ID)
	equal(t, "grown: size", now.Size/gb, 40)
	equal(t, "grown: iops", now.IOPS, 15000)
	equal(t, "grown: server ID", now.ServerID, server.ID)
	equal(t, "grown: tags", withoutOwner(now.Tags)[0], "a")
	w.Config(volume("size_in_gb = 20", unprotected)).TryPlan().ExpectErrorAt("size_in_gb", "cannot shrink", "40 GB")

	w.Config(volume(unprotected))
	w.Must(w.Block.HoldInUse(made.ID, 2*time.Minute))
	w.Must(w.Instance.DeleteServer(server.ID))
	w.ResetLog()
	w.Destroy()
	equal(t, "deletions tried", len(w.Log().Writes()), 1)
	w.Must(w.Block.DeleteVolume(server.RootVolumeID))
	w.ExpectEmptyCloud()
}

func TestProtectedVolumeStopsTheWholeDestroyAtPlan(t *testing.T) {
	w := start(t)
	w.Config(volume() + key()).Apply()
	w.ResetLog()
	w.TryDestroy().ExpectError("protected", "etcd-1.etcd-main.prod")
	w.Config(volume(`member = "etcd-2"`, unprotected) + key()).TryPlan().ExpectError("protected")
	// Terraform plans this one with no prior state, so only the deletion itself can refuse.
	w.Config(volume() + key()).TryApply("-replace=" + etcd).ExpectError("protected")
	w.Config(volume(unprotected) + key()).Apply()
	w.ExpectNoWrites()
	w.destroyAll()
}

func TestLeftoverVolumeThatAServerHeldIsNotAdopted(t *testing.T) {
	w := start(t)
	leftover := w.Block.AddVolume(block.Spec{Name: "etcd-1.etcd-main.prod", Size: 40 * gb, Tags: []string{"kubepool-owner=earlier", "kubepool-creating=true"}})
	w.Must(w.Instance.AttachVolume(w.addServer(instance.ServerSpec{Name: "cp-1-0"}).ID, leftover.ID))
	before := w.Inventory().Created()
	w.Config(volume()).TryApply().ExpectError("terraform import", leftover.ID)
	w.expectOnly(before...)
}

func TestDeleteVolumeAction(t *testing.T) {
	acctest.Needs(t, "1.14", "")
	w := start(t)
	prod := clusterTag + "prod.k8s.local"
	add := func(tags ...string) string { return w.Block.AddVolume(block.Spec{Name: "data", Tags: tags}).ID }
	attached, member := add(prod), add(prod, etcdTag+"main")
	w.Must(w.Instance.AttachVolume(w.addServer(instance.ServerSpec{Name: "nodes-0"}).ID, attached))
	refusals := map[string]string{
		attached: "is attached", member: "allow_etcd", add(prod + "2"): "not the cluster's", otherProject: "No such volume",
		add(prod, etcdTag+"main", "kubepool-owner=someone"): "owns the volume",
	}
	kept := w.Inventory().Created().Where(func(item core.Item) bool { return item.ID != member })
	example := acctest.Example(t, "actions/kubepool_kops_delete_volume/action.tf")
	invoke := func(id string) *acctest.Result {
		return w.TryApply("-invoke=action.kubepool_kops_delete_volume.this", "-var=volume_id="+id)
	}
	w.Config(example)
	for id, reason := range refusals {
		invoke(id).ExpectError(reason)
	}
	w.ExpectNoWrites()

	local := w.Instance.AddVolume(instance.Volume{Name: "root", Tags: []string{"kops.k8s.io/cluster=prod.k8s.local"}})
	equal(t, "progress is reported", strings.Contains(invoke("fr-par-1/"+local.ID).ExpectSuccess().Output, "Deleted volume"), true)
	w.Config(strings.Replace(example, "config {", "config {\nallow_etcd = true", 1))
	invoke(member).ExpectSuccess()
	w.expectOnly(kept...)
}

package kopsgroup_test

import (
	"slices"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/instance"
)

const localRoot = `root_volume_type = "l_ssd"`

func (w workspace) expectLocalRoots(gb ...uint64) {
	w.t.Helper()
	var sizes []uint64
	for _, volume := range w.Instance.Volumes() {
		sizes = append(sizes, volume.Size/catalog.GB)
	}
	slices.Sort(sizes)
	equal(w.t, "sizes of the local volumes", sizes, gb)
}

func TestAnUnsizedLocalRootFollowsTheMembersWithinTheTypesLimit(t *testing.T) {
	w := start(t)
	const noSurge = "rollout = { cloud_only = true, max_surge = 0, max_unavailable = 1 }"
	w.nodes(localRoot, noSurge, bigger).Apply()
	w.expectLocalRoots(80)
	w.nodes(localRoot, noSurge).Apply()
	w.expectLocalRoots(40)
	w.nodes(localRoot, noSurge, bigger).Apply()
	w.expectLocalRoots(40)
	equal(t, "size in state", w.State(nodes).Int("root_volume_size_in_gb"), 40)
	w.nodes(noSurge, `node_type = "PRO2-XXS"`).Apply()
	w.expectLocalRoots()
	w.destroyAll()
}

// Release 0.1 left such a group with roots of 10 GB, and that size in state.
func TestSmallLocalRootsStartNoRollout(t *testing.T) {
	w := start(t)
	w.nodes(localRoot, "root_volume_size_in_gb = 10").Apply()
	w.nodes(localRoot).ExpectEmptyPlan()
	w.nodes(localRoot, size(2)).Apply().ExpectNoWarnings()
	w.expectLocalRoots(10, 10)
	w.destroyAll()
}

func TestAnImportedGroupGivesNewServersItsLocalRootSize(t *testing.T) {
	w := start(t)
	w.add(instance.ServerSpec{Name: "nodes-0", LocalRoot: true})
	maker := workspace{Workspace: w.Sibling(), t: t}
	maker.Config(group("other", localRoot, "root_volume_size_in_gb = 30")).Apply()
	w.Must(w.Instance.SetTags(w.Instance.Servers(groupTag("other"))[0].ID, clusterTag, groupTag("nodes")))
	w.nodes(size(3)).Run("import", nodes, "fr-par-1/prod/nodes").ExpectSuccess()
	w.Apply().ExpectNoWarnings()
	w.expectSettled(3)
	w.expectLocalRoots(10, 30, 30)
}

func TestATypeWithOnlyLocalDisksGetsALocalRoot(t *testing.T) {
	w := start(t)
	w.AddFault(core.Fault{Path: "*/products/servers", Header: map[string]string{"X-Total-Count": "1"}, Body: new(`{"servers":{"DEV1-M":{
		"arch":"x86_64","ncpus":3,"ram":4294967296,"capabilities":{"block_storage":false},
		"volumes_constraint":{"min_size":0,"max_size":40000000000}}}}`)})
	w.nodes().Apply()
	w.expectLocalRoots(40)
	w.destroyAll()
}

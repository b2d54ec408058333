package exoscale_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/exoscale"
)

const defaultGroupID = exoscale.DefaultSecurityGroupID

var listsDefaultGroup = fmt.Sprintf("security_group_ids = [%q]", defaultGroupID)

// expectGroups checks the security groups of the pool and of each of its members.
func (w workspace) expectGroups(want ...string) {
	w.t.Helper()
	specs := []exoscale.Spec{w.only().Spec}
	for _, member := range w.Exoscale.Instances("web") {
		specs = append(specs, member.Spec)
	}
	for _, spec := range specs {
		var got []string
		for _, group := range spec.SecurityGroups {
			got = append(got, group.ID)
		}
		equal(w.t, "security groups", slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
	}
}

func TestTheDefaultSecurityGroupStaysAndIsNotDrift(t *testing.T) {
	t.Parallel()
	for _, removable := range []core.Switch{core.On, core.Off} {
		t.Run("removable "+string(removable), func(t *testing.T) {
			t.Parallel()
			w := newWorkspace(t, nodepool, core.Modes{ExoscaleDefaultGroupRemovable: removable})
			w.web("size = 1", fmt.Sprintf("security_group_ids = [%q]", groupID)).Apply().ExpectNoWarnings()
			w.expectGroups(groupID, defaultGroupID)
			w.ExpectEmptyPlan()

			w.web("size = 1", large, cloudOnly).Apply()
			w.expectSettled(1)
			w.expectGroups(defaultGroupID)
			equal(t, "security_group_ids", w.get("security_group_ids"), "null")
		})
	}
}

// Release 0.1 also put the group in state when the configuration did not list it, which is where the last step starts from.
func TestTheDefaultSecurityGroupMayBeListedAndUnlisted(t *testing.T) {
	w := start(t, nodepool)
	w.web("size = 1", listsDefaultGroup).Apply()
	w.ExpectEmptyPlan()

	w.Must(w.Exoscale.EditPool("web", func(spec *exoscale.Spec) { spec.SecurityGroups = nil }))
	w.Apply().ExpectChange(w.address("web"), "update")
	w.expectGroups(defaultGroupID)

	w.ResetLog()
	w.web("size = 1").Apply().ExpectWarning("default security group stays", defaultGroupID)
	w.ExpectEmptyPlan()
	w.ExpectNoWrites()
	w.expectGroups(defaultGroupID)
}

func TestAClusterWithNoDefaultSecurityGroupHidesNone(t *testing.T) {
	w := start(t, nodepool)
	w.web("size = 1", fmt.Sprintf("cluster_id = %q", w.Exoscale.AddCluster("plain"))).Apply()
	w.Must(w.Exoscale.EditPool("web", func(spec *exoscale.Spec) { spec.SecurityGroups = []exoscale.Ref{{ID: defaultGroupID}} }))
	w.Apply().ExpectChange(w.address("web"), "update")
	w.expectGroups()
}

func TestTheDefaultSecurityGroupOfAClusterThatIsNotListedYetStays(t *testing.T) {
	w := start(t, nodepool)
	w.AddFault(core.Fault{Path: "*/sks-cluster", Body: new(`{"sks-clusters":[]}`), ContentType: "application/json"})
	w.web("size = 1").Apply()
	w.expectGroups(defaultGroupID)
}

func TestAMovedPoolKeepsTheDefaultSecurityGroupThatItLists(t *testing.T) {
	acctest.Needs(t, "1.8", "1.10")
	w := start(t, nodepool)
	pool := w.addForeign(named("web", 1))
	moved := w.moveFromOfficial(pool, fmt.Sprintf(`"security_group_ids": [%q]`, defaultGroupID))
	w.Config(moved + w.pool("web", "size = 1", listsDefaultGroup))
	changes := w.Apply().Changes
	equal(t, "an update is planned", changes[w.address("web")] == "update", false)
	w.ExpectNoWrites()
	w.expectGroups(defaultGroupID)
}

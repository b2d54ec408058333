package kapsule_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

func (w workspace) invoke(verb, nodeID string) *acctest.Result {
	name := "kubepool_kapsule_" + verb + "_node"
	w.Config(acctest.Example(w.t, "actions/"+name+"/action.tf"))
	return w.TryApply("-invoke=action."+name+".this", "-var=node_id="+nodeID)
}

func TestNodeActions(t *testing.T) {
	acctest.Needs(t, "1.14", "")
	w := start(t)
	_, err := w.Kapsule.AddPool(kapsule.PoolSpec{Name: "web", NodeType: "DEV1-M", Autoscaling: true, Size: 3, MinSize: 2, MaxSize: 5})
	w.Must(err)
	nodes := w.Kapsule.Nodes("web")
	// Each call loses its answer, and must still be made only once.
	w.AddFault(core.Fault{WritesOnly: true, AfterEffect: true, Status: http.StatusBadGateway})

	result := w.invoke("delete", "fr-par/"+nodes[0].ID).ExpectSuccess()
	equal(t, "progress is reported", strings.Contains(result.Output, `"type":"action_progress"`) && strings.Contains(result.Output, nodes[0].Name), true)
	equal(t, "nodes", len(w.Kapsule.Nodes("")), 2)
	w.invoke("delete", nodes[0].ID).ExpectSuccess()
	w.invoke("delete", nodes[1].ID).ExpectError("floor of 2")

	w.invoke("reboot", nodes[1].ID).ExpectSuccess()
	equal(t, "ready after the reboot", w.ready(), 2)
	w.invoke("replace", nodes[1].ID).ExpectSuccess()
	equal(t, "ready nodes", w.ready(), 2)
	equal(t, "nodes", len(w.Kapsule.Nodes("")), 2)
	equal(t, "the oldest node", w.Kapsule.Nodes("")[0].ID, nodes[2].ID)
	w.expectDrained(2)
	equal(t, "writes: a deletion, a reboot, and a growth with a deletion", len(w.Log().Writes()), 4)

	other, err := w.Kapsule.AddCluster(kapsule.ClusterSpec{})
	w.Must(err)
	_, err = w.Kapsule.AddPool(kapsule.PoolSpec{ClusterID: other.ID, Name: "theirs", NodeType: "DEV1-M", Size: 1, MaxSize: 1})
	w.Must(err)
	w.ResetLog()
	w.invoke("delete", w.Kapsule.Nodes("theirs")[0].ID).ExpectError("another cluster")
	w.invoke("reboot", nodes[0].ID).ExpectError("No such node")
	w.ExpectNoWrites()
}

func TestRebootLooksForTheNodeToGoDown(t *testing.T) {
	acctest.Needs(t, "1.14", "")
	w := start(t)
	_, err := w.Kapsule.AddPool(kapsule.PoolSpec{Name: "web", Size: 1})
	w.Must(err)
	id, reads := w.Kapsule.Nodes("web")[0].ID, 0
	w.AddFault(core.Fault{Method: "POST", Body: new(`{"id":"` + id + `","status":"ready"}`)})
	w.After(func(call core.Call) {
		if call.Matches("GET", "*/nodes/*") {
			if reads++; reads == 5 {
				_ = w.Kapsule.SetNodeStatus(id, "locked", "seen late")
			}
		}
	})
	w.invoke("reboot", id).ExpectError("seen late")
}

func TestDeleteNodeShrinksAFixedPoolWhoseBoundsArePinned(t *testing.T) {
	acctest.Needs(t, "1.14", "")
	for _, mode := range []core.FixedBounds{core.FixedBoundsIgnore, core.FixedBoundsRefuse, core.FixedBoundsKeep} {
		t.Run(string(mode), func(t *testing.T) {
			w := start(t, core.Modes{FixedBounds: mode, DeleteNodeAtMin: core.Refuse})
			_, err := w.Kapsule.AddPool(kapsule.PoolSpec{Name: "web", Size: 2, MinSize: 2, MaxSize: 2})
			w.Must(err)
			w.invoke("delete", w.Kapsule.Nodes("web")[0].ID).ExpectSuccess()
			equal(t, "size", w.only().Size, 1)
			w.expectDrained(1)
		})
	}
}

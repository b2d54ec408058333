package kapsule

import (
	"fmt"
	"testing"

	"github.com/scaleway/scaleway-sdk-go/scw"

	k8s "github.com/scaleway/scaleway-sdk-go/api/k8s/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

var threeToTen = scaling.Size{Autoscaling: true, Min: new(3), Max: new(10)}

func TestThePoolThatAutoscalesGetsWhatTheOthersLeave(t *testing.T) {
	for name, c := range map[string]struct {
		rule                           scaling.Size
		size, others, surge, low, high int
	}{
		"alone":                          {threeToTen, 5, 0, 0, 3, 10},
		"the surge raises no ceiling":    {threeToTen, 5, 0, 2, 3, 10},
		"beside a canary":                {threeToTen, 3, 1, 1, 3, 10},
		"others beyond the surge":        {threeToTen, 4, 4, 1, 3, 7},
		"others make up the floor":       {threeToTen, 1, 4, 1, 1, 7},
		"together below the floor":       {threeToTen, 1, 1, 0, 2, 9},
		"empty":                          {threeToTen, 0, 0, 0, 3, 10},
		"no ceiling below the pool size": {threeToTen, 6, 9, 1, 3, 6},
		"a fixed size":                   {scaling.Fixed(3), 3, 1, 1, 3, 3},
	} {
		if low, high := sharedBounds(c.rule, c.size, c.others, c.surge); low != c.low || high != c.high {
			t.Errorf("%s: bounds %d to %d, want %d to %d", name, low, high, c.low, c.high)
		}
	}
}

// withCanary returns a driver that has seen the pool "old" with ready nodes, and the target "new" with one node.
func withCanary(ready, surge int, canary k8s.NodeStatus) *zonePools {
	spec := Spec{Zones: []scw.Zone{"fr-par-1"}, Size: threeToTen, Intent: scaling.Intent{Policy: scaling.Policy{MaxSurge: scaling.Limit{Value: surge}}}}
	d := (&Service{}).Driver(Ref{Owner: "ours", PoolID: "old"}.with("new"), spec, Order{}).zones[0]
	d.currentIDs = []string{"new"}
	d.targetID, d.order, d.progress = "new", []string{"old", "new"}, &scaling.Progress{Start: ready + 1 - surge, Surge: &surge}
	tags := ownership.Marks{Owner: "ours"}.Tags()
	d.known["old"], d.known["new"] = &k8s.Pool{ID: "old", Size: uint32(ready), Tags: tags}, &k8s.Pool{ID: "new", Size: 1, Tags: tags}
	nodes := []*k8s.Node{{ID: "canary", PoolID: "new", Status: canary}}
	for i := range ready {
		nodes = append(nodes, &k8s.Node{ID: fmt.Sprint(i), PoolID: "old", Status: k8s.NodeStatusReady})
	}
	d.poolOf, d.serving, d.failed = map[string]string{}, map[string]int{}, map[string]int{}
	for _, pool := range d.owned() {
		d.membersOf(pool, nodes)
	}
	return d
}

func TestGrowthGoesToTheOldPoolUntilTheNewMachineIsAccepted(t *testing.T) {
	for accepted, want := range map[bool]string{false: "old", true: "new"} {
		d := withCanary(4, 1, k8s.NodeStatusReady)
		d.progress.Accepted = accepted
		if got := d.autoscaled().ID; got != want || d.targetScale(1).Autoscaling != accepted {
			t.Errorf("accepted %t: growth goes to %s, and the target has %+v", accepted, got, d.targetScale(1))
		}
	}
}

func TestACanaryThatNeverServedCountsTowardsNeitherBound(t *testing.T) {
	for _, status := range []k8s.NodeStatus{k8s.NodeStatusCreationError, k8s.NodeStatusNotReady} {
		d := withCanary(2, 0, status)
		d.giveUpOnCanary()
		if low, high := d.boundsOf("old", 2); low != 3 || high != 10 {
			t.Errorf("beside a canary in state %s, the old pool has bounds %d to %d, want 3 to 10", status, low, high)
		}
	}
}

func TestTheCeilingsAddUpToAtMostMaxSizePlusTheSurge(t *testing.T) {
	d := withCanary(4, 1, k8s.NodeStatusCreating)
	_, old := d.boundsOf("old", 4)
	if target := d.targetScale(1).Max; old+target > 11 {
		t.Errorf("the ceilings are %d and %d, over 10 plus 1", old, target)
	}
}

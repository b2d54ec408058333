package kapsule_test

import (
	"strings"
	"testing"

	k8s "github.com/scaleway/scaleway-sdk-go/api/k8s/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

func TestFixedBoundsModes(t *testing.T) {
	for mode, want := range map[string]struct{ status, sizes string }{
		"ignore": {"200", "4 <= 4 <= 4"},
		"refuse": {"400", "3 <= 3 <= 3"},
		"keep":   {"200", "1 <= 4 <= 9"},
	} {
		p := startPool(t, kapsule.PoolSpec{Size: 3}, "fixed_bounds="+mode)
		_ = p.update(k8s.UpdatePoolRequest{Size: count(4), MinSize: count(1), MaxSize: count(9)})
		p.Equal(p.lastStatus(), want.status)
		p.Equal(p.sizes(), want.sizes)
		_, _ = p.api.CreatePool(&k8s.CreatePoolRequest{ClusterID: kapsule.ClusterID, NodeType: "DEV1-M", Size: 1, MaxSize: count(2)})
		p.Equal(p.lastStatus(), want.status)
	}
}

func TestPinnedBoundsFollowTheSize(t *testing.T) {
	for _, mode := range []string{"ignore", "refuse"} {
		p := startPool(t, kapsule.PoolSpec{Autoscaling: true, Size: 3, MinSize: 1, MaxSize: 6}, "fixed_bounds="+mode)
		p.NoError(p.update(k8s.UpdatePoolRequest{Autoscaling: new(false)}))
		p.Equal(p.sizes(), "3 <= 3 <= 3")
		p.NoError(p.update(k8s.UpdatePoolRequest{Size: count(7)}))
		p.Equal(p.sizes(), "7 <= 7 <= 7")
		p.NoError(p.Kapsule.Resize(p.id, 2))
		p.Equal(p.sizes(), "2 <= 2 <= 2")
		p.NoError(p.update(k8s.UpdatePoolRequest{Autoscaling: new(true), MaxSize: count(5)}))
		p.Equal(p.sizes(), "2 <= 2 <= 5")
	}
}

func TestDeletingANodeKeepsTheSizeWithinTheBounds(t *testing.T) {
	const delayed = "delete_node_size_drop=delayed"
	fixed := kapsule.PoolSpec{Size: 3}
	atMin := kapsule.PoolSpec{Autoscaling: true, Size: 3, MinSize: 3, MaxSize: 6}
	for name, tc := range map[string]struct {
		spec                     kapsule.PoolSpec
		modes, now, later, nodes string
	}{
		"fixed":           {fixed, "delete_node_at_min=refuse", "2 <= 2 <= 2", "2 <= 2 <= 2", "2"},
		"fixed, delayed":  {fixed, delayed, "3 <= 3 <= 3", "2 <= 2 <= 2", "2"},
		"at min":          {atMin, "", "3 <= 3 <= 6", "3 <= 3 <= 6", "3"},
		"at min, delayed": {atMin, delayed, "3 <= 3 <= 6", "3 <= 3 <= 6", "3"},
		"bounds ignored":  {atMin, "bounds=ignore", "3 <= 2 <= 6", "3 <= 2 <= 6", "2"},
	} {
		t.Run(name, func(t *testing.T) {
			p := startPool(t, tc.spec, strings.Fields(tc.modes)...)
			p.NoError(p.deleteNode(0))
			p.Equal(p.sizes(), tc.now)
			p.Settle()
			p.Equal(p.sizes(), tc.later)
			p.Equal(len(p.Kapsule.Nodes(p.id)), tc.nodes)
		})
	}
}

func TestADelayedDropStopsAtARaisedMinimum(t *testing.T) {
	p := startPool(t, kapsule.PoolSpec{Autoscaling: true, Size: 3, MaxSize: 6}, "delete_node_size_drop=delayed")
	p.NoError(p.deleteNode(0))
	p.NoError(p.update(k8s.UpdatePoolRequest{MinSize: count(3)}))
	p.Settle()
	p.Equal(p.sizes(), "3 <= 3 <= 6")
	p.Equal(len(p.Kapsule.Nodes(p.id)), "3")
}

package poolkind

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

var scalewayTypes = [3]string{"PRO2-XXS", "PRO2-XS", "PRO2-S"}

// Kapsule is a Kapsule pool.
var Kapsule = &Kind{
	Name: "kapsule", Resource: "kubepool_kapsule_pool", Noun: "node", Zone: "fr-par-1", BootFailure: "no kernel",
	customization: `user_data = { cloud-init = "#cloud-config" }`,
	breakage:      `user_data = { cloud-init = "` + brokenUserData + `" }`,
	FourCPUs:      Medium, TwoCPUs: Small,
	required: fmt.Sprintf("cluster_id = %q", kapsule.ClusterID), typeArgument: "node_type", types: scalewayTypes,
	newCloud: func(w *acctest.Workspace, k *Kind) Cloud { return kapsuleCloud{w, k} },
}

type kapsuleCloud struct {
	w    *acctest.Workspace
	kind *Kind
}

func (c kapsuleCloud) Members() Members {
	var members Members
	for _, node := range c.w.Kapsule.Nodes("") {
		member := Member{ID: node.ID, GroupID: node.PoolID, Machine: c.kind.machineOf(node.NodeType), State: Starting}
		switch node.Status {
		case kapsule.StatusReady:
			member.State = Ready
		case kapsule.StatusCreationError:
			member.State = Failed
		case kapsule.StatusDeleting:
			member.State = Leaving
		}
		members = append(members, member)
	}
	return members
}

func (c kapsuleCloud) Groups() []Group {
	var groups []Group
	for _, pool := range c.w.Kapsule.Pools() {
		bounds := Bounds{Min: pool.Size, Max: pool.Size}
		if pool.Autoscaling && pool.Status != kapsule.StatusDeleting {
			bounds = Bounds{Autoscaling: true, Min: pool.MinSize, Max: pool.MaxSize}
		}
		groups = append(groups, Group{ID: pool.ID, Machine: c.kind.machineOf(pool.NodeType), Size: pool.Size, Bounds: bounds})
	}
	return groups
}

func (c kapsuleCloud) Marks() []string { return marksIn(c.w.Inventory().OfKind(kapsule.KindPool)) }

func (c kapsuleCloud) HasLabel(key, value string) bool {
	return c.w.Kapsule.Pools()[0].Labels[key] == value
}

func (c kapsuleCloud) ForcedRemovals() []string {
	var forced []string
	for _, removal := range c.w.Kapsule.Removals() {
		if !removal.Drained && removal.Status == kapsule.StatusReady {
			forced = append(forced, fmt.Sprintf("%s went undrained (%s)", removal.NodeName, removal.Reason))
		}
	}
	return forced
}

func (kapsuleCloud) Resizes(call core.Call) bool {
	return strings.Contains(call.Body, `"size"`) || call.Method == http.MethodDelete
}

// PublishedBounds returns the bounds of the oldest pool, which is the one that serves until a rollout has finished.
func (c kapsuleCloud) PublishedBounds(acctest.Values) Bounds {
	pools := c.w.Kapsule.Pools()
	if len(pools) == 0 {
		return Bounds{}
	}
	return Bounds{Autoscaling: pools[0].Autoscaling, Min: pools[0].MinSize, Max: pools[0].MaxSize}
}

func (c kapsuleCloud) AddUnmanaged(name string, size int) string {
	pool, err := c.w.Kapsule.AddPool(kapsule.PoolSpec{Name: name, NodeType: c.kind.Type(Small), Size: uint32(size)})
	c.w.Must(err)
	return pool.Region + "/" + pool.ID
}

// Grow tries the newest pool first, so it grows the old machine only if the new one has no room.
func (c kapsuleCloud) Grow(count int) {
	groups := c.Groups()
	for i := len(groups) - 1; i >= 0; i-- {
		added := min(count, groups[i].Bounds.Max-groups[i].Size)
		if added > 0 && c.w.Kapsule.Autoscale(groups[i].ID, groups[i].Size+added) == nil {
			count -= added
		}
	}
}

func (c kapsuleCloud) Resize(size int) {
	c.w.Must(c.w.Kapsule.Resize(c.Groups()[0].ID, size))
}

func (c kapsuleCloud) SetBoot(machine Machine, outcome Boot, after int) {
	rule := kapsule.BootRule{NodeType: c.kind.Type(machine), Skip: after, Stall: outcome == Stalls}
	if outcome == Fails {
		rule.Error = c.kind.BootFailure
	}
	c.w.Kapsule.SetBootRule(rule)
}

func (c kapsuleCloud) SetReady(id string, ready bool) {
	status := "not_ready"
	if ready {
		status = kapsule.StatusReady
	}
	_ = c.w.Kapsule.SetNodeStatus(id, status, "") // The node may have gone meanwhile.
}

func (c kapsuleCloud) SetQuota(limit int) { c.w.SetQuota(core.QuotaServers, limit) }

func (c kapsuleCloud) RefuseRemovals(after int) {
	c.w.AddFault(core.Fault{Method: http.MethodDelete, Path: "*/nodes/*", Skip: after, Status: http.StatusForbidden})
}

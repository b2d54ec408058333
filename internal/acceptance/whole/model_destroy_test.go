package whole_test

import (
	"cmp"
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

// destroy must leave the clones and, unless the state is stale, nothing else. A warning must name whatever it leaves.
func (h *history) destroy() {
	stop := h.w.Watch(h.cloud.checkClones)
	owner := h.w.Instances()[h.address()].Get("owner_id")
	var plan *acctest.Result
	if h.staleState {
		plan = h.w.TryPlan()
	}
	result := h.w.Destroy()
	warned := result
	if plan != nil && len(result.Changes) == 0 {
		warned = plan // Terraform drops the warnings of a destroy's refresh, and then has nothing to ask the provider to delete
	}
	h.w.Must(cmp.Or(stop(), h.cloud.checkClones()))

	left := h.w.Inventory().Created()
	for _, item := range left {
		whole := wholeOf(item, left)
		isClone := slices.Contains(h.cloud.clones, whole.ID)
		named := warned.Has("warning", whole.ID) || warned.Has("warning", whole.Name)
		// A kops group's servers may be named together, as those of the group.
		namedAsGroup := !isClone && warned.Has("warning", poolkind.DefaultName, "not this resource's owner_id")
		// Only its token ties the copy of an Exoscale pool to the resource, and a resource that is created anew has another.
		onExoscale := h.kind == poolkind.SKS || h.kind == poolkind.InstancePool
		unrelated := isClone && onExoscale && !slices.Contains(whole.Tags, "kubepool-owner="+owner)
		switch {
		case !isClone && !h.staleState:
			h.t.Fatalf("the destroy left %s %q (%s) %v; %s", item.Kind, item.Name, item.State, item.Tags, result)
		case item.Billed && !named && !namedAsGroup && !unrelated:
			h.t.Fatalf("the destroy left %s %q billing, and no warning names it; %s", whole.Kind, whole.Name, result)
		}
	}
}

// wholeOf returns the pool or the server that an item is part of, or else the item itself.
func wholeOf(item core.Item, all core.Items) core.Item {
	for _, other := range all {
		if other.ID == item.Parent {
			return wholeOf(other, all)
		}
	}
	return item
}

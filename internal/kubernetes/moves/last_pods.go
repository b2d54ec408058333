package moves

import (
	"fmt"
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// Some pods have a place only once their Node has gone: an empty Node still counts as a spread domain, and a member's
// successor may be ordered only after it. Such pods go last, all of a Node's at once, and the Node is removed before they are waited for.

// evictLastPods evicts the pods of the first Node that has only such pods left.
func (t *turn) evictLastPods() {
	for _, node := range sortedNames(t.Leaving) {
		last := t.stuck[node]
		if len(last) == 0 || len(last) < len(t.remainingOn(node)) || !t.mayGoLast(node, last) {
			continue
		}
		for _, pod := range last {
			if !t.clings(pod) && t.budgetRefusal(pod, 1) == "" {
				t.evict(pod, node)
			}
		}
		if t.acts() {
			delete(t.stuck, node)
			return
		}
	}
}

func (t *turn) mayGoLast(node string, last []*tenant) bool {
	if t.Outage {
		return true
	}
	// A workload's last pod does not wait for a machine to boot, unless the user has chosen to remove members first.
	isOnlyOne := func(pod *tenant) bool { return t.groupOf(pod).ready == 1 }
	_, unavailable := t.Policy.Limits(t.Batch.Count)
	mayAwaitSuccessor := unavailable > 0 || !slices.ContainsFunc(last, isOnlyOne)
	return !t.Batch.Kept && t.keepPace(last) && t.placesAfter([]string{node}, mayAwaitSuccessor)
}

// clings reports a pod whose replacements keep coming back to its Node, so that it can only go with the machine.
func (b *board) clings(pod *tenant) bool { return b.groupOf(pod).returns >= maxReturns }

// findPlacesWithout reports whether the pods that are waiting for a place will have one once the Nodes have gone.
func (b *board) findPlacesWithout(nodes []string) bool {
	return !b.Batch.Kept && b.placesAfter(nodes, true)
}

// placesAfter plays the removal of the Nodes, and reports whether every pod that is missed then has a place.
func (b *board) placesAfter(nodes []string, withSuccessors bool) bool {
	after := b.clone()
	after.sparesOld, after.reserves = false, nil // no machine goes on the word of an autoscaler
	for _, node := range nodes {
		after.removeNode(node)
	}
	after.placeWaiting()
	// With a surge or a shrink, the last old members get no successors of their own.
	moreAreComing := b.Batch.Replaces && len(after.New) < b.Batch.Count
	if len(after.homeless()) > 0 && withSuccessors && moreAreComing && !b.needsNoSuccessor {
		after.predictNodes()
		for _, node := range nodes {
			after.addNode(pick.Value(b.Node(node)).Zone())
		}
		after.placeWaiting()
	}
	return len(after.homeless()) == 0
}

// predictNodes must precede addNode, and the first change to which Nodes are old and new.
func (b *board) predictNodes() {
	if b.next == nil {
		b.next = b.NextNodes(b.pool)
	}
}

// remainingOn returns the pods that keep a leaving Node from being empty.
func (t *turn) remainingOn(node string) []*tenant {
	return pick.Where(t.tenantsOn(node), func(pod *tenant) bool { return !t.isLeftBehind(pod) })
}

// emptyNodes returns the leaving Nodes with no pod left to move. Pods that cling to one may go with it, as far as their pace allows.
func (t *turn) emptyNodes() (empty []string) {
	var clinging []*tenant
	for _, node := range sortedNames(t.Leaving) {
		remaining := t.remainingOn(node)
		if slices.ContainsFunc(remaining, func(pod *tenant) bool { return !t.clings(pod) }) {
			continue
		}
		if len(remaining) == 0 || t.Outage || (!t.Batch.Kept && t.keepPace(slices.Concat(clinging, remaining))) {
			clinging, empty = append(clinging, remaining...), append(empty, node)
		}
	}
	return empty
}

// describeStuck explains the pods that keep the drain from ending.
func (t *turn) describeStuck() (waits []Wait) {
	for _, node := range sortedNames(t.Leaving) {
		for _, pod := range t.stuck[node] {
			wait := Wait{Kind: Stuck, Pod: pod.Pod, Node: node}
			if t.clings(pod) {
				wait.Reason = fmt.Sprintf("tolerates the taint of a cordon (%s), so its replacements keep coming back to Node %s. "+
					"Narrow that toleration, or spread the pods over more Nodes", workloads.CordonTaintKey, node)
			} else {
				wait.Reason, wait.rule = t.whyNoPlace(pod)
			}
			waits = append(waits, wait)
		}
	}
	return waits
}

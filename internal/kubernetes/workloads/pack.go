package workloads

import (
	"fmt"
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// party is a pod with its companions, which look for one Node together. Most pods are a party of one.
type party []*Pod

// parties groups pods that are still on their Nodes, and keeps their order.
func (l *Layout) parties(pods []*Pod) []party {
	ungrouped := make(map[*Pod]bool, len(pods))
	for _, pod := range pods {
		ungrouped[pod] = true
	}
	var parties []party
	for _, pod := range pods {
		if !ungrouped[pod] {
			continue
		}
		together := party{pod}
		for _, companion := range l.Companions(pod) {
			if ungrouped[companion] {
				together = append(together, companion)
				delete(ungrouped, companion)
			}
		}
		parties = append(parties, together)
	}
	return parties
}

// splitParties sets the parties in which some pod passes apart from the others.
func splitParties(parties []party, passes func(*Pod) bool) (passing, others []party) {
	for _, together := range parties {
		if slices.ContainsFunc(together, passes) {
			passing = append(passing, together)
		} else {
			others = append(others, together)
		}
	}
	return passing, others
}

func singly(pods []*Pod) []party {
	parties := make([]party, len(pods))
	for i, pod := range pods {
		parties[i] = party{pod}
	}
	return parties
}

// placeInTurn gives the first parties the first claim. Those that find no Node try again among the second, which they may need beside them.
func (r *Room) placeInTurn(first, second []party) (left []*Pod) {
	return r.placeAll(slices.Concat(singly(r.placeAll(first)), second))
}

// placeAll puts lifted pods on the first Node that takes them, and returns those that none does.
// These are tried again, one by one, as long as others find a Node: that can bring a pod's partner, or even out its spread.
func (r *Room) placeAll(parties []party) (left []*Pod) {
	for {
		mayHelp := false
		for _, together := range parties {
			placed := r.place(together)
			if !placed {
				left = append(left, together...)
			}
			mayHelp = mayHelp || placed || len(together) > 1
		}
		if !mayHelp || len(left) == 0 {
			return left
		}
		parties, left = singly(left), nil
	}
}

func (r *Room) place(together party) bool {
	if r.placeOn(together, r.nodes) {
		return true
	}
	// The zones take turns, as far as the pods allow.
	for turn := range r.next {
		next := r.next[(r.added+1+turn)%len(r.next)]
		if !next.allows(r.layout.index.cluster, together) {
			continue
		}
		grown := r.clone()
		name := grown.grow(next)
		if !grown.placeOn(together, []string{name}) {
			continue
		}
		if grown.added > scaling.MaxMembers {
			// Beyond the size of any pool, Nodes are only counted.
			grown.layout, grown.nodes = r.layout, r.nodes
		}
		*r = *grown
		return true
	}
	return false
}

// grow adds a Node with a hostname of its own, and returns its name.
func (r *Room) grow(next NextNode) string {
	r.added++
	name := fmt.Sprintf("%s-%d", next.Node.Name, r.added)
	r.layout.AddNode(next.Node.Named(name), next.Pods)
	r.nodes = append(r.nodes, name)
	return name
}

// placeOn puts a whole party on one of the Nodes, or changes nothing.
func (r *Room) placeOn(together party, nodes []string) bool {
	if len(together) == 1 {
		spot, found := r.layout.find(together[0], nodes, r.preemptible)
		if found {
			r.settle(together[0], spot)
		}
		return found
	}
	for _, name := range nodes {
		if !slices.ContainsFunc(together, func(pod *Pod) bool { return r.mayTake(pod, name) }) {
			continue
		}
		trial := &Room{layout: r.layout.Clone(), nodes: []string{name}, preemptible: r.preemptible}
		trial.placeAll(singly(together))
		if !slices.ContainsFunc(together, func(pod *Pod) bool { return trial.layout.NodeOf(pod) == "" }) {
			r.layout = trial.layout
			r.hasPreempted = r.hasPreempted || trial.hasPreempted
			return true
		}
	}
	return false
}

func (r *Room) mayTake(pod *Pod, node string) bool {
	_, found := r.layout.find(pod, []string{node}, r.preemptible)
	return found
}

func (r *Room) settle(pod *Pod, spot Spot) {
	for _, victim := range spot.Preempted {
		r.layout.Lift(victim)
		r.hasPreempted = true
	}
	r.layout.Put(pod, spot.Node)
	// Put has just made this entry, so no clone shares it yet.
	r.layout.node(spot.Node).packed = true
}

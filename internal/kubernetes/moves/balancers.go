package moves

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// balancers keeps each Service with externalTrafficPolicy Local reachable: it needs a ready pod on a Node that is in the load balancers.
// That only orders the moves of a drain and never stops one, so a rehearsal leaves it empty.
type balancers struct {
	services []*service
	// out holds the Nodes that are not in the load balancers.
	out workloads.Names
}

type service struct {
	// ready holds the Node of each ready pod.
	ready map[*workloads.Pod]string
	// coming is set while a pod will be ready on a Node that stays: it is on the move, or has yet to leave a Node that is out.
	coming bool
}

func (b *board) newBalancers() balancers {
	all := balancers{out: workloads.Names{}}
	if b.rehearsing {
		return all
	}
	for _, node := range b.Nodes {
		all.out[node.Name] = node.OutOfBalancers
	}
	for _, local := range b.LocalServices {
		own := &service{ready: map[*workloads.Pod]string{}}
		for _, pod := range b.Pods {
			if pod.Namespace != local.Namespace || !local.Selector.Matches(labels.Set(pod.Labels)) {
				continue
			}
			if pod.Ready {
				own.ready[pod] = pod.Node
			}
			if at, isTenant := b.tenantAt[pod]; isTenant {
				onTheMove := b.groupOf(&b.tenants[at]).onTheMove()
				own.coming = own.coming || onTheMove || (pod.Ready && b.Leaving[pod.Node] && all.out[pod.Node])
			}
		}
		all.services = append(all.services, own)
	}
	return all
}

// reachable reports whether the Service has a ready pod in the load balancers, apart from those that go.
func (all balancers) reachable(s *service, goes func(pod *workloads.Pod, node string) bool) bool {
	for pod, node := range s.ready {
		if !all.out[node] && !goes(pod, node) {
			return true
		}
	}
	return false
}

// withdraw takes out those of the leaving Nodes that every Service can do without, and returns their names.
func (all balancers) withdraw(leaving workloads.Names) (withdrawn []string) {
	for _, name := range all.stillIn(sortedNames(leaving)) {
		goes := func(_ *workloads.Pod, node string) bool { return node == name }
		stays := func(*workloads.Pod, string) bool { return false }
		if slices.ContainsFunc(all.services, func(s *service) bool { return all.reachable(s, stays) && !all.reachable(s, goes) }) {
			continue
		}
		all.out[name], withdrawn = true, append(withdrawn, name)
		for _, s := range all.services {
			for pod, node := range s.ready {
				s.coming = s.coming || (node == name && !pod.BelongsToNode())
			}
		}
	}
	return withdrawn
}

func (all balancers) stillIn(nodes []string) []string {
	return pick.Where(nodes, func(name string) bool { return !all.out[name] })
}

// spares reports whether a pod may go. It must wait if it is the last that a Service is reached through, and another is coming.
func (all balancers) spares(t *tenant) bool {
	return !slices.ContainsFunc(all.services, func(s *service) bool {
		node, serves := s.ready[t.Pod]
		return serves && !all.out[node] && s.coming && !all.reachable(s, func(pod *workloads.Pod, _ string) bool { return pod == t.Pod })
	})
}

// lose takes in a pod's eviction.
func (all balancers) lose(t *tenant) {
	for _, s := range all.services {
		if _, serves := s.ready[t.Pod]; serves {
			delete(s.ready, t.Pod)
			s.coming = true
		}
	}
}

package drain

import (
	"slices"
	"sync"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/moves"
)

// Turns lets one pool of a cluster have pods on the move at a time, so that a workload
// which runs on several pools keeps its pace. Their machines still come and go side by side. The zero value is ready.
type Turns struct{ byServer sync.Map }

// takeTurn returns what to wait for while another pool has the turn.
func (p *Pool) takeTurn() (pending string) {
	holder, _ := p.Turns.byServer.LoadOrStore(p.cluster.Client().Server(), p)
	if holder == p {
		return ""
	}
	p.waiting = clock{}
	return "the pods of " + holder.(*Pool).cluster.What + " to move first"
}

func (p *Pool) takeTurnUnless(later bool) (pending string) {
	if later {
		return ""
	}
	return p.takeTurn()
}

// passTurn gives the turn up, unless pods that this pool has moved are still missing.
func (p *Pool) passTurn(v *view) {
	isMissing := func(wait moves.Wait) bool { return wait.Kind != moves.Lasting }
	if !p.holdsTurn && !slices.ContainsFunc(moves.Settle(v.Situation), isMissing) {
		p.dropTurn()
	}
}

func (p *Pool) dropTurn() {
	if p.mirror != nil {
		p.Turns.byServer.CompareAndDelete(p.cluster.Client().Server(), p)
	}
}

package clients

import (
	"sync"

	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// PoolKey names a pool by its configuration. A part that is not known yet is empty.
type PoolKey struct {
	Type    string `json:"type"`
	Cluster string `json:"cluster"`
	Name    string `json:"name"`
}

// Successor is what the plan of a new pool has decided. Terraform hands that plan's private state
// to the Delete of the pool that it replaces, if there is one, and to no other.
type Successor struct {
	Key PoolKey `json:"key"`
	// Priced is false if the plan left the cost unknown. Price is nil for a pool that has none.
	Priced bool           `json:"priced"`
	Price  *scaling.Price `json:"price"`
}

// Ledger tells the plan of a new pool what went before it in this run. Terraform plans a first create,
// the return of a pool that was deleted by hand and the second half of a replacement all alike, with no prior state.
type Ledger struct {
	mu sync.Mutex
	// refreshed says of each pool that a refresh has looked for whether it was found.
	refreshed  map[PoolKey]bool
	successors []Successor
	// removed has the pools whose removal is planned, and excused the errors that a tainted pool's plan has shown as warnings.
	removed map[PoolKey]bool
	excused map[PoolKey][]problem.Problem
}

func (l *Ledger) lock() (unlock func()) {
	l.mu.Lock()
	if l.refreshed == nil {
		l.refreshed, l.removed, l.excused = map[PoolKey]bool{}, map[PoolKey]bool{}, map[PoolKey][]problem.Problem{}
	}
	return l.mu.Unlock
}

// NoteRefresh records the outcome of a refresh, which Terraform makes before it plans the same resource.
func (l *Ledger) NoteRefresh(key PoolKey, found bool) {
	defer l.lock()()
	l.refreshed[key] = l.refreshed[key] || found
}

// Refreshed reports whether the state had a pool of this name, and if so whether the cloud still has it.
func (l *Ledger) Refreshed(key PoolKey) (inState, found bool) {
	defer l.lock()()
	found, inState = l.refreshed[key]
	return inState, found
}

// A pool that moves to another address with no `moved` block is planned just as a tainted one is, and is also
// planned for removal. Its errors must then fail the plan, whichever of the two plans Terraform asks for first.

// NoteRemoval records that a pool's removal is planned. It returns the errors that were excused for a pool of the same name.
func (l *Ledger) NoteRemoval(key PoolKey) []problem.Problem {
	defer l.lock()()
	l.removed[key] = true
	return l.excused[key]
}

// Excuse records the errors of a pool that seems to be tainted. It reports false if the pool has moved instead.
func (l *Ledger) Excuse(key PoolKey, problems []problem.Problem) bool {
	defer l.lock()()
	l.excused[key] = problems
	return !l.removed[key]
}

// NoteReplaced records that a pool is being deleted to make way for a successor.
func (l *Ledger) NoteReplaced(successor Successor) {
	defer l.lock()()
	l.successors = append(l.successors, successor)
}

// Successor returns the earlier plan of a pool whose predecessor this apply has deleted.
func (l *Ledger) Successor(key PoolKey) (successor Successor, found bool) {
	defer l.lock()()
	fits := func(planned, actual string) bool { return planned == "" || planned == actual }
	for _, candidate := range l.successors {
		switch planned := candidate.Key; {
		case planned == key:
			return candidate, true
		case planned.Type == key.Type && fits(planned.Cluster, key.Cluster) && fits(planned.Name, key.Name):
			successor, found = candidate, true
		}
	}
	return successor, found
}

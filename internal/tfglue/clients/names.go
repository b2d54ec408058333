package clients

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// quiet is how long no other pool must have come up before a plan is taken to have shown them all. Terraform never says that it has.
const quiet = 500 * time.Millisecond

// Names is what one plan does to the names of its pools. Terraform plans them in no order. The zero value is ready.
type Names struct {
	mu sync.Mutex
	// known are the names of the pools and kops clusters that have come up so far. lastNews is when the latest did.
	known    []string
	lastNews time.Time
	growing  []PoolKey
	changes  []NameChange
	warned   bool
}

// NameChange is a resource that gives up a name, or takes one.
type NameChange struct {
	Key PoolKey
	// Zone is empty for a kind whose names are unique across zones.
	Zone  string
	Takes bool
	// Harmless is set if the resource is created or deleted as a whole, and its pods do not matter.
	Harmless bool
}

func (n *Names) locked(do func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	do()
}

// Note adds to the names that allow_outage can match.
func (n *Names) Note(names ...string) {
	n.locked(func() { n.known, n.lastNews = append(n.known, names...), time.Now() })
}

// NoteGrowth records a pool that the plan creates or grows.
func (n *Names) NoteGrowth(key PoolKey) {
	n.locked(func() { n.growing, n.lastNews = append(n.growing, key), time.Now() })
}

// awaitOthers returns once done holds, or no other pool has come up for a while. It calls done with the lock held.
func (n *Names) awaitOthers(ctx context.Context, done func() bool) {
	began := time.Now()
	_ = cloudapi.Waiter{Interval: quiet / 20}.Until(ctx, func(context.Context) (pending string, _ error) {
		n.locked(func() {
			if !done() && min(time.Since(began), time.Since(n.lastNews)) < quiet {
				pending = "the other pools of this plan"
			}
		})
		return pending, nil
	})
}

// Growing returns the names of the other pools that the plan creates or grows, and that may be in the same cluster.
func (n *Names) Growing(ctx context.Context, beside PoolKey) (names []string) {
	n.awaitOthers(ctx, func() bool {
		for _, key := range n.growing {
			mayShareCluster := key.Cluster == "" || beside.Cluster == "" || key.Cluster == beside.Cluster
			if key != beside && mayShareCluster && !slices.Contains(names, key.Name) {
				names = append(names, key.Name)
			}
		}
		return len(names) > 0
	})
	slices.Sort(names)
	return names
}

// WarnOfUnmatched warns once of the names in allow_outage that match no pool. neighbours lists those of one cluster, and is called only if there are any.
func (n *Names) WarnOfUnmatched(ctx context.Context, outages scaling.Outages, neighbours func() []string) (warnings []problem.Problem) {
	var unmatched []string
	allMatch := func() bool {
		unmatched = pick.Where(outages, func(name string) bool { return name != scaling.AnyOutage && !slices.Contains(n.known, name) })
		return len(unmatched) == 0
	}
	done := false
	n.locked(func() { done = allMatch() })
	if done {
		return nil
	}
	n.Note(neighbours()...)
	n.locked(func() { done, n.warned = n.warned, true })
	if done {
		return nil
	}
	n.awaitOthers(ctx, allMatch)
	for _, name := range unmatched {
		warnings = append(warnings, problem.Warnf("", "A name in allow_outage matches no pool",
			"This plan has seen no pool, instance group or kops cluster named %q. Use its `name` or `cluster_name`, not the resource's address. "+
				"If the pool has gone, take the name out of allow_outage or KUBEPOOL_ALLOW_OUTAGE.", name))
	}
	return warnings
}

// Change records a change, and refuses a name that passes from one resource to another. The second of the two to be planned gets the error.
func (n *Names) Change(change NameChange) (problems []problem.Problem) {
	n.locked(func() {
		clashes := slices.ContainsFunc(n.changes, func(other NameChange) bool {
			return other.Key == change.Key && other.Zone == change.Zone && other.Takes != change.Takes && (!other.Harmless || !change.Harmless)
		})
		n.changes = append(n.changes, change)
		if clashes && change.Key.Name != "" {
			problems = append(problems, problem.Errorf("", "The name "+change.Key.Name+" passes from one resource to another",
				"One resource gives up the name %q, and another takes it, as after a change to for_each keys or to a list under count. "+
					"Terraform would delete or rename a running pool to make the same one again. Tell it that the pool has only moved:\n\n"+
					"  moved {\n    from = %s.<old address>\n    to   = %[2]s.<new address>\n  }\n\n"+
					"If it is to be another pool, give it another name, or apply the two changes one after the other.", change.Key.Name, change.Key.Type))
		}
	})
	return problems
}

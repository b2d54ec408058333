package moves_test

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/moves"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

var seeds = flag.Uint64("seeds", 60, "how many random clusters each property is tried on")

// run takes a world through a rollout with the same calls as an apply. Members boot and go at once.
type run struct {
	*world
	goal     scaling.Goal
	observed scaling.Observed
	history  moves.History
	needed   int
	// milliCPU is what a new Node offers.
	milliCPU int64
}

func newRun(seed uint64) *run {
	w, zones := randomWorld(seed)
	policy := scaling.DefaultPolicy()
	policy.CanaryTime = 10 * time.Second
	switch w.random.IntN(6) {
	case 0:
		policy.MaxSurge, policy.MaxUnavailable = scaling.Limit{}, scaling.Limit{Value: 1}
	case 1:
		policy.MaxSurge, policy.MaxUnavailable = scaling.Limit{Value: 2}, scaling.Limit{Value: 1}
	case 2:
		policy.Strategy, policy.SoakTime = scaling.BlueGreen, 0
	}
	r := &run{world: w, goal: scaling.Goal{Intent: scaling.Intent{Cause: scaling.Machine, Policy: policy}, Spread: scaling.Spread{Zones: zones}}}
	r.goal.Size = scaling.Fixed(len(w.nodes))
	if w.random.IntN(3) == 0 {
		r.goal.Size = scaling.Size{Autoscaling: true, Min: new(len(zones)), Max: new(2 * len(w.nodes))}
	}
	r.milliCPU = []int64{4000, 4000, 3000, 2000}[w.random.IntN(4)]
	for _, n := range w.nodes {
		r.addMember(n)
	}
	r.observed.Untried = true
	return r
}

func (r *run) addMember(n *node) {
	r.observed.Members = append(r.observed.Members, scaling.Member{
		ID: n.name, Name: n.name, Zone: n.zone, Machine: fmt.Sprint(n.old), State: scaling.Ready, Outdated: n.old, CreatedAt: time.Unix(int64(r.made), 0),
	})
}

func (r *run) look(batch scaling.Batch) (*moves.Situation, moves.Pool) {
	s := &moves.Situation{
		Cluster: r.snapshot(), Rules: moves.Rules{What: "the pool", Policy: r.goal.Policy, Unproven: true},
		Now: r.now, Batch: batch, Leaving: workloads.Names{}, History: &r.history,
	}
	s.Old, s.New, s.Change.Zones = workloads.Names{}, workloads.Names{}, r.goal.Spread.Zones
	s.Change.Hardware = &workloads.Hardware{MilliCPU: r.milliCPU}
	pool := moves.Pool{Goal: r.goal, NodesOf: map[string][]string{}}
	for _, n := range r.nodes {
		pool.NodesOf[n.name] = []string{n.name}
		if n.old {
			s.Old[n.name] = true
		} else {
			s.New[n.name] = true
		}
	}
	for _, m := range batch.Chosen {
		s.Leaving[m.ID] = true
	}
	r.history.Observe(s)
	return s, pool
}

// apply returns "" if the rollout has finished, and otherwise why not.
func (r *run) apply() string {
	s, pool := r.look(scaling.Batch{})
	prediction := moves.Predict(s, pool, r.observed)
	if prediction.Stop != nil {
		return prediction.Stop.Error()
	}
	r.needed = prediction.Needed
	for range 200 {
		step := scaling.Next(r.observed, r.goal)
		r.observed.Progress = step.Progress
		stop := ""
		switch step.Action {
		case scaling.Record:
		case scaling.Add:
			for range step.Count {
				r.addMember(r.addNode(slices.Max([]string{step.Zone, "a"}), false, r.milliCPU))
			}
			r.idle()
		case scaling.TryPod:
			r.observed.Untried = false
			_, stop = r.move(scaling.Batch{})
		case scaling.Remove, scaling.Drain:
			stop = r.depart(step.Batch(r.observed.Members, r.goal))
		default:
			return r.settle()
		}
		if stop != "" {
			return stop
		}
	}
	return "the rollout never ends"
}

// idle stands for the time that a machine takes to boot.
func (r *run) idle() {
	for range 12 {
		r.tick()
	}
}

func (r *run) depart(batch scaling.Batch) (stop string) {
	s, pool := r.look(scaling.Batch{})
	admission := moves.Admit(s, pool, batch)
	if batch.Replaces && r.needed > batch.Count {
		admission = moves.Admission{Needed: r.needed}
	}
	switch {
	case admission.Stop != nil:
		return admission.Stop.Error()
	case admission.Needed > 0:
		r.observed = r.observed.Needing(admission.Needed, batch)
		return ""
	}
	batch.Chosen = admission.Members
	empty, stop := r.move(batch)
	for _, name := range empty {
		at := slices.IndexFunc(r.observed.Members, func(m scaling.Member) bool { return m.ID == name })
		r.observed.Members[at].Drained = true
		if !batch.Kept {
			r.observed.Members = slices.Delete(r.observed.Members, at, at+1)
			r.removeNode(name)
		}
	}
	return stop
}

func (r *run) cordon(closed func(*node) bool) {
	for _, n := range r.nodes {
		drained := slices.ContainsFunc(r.observed.Members, func(m scaling.Member) bool { return m.ID == n.name && m.Drained })
		n.cordoned, n.tainted = closed(n) || drained, n.old
	}
}

// patience is how many seconds a wait may see no pod leave or come back.
const patience = 100

func (r *run) move(batch scaling.Batch) (empty []string, stop string) {
	defer r.cordon(func(*node) bool { return false })
	closed := func(n *node) bool {
		return (batch.ClosesAll && n.old) || slices.ContainsFunc(batch.Chosen, func(m scaling.Member) bool { return m.ID == n.name })
	}
	r.cordon(closed)
	for events, idle := -1, 0; ; idle++ {
		s, _ := r.look(batch)
		r.history.Watch(s, s.Leaving)
		step := moves.Next(s)
		if r.reopen(step, closed) {
			continue
		}
		r.carryOut(s, step)
		if events != r.history.Events {
			events, idle = r.history.Events, 0
		}
		switch {
		case step.Over:
			return step.Empty, ""
		case idle > patience:
			return nil, fmt.Sprint("out of time: ", step.Waits)
		}
		r.measure()
		r.tick()
	}
}

// reopen lifts the cordons of the Nodes that single pods have left, once those are back. It reports whether there were any.
func (r *run) reopen(step moves.Step, closed func(*node) bool) bool {
	if step.AwaitsMovedPods() {
		return false
	}
	isCordoned := func(n *node) bool { return n.cordoned }
	before := pick.Count(r.nodes, isCordoned)
	r.cordon(closed)
	return pick.Count(r.nodes, isCordoned) < before
}

func (r *run) carryOut(s *moves.Situation, step moves.Step) {
	for _, moved := range slices.Concat(step.Evict, step.Restart) {
		r.history.Watch(s, workloads.Names{moved.Node: true})
		r.nodeNamed(moved.Node).cordoned = true
	}
	for _, moved := range step.Evict {
		evicted := r.podNamed(moved.UID)
		evicted.ready, evicted.terminating = false, true
		r.history.NoteEvicted(moved, step)
	}
	for _, moved := range step.Restart {
		r.podNamed(moved.UID).restarting = r.podNamed(moved.UID)
		r.history.NoteRestarted(moved, step)
	}
}

func (r *run) settle() string {
	var step moves.Step
	for range patience {
		s, _ := r.look(scaling.Batch{})
		step = moves.MakeRoom(s)
		switch {
		case len(step.Waits) == 0:
			return ""
		case !r.reopen(step, func(*node) bool { return false }):
			r.carryOut(s, step)
		}
		r.measure()
		r.tick()
	}
	return fmt.Sprint("out of time: ", step.Waits)
}

func (r *run) String() string {
	var text strings.Builder
	policy := r.goal.Policy
	fmt.Fprintf(&text, "%s, surge %v, unavailable %v, autoscaling %t, new Nodes of %dm",
		policy.Strategy, policy.MaxSurge, policy.MaxUnavailable, r.goal.Size.Autoscaling, r.milliCPU)
	for _, a := range r.apps {
		fmt.Fprintf(&text, "\n%s %s: %d of %dm, budget %d, spread %q, apart %q", a.kind, a.name, a.replicas, a.milliCPU, a.budget, a.spread, a.apart)
	}
	for _, n := range r.nodes {
		fmt.Fprintf(&text, "\n%s in %s, old %t:", n.name, n.zone, n.old)
		for _, p := range pick.Where(r.pods, func(p *pod) bool { return p.node == n }) {
			text.WriteString(" " + p.name)
		}
	}
	return text.String()
}

func TestAGoodChangeKeepsThePaceAndFinishesOrStopsBeforeItsFirstEviction(t *testing.T) {
	outcomes := map[string]int{}
	for seed := range *seeds {
		r := newRun(seed)
		stop := r.apply()
		summary, _, _ := strings.Cut(stop, ":")
		outcomes[summary]++
		if stop != "" && r.history.Disrupted {
			t.Errorf("seed %d stopped half way: %s\n%s", seed, stop, r)
		}
		for _, a := range r.apps {
			if a.fewest < a.floor() || (stop == "" && r.ready(a) < a.replicas) {
				t.Errorf("seed %d: %s fell to %d and ends with %d\n%s", seed, a.name, a.fewest, r.ready(a), r)
			}
		}
		// With the same machine and a surge, only a spread that needs more pods down than the pace allows is a reason to stop.
		if surges := r.goal.Policy.MaxSurge.Value > 0; stop != "" && surges && r.milliCPU == 4000 && !strings.Contains(stop, "topology spread") {
			t.Errorf("seed %d was refused: %s\n%s", seed, stop, r)
		}
	}
	for _, summary := range slices.Sorted(maps.Keys(outcomes)) {
		t.Logf("%4d %s", outcomes[summary], summary)
	}
	if finished := outcomes[""]; finished < int(*seeds)*2/3 {
		t.Errorf("only %d of %d rollouts finished", finished, *seeds)
	}
}

func TestWorkloadsThatCrashOnTheNewNodesEachLoseAtMostOnePod(t *testing.T) {
	for seed := range *seeds {
		r := newRun(seed)
		var crashing []*app
		for i, a := range r.apps {
			if i == 0 || r.random.IntN(3) == 0 {
				a.crashAfter = time.Duration(r.random.IntN(2)) * 5 * time.Second
				crashing = append(crashing, a)
			}
		}
		stop := r.apply()
		r.idle()
		if stop == "" && len(crashing) > 0 {
			t.Errorf("seed %d finished\n%s", seed, r)
		}
		for _, a := range crashing {
			if a.fewest < a.replicas-1 {
				t.Errorf("seed %d: %s fell to %d (%s)\n%s", seed, a.name, a.fewest, stop, r)
			}
		}
	}
}

package moves

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// Prediction is what an operation will do to pods, if those that have a place become ready there.
type Prediction struct {
	// Stop is why it cannot finish. The rest then holds only what came before.
	Stop *problem.Problem
	// LacksRoom is set with Stop if more Nodes in other pools may help.
	LacksRoom bool
	// Needed is 0 unless the pool has to grow for its pods. It is then the count that it ends with.
	Needed int
	// Moved are the pods that leave their Nodes.
	Moved []*workloads.Pod
	// Down are the pods that leave their workload with none that is ready, until their replacement is.
	Down []*workloads.Pod
	// Awaited are the pods that the drain has to wait for, with the reason.
	Awaited []workloads.Obstacle
	// Lost are the running pods that nothing makes again.
	Lost []*workloads.Pod
	// Layout is where the pods end up, and Pending are those that then have no Node. Neither means anything after a Stop.
	Layout  *workloads.Layout
	Pending []*workloads.Pod
}

// rehearsal is a whole operation, played on a board and on a list of members.
type rehearsal struct {
	*board
	pool     Pool
	observed scaling.Observed
	Prediction
	noted map[*workloads.Pod]bool
}

// Predict plays an operation to its end: scaling.Next moves the machines, and Next the pods. observed needs only its members and progress.
func Predict(s *Situation, pool Pool, observed scaling.Observed) Prediction {
	r := newOperation(s, pool, observed)
	count := pool.Goal.Target(observed.Members)
	if observed.Progress != nil {
		count = pool.Goal.Size.Target(observed.Progress.Start)
	}
	replaces := len(s.Old) > 0 && count > 0
	if data := r.dataOn(s.Old); len(data) > 0 && !s.Policy.IgnorePods && !s.Outage {
		return Prediction{Stop: r.wouldLoseData(data)}
	}
	if crashing := r.crashingWhereTheyGo(); len(crashing) > 0 {
		return Prediction{Stop: r.wouldCrash(crashing)}
	}
	var forecast workloads.Forecast
	if replaces {
		forecast = r.withoutUnchecked().Forecast(s.Rollout)
	}
	if len(forecast.Stranded) > 0 {
		return Prediction{Stop: r.nowhereToRun(forecast.Stranded)}
	}
	most, _ := pool.ceiling(count)
	// The members that a pause holds back keep their pods, so the pool grows only as each batch needs it.
	if wanted := min(forecast.Wanted, most); wanted > count && pool.Goal.Policy.PauseAt == nil {
		r.observed.Needed = wanted
	}
	r.run()
	if r.observed.Needed > count {
		r.Needed = r.observed.Needed
	}
	if r.Stop != nil && forecast.Needed > most {
		r.Stop = r.tooSmall(pool, count, forecast.Needed)
	}
	r.finish()
	r.LacksRoom = r.Stop != nil && r.foundNoRoom
	return r.Prediction
}

// PredictVacating is Predict for a drain of Nodes that stay.
func PredictVacating(s *Situation, nodes workloads.Names) Prediction {
	r := &rehearsal{board: newRehearsal(s).clone(), noted: map[*workloads.Pod]bool{}}
	batch := scaling.Batch{Kept: true}
	if left, why := r.empty(nodes, batch, r.note); len(left) > 0 {
		r.Stop = r.cannotDrain(Pool{}, batch, why)
		r.LacksRoom = r.foundNoRoom
	}
	return r.Prediction
}

func newOperation(s *Situation, pool Pool, observed scaling.Observed) *rehearsal {
	pool.NodesOf = maps.Clone(pool.NodesOf)
	r := &rehearsal{board: newRehearsal(s).clone(), pool: pool, noted: map[*workloads.Pod]bool{}}
	r.observed = scaling.Observed{Progress: observed.Progress, Untried: s.Unproven}
	for _, m := range observed.Members {
		switch {
		case m.State == scaling.Leaving:
			r.removeNodesOf(m)
			continue
		case m.State == scaling.Pending && !m.Outdated:
			// It is joining, and the real Node may not be ready for pods yet.
			r.removeNodesOf(m)
			m.State, m.Unlisted = scaling.Ready, false
			r.pool.NodesOf[m.ID] = r.join(m.Zone)
		}
		m.Inherited, m.Overdue = true, false
		r.observed.Members = append(r.observed.Members, m)
	}
	r.land()
	return r
}

// withoutUnchecked returns the cluster less the pods that need no place.
func (b *board) withoutUnchecked() *workloads.Cluster {
	cluster := *b.Cluster
	cluster.Pods = pick.Where(b.Pods, func(pod *workloads.Pod) bool {
		needsNoPlace := b.paceOf(pod) == unchecked && !pod.BelongsToNode()
		return !needsNoPlace || (pod.Node != "" && !b.Old[pod.Node])
	})
	return &cluster
}

func (r *rehearsal) removeNodesOf(m scaling.Member) {
	for _, name := range r.pool.NodesOf[m.ID] {
		r.removeNode(name)
	}
}

func (r *rehearsal) join(zone string) []string {
	if name := r.addNode(zone); name != "" {
		return []string{name}
	}
	return nil
}

func (r *rehearsal) run() {
	// Each member takes a few steps at the most. The bound only keeps a fault in the rules from hanging a plan.
	for range 10 * scaling.MaxMembers {
		step := scaling.Next(r.observed, r.pool.Goal)
		r.observed.Progress = step.Progress
		switch step.Action {
		case scaling.Record:
		case scaling.Add:
			r.add(step)
		case scaling.TryPod:
			r.observed.Untried = false
			r.rehearse(r.note)
		case scaling.Remove, scaling.Drain:
			r.takeAway(step.Batch(r.observed.Members, r.pool.Goal))
		default:
			return
		}
		if r.Stop != nil {
			return
		}
	}
}

func (r *rehearsal) add(step scaling.Step) {
	members := r.observed.Members
	zone, newest := step.Zone, time.Time{}
	for _, m := range members {
		if m.CreatedAt.After(newest) {
			newest = m.CreatedAt
		}
	}
	if zones := r.pool.Goal.Spread.Zones; zone == "" && len(zones) > 0 {
		zone = zones[0]
	}
	machine := "predicted"
	if at := slices.IndexFunc(members, func(m scaling.Member) bool { return !m.Outdated }); at >= 0 {
		machine = members[at].Machine
	}
	for range step.Count {
		id := "predicted-" + strconv.Itoa(len(r.pool.NodesOf))
		r.pool.NodesOf[id] = r.join(zone)
		members = append(members, scaling.Member{ID: id, Name: id, Machine: machine, Zone: zone, State: scaling.Ready, CreatedAt: newest.Add(time.Second)})
	}
	r.observed.Members = members
	r.land()
}

func (r *rehearsal) takeAway(batch scaling.Batch) {
	admission := r.admit(r.pool, batch)
	switch {
	case admission.Needed > 0:
		r.observed = r.observed.Needing(admission.Needed, batch)
		return
	case len(admission.Members) == 0:
		r.Stop = admission.Stop
		return
	}
	nodes := r.pool.nodes(admission.Members...)
	left, why := r.empty(nodes, batch, r.note)
	if len(left) == len(nodes) && len(nodes) > 0 {
		r.Stop = r.cannotDrain(r.pool, batch, why)
		return
	}
	var members []scaling.Member
	for _, m := range r.observed.Members {
		isAdmitted := slices.ContainsFunc(admission.Members, func(other scaling.Member) bool { return other.ID == m.ID })
		isEmpty := isAdmitted && !slices.ContainsFunc(r.pool.NodesOf[m.ID], func(name string) bool { return left[name] })
		m.Drained = m.Drained || isEmpty
		if !isEmpty || batch.Kept {
			members = append(members, m)
		}
	}
	r.observed.Members = members
}

// noteWait notes a pod that the rehearsal has moved, and that the real drain would first have to wait for.
func (r *rehearsal) noteWait(pod *tenant, evicted bool) {
	reason := r.hold(pod)
	// The rehearsal has judged a plain budget itself, unless the drain may be forced.
	isUnjudged := r.lenient || r.wholeBudget(r.groupOf(pod)) == nil
	if covering := pod.budgets(); reason == "" && pod.Ready && evicted && isUnjudged && len(covering) > 0 && r.Budgets[covering[0]].Allowed == 0 {
		reason = "is covered by the PodDisruptionBudget " + r.Budgets[covering[0]].Name + ", which allows no disruption now"
	}
	if reason != "" {
		r.Awaited = append(r.Awaited, workloads.Obstacle{Pod: pod.Pod, Reason: reason})
	}
}

// note takes in a step that has been played, and whose pods have not landed yet.
func (r *rehearsal) note(step Step) {
	for _, pod := range slices.Concat(step.Evict, step.Restart) {
		if r.noted[pod] || pod.Node == "" {
			continue
		}
		r.noted[pod] = true
		r.Moved = append(r.Moved, pod)
		t := &r.tenants[r.tenantAt[pod]]
		r.noteWait(t, slices.Contains(step.Evict, pod))
		switch g := r.groupOf(t); {
		case pod.Bare() && r.hold(t) == "":
			r.Lost = append(r.Lost, pod)
		case pod.Serves() && g.ready == 0 && !r.Ignores(pod):
			r.Down = append(r.Down, pod)
		}
	}
}

// finish judges the cluster as the operation leaves it.
func (r *rehearsal) finish() {
	if r.Stop != nil {
		return
	}
	for step := r.settlingStep(); len(step.Evict) > 0; step = r.settlingStep() {
		r.note(step)
		r.land()
	}
	var stranded []workloads.Obstacle
	r.Layout = r.layout
	for _, at := range r.waiting {
		pod := &r.tenants[at]
		r.Pending = append(r.Pending, pod.Pod)
		if pod.moved && r.groupOf(pod).short() > 0 {
			reason, _ := r.whyNoPlace(pod)
			stranded = append(stranded, workloads.Obstacle{Pod: pod.Pod, Reason: reason})
		}
	}
	if len(stranded) == 0 && !r.Outage && !r.Policy.IgnorePods {
		stranded = r.partedFromVolumes()
	}
	if len(stranded) > 0 {
		r.Stop = r.nowhereToRun(stranded)
	}
}

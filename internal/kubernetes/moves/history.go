package moves

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
)

// History is what one apply has seen and done, as far as a snapshot does not show it. The zero value is ready.
type History struct {
	pods      map[string]*podHistory
	workloads map[workloads.Workload]*workloadHistory
	// canaries counts those that were moved, and lastCanary is the workload of the latest.
	canaries   int
	lastCanary workloads.Workload

	// Proven is set once a pod has stayed ready on a new Node.
	Proven bool
	// Disrupted is set once a ready pod has been evicted or restarted.
	Disrupted bool
	// Events rises whenever a pod leaves or comes back. A drain in which it stands still is not getting anywhere.
	Events int
}

type podHistory struct {
	workload workloads.Workload
	// earlier is set on a pod that was there at the first look.
	earlier bool
	node    string
	// up, restarts and since say how the pod stands, and since when.
	up, wasUp, hasLasted bool
	restarts             int
	since                time.Time
	// returned is set on a pod that was put on a Node which was already being drained.
	returned bool
	// left is set once the pod has been evicted, and doubled once its Deployment has been restarted.
	left, doubled bool
	// unanswered is set once an eviction of it has had no answer.
	unanswered bool
	// refusal is why the last eviction of it was denied.
	refusal string
}

type workloadHistory struct {
	// floor is the ready count at the first look. want is the highest since the workload is watched, and broken its unready pods at that time.
	floor, want, broken int
	// watched is set once one of its Nodes is about to be cordoned.
	watched bool
	// recalled is set if an earlier apply has left pods of it down on Nodes that are now to go.
	recalled bool
	// owed counts the evicted pods of a Job whose replacements have not run yet. succeeded is set once one has ended well on a new Node.
	owed      int
	succeeded bool
	// returns counts its pods that came back to a leaving Node.
	returns int
	// movedAside counts the pods of other workloads that were evicted to make room for it.
	movedAside int
	// shortSince is set while an operator makes no replacement. scaledDown is set once that was taken for a scale-down, until it makes a pod.
	shortSince time.Time
	scaledDown bool
}

// isUp reports a pod that does its work. The pod of a Job needs no readiness for that.
func isUp(pod *workloads.Pod) bool {
	return pod.Ready || (pod.RunsToCompletion && pod.Running && !pod.Crashing && !pod.Terminating())
}

// tally counts a workload's pods.
type tally struct{ up, unready, terminating int }

func tallies(pods []*workloads.Pod) map[workloads.Workload]tally {
	counts := map[workloads.Workload]tally{}
	for _, pod := range pods {
		count := counts[pod.Workload]
		switch {
		case pod.Terminating():
			count.terminating++
		case isUp(pod):
			count.up++
		default:
			count.unready++
		}
		counts[pod.Workload] = count
	}
	return counts
}

func (h *History) of(workload workloads.Workload) *workloadHistory {
	if h.workloads == nil {
		h.workloads = map[workloads.Workload]*workloadHistory{}
	}
	if h.workloads[workload] == nil {
		h.workloads[workload] = &workloadHistory{}
	}
	return h.workloads[workload]
}

// Observe takes in a snapshot.
func (h *History) Observe(s *Situation) {
	first, before := h.pods == nil, h.pods
	h.pods = make(map[string]*podHistory, len(s.Pods))
	for _, pod := range slices.Concat(s.Pods, s.Failed) {
		past := before[pod.UID]
		if past == nil {
			past = h.meet(pod, first, s.Now)
		}
		h.pods[pod.UID] = past
		h.follow(pod, past, s)
	}
	for uid, past := range before {
		switch own := h.of(past.workload); {
		case h.pods[uid] != nil || !past.wasUp:
		case past.left && own.watched:
			h.Events++
		case !past.left && past.workload.Kind == workloads.Job && s.New[past.node]:
			// A Job's pod that goes by itself, and is not among the failed ones, has succeeded.
			own.succeeded, h.Proven = true, true
		}
	}
	counts := tallies(s.Pods)
	for workload, count := range counts {
		if first {
			h.of(workload).floor = count.up
		}
	}
	for workload, past := range h.workloads {
		past.follow(workload, counts[workload], s)
	}
}

func (h *History) meet(pod *workloads.Pod, first bool, now time.Time) *podHistory {
	past := &podHistory{workload: pod.Workload, earlier: first, restarts: pod.Restarts, since: now}
	if !first {
		h.of(pod.Workload).scaledDown = false
		return past
	}
	past.node, past.up, past.wasUp = pod.Node, isUp(pod), isUp(pod)
	if since := cmp.Or(pod.ReadySince, pod.CreatedAt); since.Before(now) {
		past.since = since
	}
	return past
}

func (h *History) follow(pod *workloads.Pod, past *podHistory, s *Situation) {
	if pod.BelongsToNode() {
		return
	}
	own := h.of(pod.Workload)
	if past.node == "" && s.Leaving[pod.Node] {
		past.returned = true
		own.returns++
	}
	past.left = past.left || pod.Terminating()
	up := isUp(pod)
	if up != past.up || pod.Restarts != past.restarts {
		past.since = s.Now
	}
	cameUp := up && !past.wasUp
	lasts := up && s.New[pod.Node] && s.Now.Sub(past.since) >= s.canaryTime()
	// Only the pods that the drain waits for count as its progress. Jobs that keep ending and starting are none.
	awaited := own.watched && (!pod.Workload.RunsToCompletion() || own.owed > 0)
	if awaited && (cameUp || (lasts && !past.hasLasted)) {
		h.Events++
	}
	if cameUp {
		own.owed = max(own.owed-1, 0)
	}
	h.Proven = h.Proven || (lasts && !isPinned(pod))
	past.node, past.up, past.restarts = pod.Node, up, pod.Restarts
	past.wasUp, past.hasLasted = past.wasUp || up, past.hasLasted || lasts
}

// follow keeps the counts up with what the workload's controller wants.
func (w *workloadHistory) follow(workload workloads.Workload, count tally, s *Situation) {
	controller, isListed := s.Controllers[workload]
	replicas := controller.Replicas
	switch {
	case workload.Kind == workloads.Job:
		w.owed = min(w.owed, max(replicas-count.up, 0))
	case workload.Finite:
		w.forgiveOwed(count, s)
	case isListed:
		w.floor, w.want = min(w.floor, replicas), min(max(w.want, count.up), replicas)
	case !w.watched:
	case count.up >= w.want || count.unready+count.terminating > 0:
		w.want, w.shortSince = max(w.want, count.up), time.Time{}
	case w.shortSince.IsZero():
		w.shortSince = s.Now
	case s.Now.Sub(w.shortSince) >= s.Grace() && !w.scaledDown:
		// Believing that twice in a row would let an operator that is down lose all its pods.
		w.floor, w.want, w.scaledDown = min(w.floor, count.up), count.up, true
	}
}

// forgiveOwed stops waiting for the replacement of a pod that ran to completion, since its operator need not make one.
func (w *workloadHistory) forgiveOwed(count tally, s *Situation) {
	switch {
	case w.owed == 0 || count.terminating > 0:
		w.shortSince = time.Time{}
	case w.shortSince.IsZero():
		w.shortSince = s.Now
	case s.Now.Sub(w.shortSince) >= s.Grace():
		w.owed, w.shortSince = 0, time.Time{}
	}
}

// Watch must precede the cordon of the Nodes, since an operator may answer that by moving its pods.
// From then on, the workloads that have pods there have to get back to the ready count that they have now.
func (h *History) Watch(s *Situation, nodes workloads.Names) {
	h.watch(s, s.Evictable(nodes))
}

func (h *History) watch(s *Situation, pods []*workloads.Pod) {
	counts := tallies(s.Pods)
	for _, pod := range pods {
		own, count := h.of(pod.Workload), counts[pod.Workload]
		if own.watched || s.paceOf(pod) == unchecked {
			continue
		}
		own.watched, own.want, own.broken, own.floor = true, count.up, count.unready, min(own.floor, count.up)
		own.follow(pod.Workload, count, s)
	}
}

// Inherit takes over what an earlier apply was waiting for, so that a retry evicts no more of a workload that is short.
func (h *History) Inherit(s *Situation, expected []workloads.Expectation) {
	counts := tallies(s.Pods)
	for _, expectation := range expected {
		if s.ignoresName(expectation.Namespace + "/" + expectation.Name) {
			continue
		}
		own := h.of(expectation.Workload)
		own.watched, own.want, own.floor, own.broken = true, max(own.want, expectation.Ready), max(own.floor, expectation.Ready), expectation.Unready
		own.follow(expectation.Workload, counts[expectation.Workload], s)
	}
}

// Recall is Inherit for a rollout that leaves the Nodes on which pods went missing. Those pods
// count as down while they move, and hold nothing up if they turn out not to recover.
func (h *History) Recall(s *Situation, expected []workloads.Expectation) {
	counts := tallies(s.Pods)
	for _, expectation := range expected {
		if own, count := h.of(expectation.Workload), counts[expectation.Workload]; !own.watched && count.unready > 0 {
			own.watched, own.recalled, own.want, own.broken = true, true, min(expectation.Ready, count.up+count.unready), count.unready
			own.follow(expectation.Workload, count, s)
		}
	}
}

// Open returns what a later apply has to wait for, should this one end now: the watched
// workloads that are short or have a pod that is not ready, and those with a pod on the Nodes.
func (h *History) Open(s *Situation, nodes workloads.Names) []workloads.Expectation {
	counts, open := tallies(s.Pods), map[workloads.Workload]bool{}
	for _, pod := range s.Evictable(nodes) {
		open[pod.Workload] = true
	}
	for _, pod := range s.Pods {
		open[pod.Workload] = open[pod.Workload] || (s.New[pod.Node] && pod.Restarts > 0)
	}
	var expected []workloads.Expectation
	for _, workload := range slices.SortedFunc(maps.Keys(h.workloads), compareWorkloads) {
		own, count := h.workloads[workload], counts[workload]
		isOpen := open[workload] || count.up < own.want || count.unready > own.broken
		if own.watched && isOpen && own.want > 0 && !workload.RunsToCompletion() {
			expected = append(expected, workloads.Expectation{Workload: workload, Ready: own.want, Unready: own.broken})
		}
	}
	return expected
}

func compareWorkloads(a, b workloads.Workload) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind), falseFirst(a.Finite, b.Finite))
}

// NoteEvicted follows the eviction of a pod.
func (h *History) NoteEvicted(pod *workloads.Pod, step Step) {
	if step.RoomFor != (workloads.Workload{}) {
		h.of(step.RoomFor).movedAside++
	}
	h.pods[pod.UID].left = true
	if own := h.of(pod.Workload); own.watched && pod.Workload.RunsToCompletion() && isUp(pod) {
		own.owed++
	}
	h.noteMove(pod, step.Canary)
}

// NoteRestarted follows the restart of a single replica's Deployment.
func (h *History) NoteRestarted(pod *workloads.Pod, step Step) {
	h.pods[pod.UID].doubled = true
	h.noteMove(pod, step.Canary)
}

func (h *History) noteMove(pod *workloads.Pod, asCanary bool) {
	h.pods[pod.UID].refusal = ""
	h.Events++
	h.Disrupted = h.Disrupted || isUp(pod)
	if asCanary {
		h.canaries++
		h.lastCanary = pod.Workload
	}
}

// NoteRefused follows an eviction that was denied. reason follows the pod's name.
func (h *History) NoteRefused(pod *workloads.Pod, reason string) { h.pods[pod.UID].refusal = reason }

// NoteUnanswered follows an eviction whose answer was lost. It may have taken effect, so that pod is the one to ask for next.
func (h *History) NoteUnanswered(pod *workloads.Pod) { h.pods[pod.UID].unanswered = true }

// WasUp reports a pod that this apply has seen at work.
func (h *History) WasUp(pod *workloads.Pod) bool { return h.pods[pod.UID].wasUp }

// EndBatch follows the removal of Nodes. Pods that kept returning to those may leave the next ones all right.
func (h *History) EndBatch() {
	for _, own := range h.workloads {
		own.returns, own.movedAside = 0, 0
	}
}

package scaling_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// traceApply is one apply of a history.
type traceApply struct {
	// about heads the apply's lines in the trace.
	about string
	// after is the time since the last apply.
	after time.Duration

	// The configuration. max_surge is 1 and max_unavailable is 0 unless they are given.
	machine                     string
	size                        scaling.Size
	zones                       []string
	strategy                    scaling.Strategy
	surge, unavailable, pauseAt string

	// served is set if the machine has served before. tooOld is how many of the oldest members are replaced for their age.
	served bool
	tooOld int

	creating, healsItself bool
	patience              scaling.Patience

	// canary is set if a pod has to be tried. Once it has been, needed and extra are what the pods are found to need.
	canary        bool
	needed, extra int
	// timeForBatches is how many batches fit in the time limit, or 0 if there is none.
	timeForBatches int
	// newMembersFail makes each member that is waited for fail.
	newMembersFail bool
	// quota is how many members the cloud can supply, or 0 if there is no limit. The others fail.
	quota int
	// fallback is the machine that stands in once members of the configured one, which is sold out, have failed.
	fallback string
	// killedAfter is the last step that the apply takes, or 0 if it is not killed.
	killedAfter int
	// before holds what happens to the pool ahead of the step with that number, counted from 1.
	before map[int]traceEvent
}

// traceEvent changes a pool from outside, and says what it did.
type traceEvent func(*tracePool) string

// tracePool is a cloud in which nothing changes until a step waits for it.
type tracePool struct {
	members  []scaling.Member
	progress *scaling.Progress
	// zones are those of the last apply that ended well.
	zones []string
	made  int
	now   time.Time
}

// add names each member after its machine and its place in the order of creation.
func (p *tracePool) add(n int, machine, zone string, state scaling.State) {
	for range n {
		p.made++
		p.now = p.now.Add(time.Second)
		id := fmt.Sprint(machine, p.made)
		p.members = append(p.members, scaling.Member{ID: id, Name: id, Machine: machine, Zone: zone, State: state, CreatedAt: p.now})
	}
}

func (p *tracePool) list(isOutdated func(machine, zone string, createdAt time.Time) bool) []scaling.Member {
	members := slices.Clone(p.members)
	for i, m := range members {
		members[i].Outdated = isOutdated(m.Machine, m.Zone, m.CreatedAt)
	}
	return members
}

func (p *tracePool) edit(chosen []scaling.Member, change func(*scaling.Member)) {
	for i, m := range p.members {
		if slices.ContainsFunc(chosen, func(other scaling.Member) bool { return other.ID == m.ID }) {
			change(&p.members[i])
		}
	}
}

// record stores a step's progress, with the time at which its phase began.
func (p *tracePool) record(progress scaling.Progress) {
	before := pick.Value(p.progress).Status
	progress.Status.Since = before.Since
	if progress.Status.Phase != before.Phase {
		progress.Status.Since = p.now.UnixMilli()
	}
	p.progress = &progress
}

// traceRun plays the loop's part in one apply.
type traceRun struct {
	traceApply
	t                           *testing.T
	pool                        *tracePool
	refreshedAt, createdUntil   time.Time
	ordered, batches, mostSurge int
	triedPod, fellBack          bool
}

const mostTraceSteps = 100

// play runs an apply, and returns a row for each step and event.
func (p *tracePool) play(t *testing.T, apply traceApply) (rows []string) {
	p.now = p.now.Add(apply.after)
	r := &traceRun{traceApply: apply, t: t, pool: p, refreshedAt: p.now}
	r.begin()
	for number := 1; number <= mostTraceSteps; number++ {
		if event := apply.before[number]; event != nil {
			rows = append(rows, "\t("+event(p)+")\t\t")
		}
		observed, goal := r.inputs()
		step := scaling.Next(observed, goal)
		rows = append(rows, fmt.Sprintf("%d\t%s\t%s\t%s", number, showMembers(observed.Members), showStep(step), showProgress(step.Progress, apply.zones)))
		p.now = p.now.Add(time.Second)
		if step.Progress != nil {
			p.record(*step.Progress)
		}
		if ended := r.take(step); ended {
			return rows
		}
		if number == apply.killedAfter {
			return append(rows, "\t(the apply is killed)\t\t")
		}
	}
	t.Fatalf("the apply does not end:\n%s", strings.Join(rows, "\n"))
	return nil
}

func (r *traceRun) begin() {
	for i := range r.pool.members {
		m := &r.pool.members[i]
		m.Inherited, m.Removed, m.Down = true, false, m.State != scaling.Ready
		if m.Machine == r.machine {
			m.Cordoned, m.Drained = false, false // going back opens the drained members again
		}
	}
	if r.tooOld > 0 {
		r.createdUntil = r.pool.members[r.tooOld-1].CreatedAt
	}
	if r.patience == scaling.ForAll {
		observed, goal := r.inputs()
		r.ordered = goal.Target(observed.Members)
	}
}

// take carries out a step, and reports whether it ends the apply.
func (r *traceRun) take(step scaling.Step) (ended bool) {
	p := r.pool
	switch step.Action {
	case scaling.Record:
	case scaling.Add:
		r.ordered = scaling.Live(p.members) + step.Count
		r.add(step)
	case scaling.TryPod:
		r.triedPod = true
	case scaling.Remove:
		r.batches++
		r.fellBack = r.fellBack || slices.ContainsFunc(step.Members, func(m scaling.Member) bool { return m.HasFallback })
		p.edit(step.Members, func(m *scaling.Member) { m.State, m.Removed = scaling.Leaving, true })
	case scaling.Drain:
		r.batches++
		r.drain(step)
	case scaling.AwaitReady:
		p.edit(step.Members, func(m *scaling.Member) {
			m.State, m.Down = scaling.Ready, r.newMembersFail || m.OverQuota || m.HasFallback
			if m.Down {
				m.State = scaling.Failed
			}
		})
	case scaling.AwaitGone:
		p.members = pick.Where(p.members, func(m scaling.Member) bool { return m.State != scaling.Leaving })
	case scaling.Finish:
		p.progress, p.zones, r.ordered = nil, r.zones, 0
	case scaling.Done, scaling.Hold:
		p.zones = r.zones
		if p.progress.In(scaling.Deferred) {
			p.record(p.progress.StoppedWith(p.members))
		}
		return true
	case scaling.Broken, scaling.NoRoom:
		if r.quota > 0 && r.mostSurge == 0 {
			r.mostSurge = r.quota - p.progress.Start
			return false
		}
		if p.progress != nil {
			stopped := p.progress.StoppedWith(p.members)
			stopped.Status.Phase = scaling.Stopped
			p.record(stopped)
		}
		return true
	}
	return false
}

func (r *traceRun) add(step scaling.Step) {
	p, machine := r.pool, r.machine
	if r.fellBack {
		machine = r.fallback
	}
	for range step.Count {
		p.add(1, machine, step.Zone, scaling.Pending)
		added := &p.members[len(p.members)-1]
		added.OverQuota, added.HasFallback = r.quota > 0 && len(p.members) > r.quota, r.fallback != "" && !r.fellBack
	}
}

func (r *traceRun) drain(step scaling.Step) {
	if step.ClosesAll {
		old := pick.Where(r.pool.members, func(m scaling.Member) bool { return m.Machine != r.machine })
		r.pool.edit(old, func(m *scaling.Member) { m.Cordoned = true })
	}
	r.pool.edit(step.Members, func(m *scaling.Member) { m.Cordoned, m.Drained = true, true })
}

func showMembers(members []scaling.Member) string {
	var shown []string
	for _, m := range members {
		text := m.ID
		if m.Zone != "" {
			text += "@" + m.Zone
		}
		if m.Outdated {
			text += "*"
		}
		switch {
		case m.State != scaling.Ready:
			text += map[scaling.State]string{scaling.Pending: ":pending", scaling.Failed: ":failed", scaling.Leaving: ":leaving"}[m.State]
		case m.Drained:
			text += ":drained"
		case m.Cordoned:
			text += ":cordoned"
		}
		shown = append(shown, text)
	}
	return cmp.Or(strings.Join(shown, " "), "none")
}

var actionWords = map[scaling.Action]string{
	scaling.Done: "done", scaling.Record: "record", scaling.Add: "add", scaling.TryPod: "try a pod", scaling.Remove: "remove",
	scaling.Drain: "drain", scaling.AwaitReady: "await ready", scaling.AwaitGone: "await gone", scaling.Finish: "finish",
	scaling.Hold: "hold", scaling.Broken: "broken", scaling.NoRoom: "no room in a pool of",
}

func showStep(step scaling.Step) string {
	words := []string{actionWords[step.Action]}
	for _, m := range step.Members {
		words = append(words, m.ID)
	}
	words = appendIf(words, step.Count != 0, fmt.Sprint(step.Count))
	words = appendIf(words, step.Zone != "", "in "+step.Zone)
	words = appendIf(words, step.Shrinks, "(shrinks)")
	words = appendIf(words, step.ClosesAll, "(closes all)")
	words = appendIf(words, step.Partial, "(partial)")
	return strings.Join(words, " ")
}

func showProgress(p *scaling.Progress, zones []string) string {
	if p == nil {
		return "-"
	}
	surge := "unset"
	if p.Surge != nil {
		surge = fmt.Sprint(*p.Surge)
	}
	words := []string{fmt.Sprintf("%s %d/%d %s>%s start=%d surge=%s",
		p.Status.Phase, p.Status.Replaced, p.Status.Total, cmp.Or(p.From, "?"), cmp.Or(p.To, "?"), p.Start, surge)}
	words = appendIf(words, p.Shares.Zones != 0, fmt.Sprint("shares=", p.Shares.Counts[:len(zones)]))
	words = appendIf(words, p.Shares.Moves, "moves")
	words = appendIf(words, p.Accepted, "accepted")
	return strings.Join(words, " ")
}

func appendIf(words []string, wanted bool, word string) []string {
	if wanted {
		return append(words, word)
	}
	return words
}

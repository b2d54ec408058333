// Package agenda is what the pools of one apply are doing. Terraform changes them side by side
// and in no order, so those that take room away from pods use it to wait for those that add room.
package agenda

import (
	"context"
	"sync"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubemeta"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// Work is what an operation does to the room for pods. An operation waits only for work that is earlier in this list, so no two wait for each other.
type Work int

const (
	// Adds also stands for an update that has not looked at its pool yet.
	Adds Work = iota
	Rolls
	Shrinks
	// Leaves is the deletion of a whole pool.
	Leaves
)

// Together is how far apart two operations may begin that Terraform has started at once.
const Together = 250 * time.Millisecond

// Pool describes the subject of an operation.
type Pool struct {
	// What names it in messages, like `pool "web"`. Name is unique in its cloud.
	What, Name string
	// Cluster is empty if the members are no Nodes.
	Cluster       string
	StartupTaints []kubemeta.Taint
	// Members reads the pool afresh. It is called only after the operation has ended.
	Members func(context.Context) ([]scaling.Member, error)
}

// Agenda holds an Entry for each operation of the apply. The zero value is ready.
type Agenda struct {
	mu      sync.Mutex
	entries []*Entry
}

// Entry is one operation.
type Entry struct {
	Pool
	agenda *Agenda
	began  time.Time
	// reading keeps calls of Members from overlapping.
	reading sync.Mutex

	// The agenda's lock guards the rest.
	work          Work
	created, grew bool
	ended, failed bool
	// departure is nil until a pool that leaves has been read.
	departure *Departure
}

// Departure is the machines of a pool that leaves.
type Departure struct {
	What    string
	Members []scaling.Member
	// NeedsRoom is set if the pool goes only once all its pods have moved.
	NeedsRoom bool
	// Gone is set once the pool has been deleted.
	Gone bool
}

// Arrival is the machines of a pool that has been created or grown.
type Arrival struct {
	Pool
	Members []scaling.Member
}

// Begin puts an operation on the agenda. End must follow.
func (a *Agenda) Begin(pool Pool, work Work) *Entry {
	e := &Entry{Pool: pool, agenda: a, work: work, began: time.Now()}
	e.change(func() { a.entries = append(a.entries, e) })
	return e
}

func (e *Entry) change(edit func()) {
	e.agenda.mu.Lock()
	defer e.agenda.mu.Unlock()
	edit()
}

// Become says what an update does, once it has looked at its pool.
func (e *Entry) Become(work Work) { e.change(func() { e.work = work }) }

// NoteGrowth says that the pool gains members. created is set if they are its first.
func (e *Entry) NoteGrowth(created bool) { e.change(func() { e.grew, e.created = true, created }) }

// NoteDeparture says which machines go with a pool that leaves.
func (e *Entry) NoteDeparture(members []scaling.Member, needsRoom bool) {
	e.change(func() { e.departure = &Departure{What: e.What, Members: members, NeedsRoom: needsRoom} })
}

// End takes in the outcome.
func (e *Entry) End(failure error) { e.change(func() { e.ended, e.failed = true, failure != nil }) }

// Age is how long ago the operation began.
func (e *Entry) Age() time.Duration { return time.Since(e.began) }

// others returns the entries that keep accepts. A pool that is to get this one's name is none of them, since it waits for that name.
func (e *Entry) others(keep func(*Entry) bool) (found []*Entry) {
	e.change(func() {
		found = pick.Where(e.agenda.entries, func(other *Entry) bool { return other.Name != e.Name && keep(other) })
	})
	return found
}

// Ahead names an operation of the same cluster that this one should let finish first. It is empty if there is none.
func (e *Entry) Ahead() string {
	return firstOf(e.others(func(other *Entry) bool { return e.follows(other) && other.Cluster == e.Cluster }))
}

// AheadAnywhere is Ahead for any cluster, since pools of different kinds can serve the same one.
func (e *Entry) AheadAnywhere() string { return firstOf(e.others(e.follows)) }

func (e *Entry) follows(other *Entry) bool {
	return !other.ended && other.work < e.work && other.Cluster != ""
}

func firstOf(entries []*Entry) string {
	if len(entries) == 0 {
		return ""
	}
	return entries[0].What
}

// Created reads the pools that this apply has created in the same cluster.
func (e *Entry) Created(ctx context.Context) ([]Arrival, error) {
	return e.arrivals(ctx, func(other *Entry) bool { return other.created })
}

// Grown is Created with the pools that have only gained members.
func (e *Entry) Grown(ctx context.Context) ([]Arrival, error) {
	return e.arrivals(ctx, func(other *Entry) bool { return other.grew })
}

func (e *Entry) arrivals(ctx context.Context, keep func(*Entry) bool) (arrivals []Arrival, err error) {
	hasArrived := func(other *Entry) bool {
		return other.ended && !other.failed && other.Cluster != "" && other.Cluster == e.Cluster && keep(other)
	}
	for _, other := range e.others(hasArrived) {
		other.reading.Lock()
		members, err := other.Members(ctx)
		other.reading.Unlock()
		if err != nil {
			return nil, err
		}
		arrivals = append(arrivals, Arrival{Pool: other.Pool, Members: members})
	}
	return arrivals, nil
}

// Departures returns the other pools that are leaving or have left. complete is unset while the machines of one are not known yet.
func (e *Entry) Departures() (departures []Departure, complete bool) {
	e.agenda.mu.Lock()
	defer e.agenda.mu.Unlock()
	complete = true
	for _, other := range e.agenda.entries {
		switch {
		case other == e || other.work != Leaves || other.failed:
		case other.departure != nil:
			departure := *other.departure
			departure.Gone = other.ended
			departures = append(departures, departure)
		case !other.ended && other.Cluster == e.Cluster:
			complete = false
		}
	}
	return departures, complete
}

package core

import (
	"container/heap"
	"time"
)

// clock keeps simulated time. Nothing runs in the background: transitions
// happen, in order, when someone next takes the lock.
type clock struct {
	now, lastStamp time.Time
	wall           time.Time
	speed          float64
	step           time.Duration
	frozen         bool
	queue          transitions
	scheduled      int
	// hurried collects transitions during Hurry.
	hurried *[]func()
}

func newClock(o Options) clock {
	k := clock{now: time.Now().Add(-o.Behind).UTC().Truncate(time.Second), wall: time.Now(), speed: o.Speed, step: o.Step, frozen: o.Frozen}
	if k.speed <= 0 {
		k.speed = 1
	}
	return k
}

// Now is the simulated time. Inside a transition it is the time at which that was due.
func (k *clock) Now() time.Time { return k.now }

// WallTime is how long d of simulated time takes at the clock's speed. It ignores Step.
func (k *clock) WallTime(d time.Duration) time.Duration { return time.Duration(float64(d) / k.speed) }

// Stamp is Now in microseconds, made strictly increasing so that creation dates give an order.
func (k *clock) Stamp() time.Time {
	stamp := k.now.Truncate(time.Microsecond)
	if !stamp.After(k.lastStamp) {
		stamp = k.lastStamp.Add(time.Microsecond)
	}
	k.lastStamp = stamp
	return stamp
}

// After schedules f to run under the lock once d of simulated time has passed.
// There is no cancelling: f checks that its object is still in the state it left.
func (k *clock) After(d time.Duration, f func()) {
	if k.hurried != nil {
		*k.hurried = append(*k.hurried, f)
		return
	}
	k.scheduled++
	heap.Push(&k.queue, transition{due: k.now.Add(d), order: k.scheduled, run: f})
}

// Hurry runs f and then every transition that follows from it, without moving
// the clock. Lists show what it adds and deletes with no lag.
func (k *clock) Hurry(f func()) {
	queue := []func(){f}
	k.hurried = &queue
	for i := 0; i < len(queue); i++ {
		queue[i]()
	}
	k.hurried = nil
}

func (k *clock) settle() {
	wall := time.Now()
	var passed time.Duration
	if !k.frozen && k.step == 0 {
		passed = time.Duration(float64(wall.Sub(k.wall)) * k.speed)
	}
	k.wall = wall
	k.advance(passed)
}

func (k *clock) advance(d time.Duration) {
	target := k.now.Add(max(d, 0))
	for len(k.queue) > 0 && !k.queue[0].due.After(target) {
		next := heap.Pop(&k.queue).(transition)
		if next.due.After(k.now) {
			k.now = next.due
		}
		next.run()
	}
	k.now = target
}

// Now returns the simulated time.
func (c *Cloud) Now() time.Time {
	defer c.Lock()()
	return c.world.now
}

// Advance moves the clock forward and runs the transitions on the way.
func (c *Cloud) Advance(d time.Duration) {
	defer c.Lock()()
	c.world.advance(d)
}

// Settle moves the clock a day forward, which ends every transition that has an end.
func (c *Cloud) Settle() { c.Advance(24 * time.Hour) }

// SetStep changes how far each API request moves the clock. With zero, the
// clock follows wall time again unless it is frozen.
func (c *Cloud) SetStep(d time.Duration) {
	defer c.Lock()()
	c.world.step = d
}

// Freeze detaches the clock from wall time, or attaches it again.
func (c *Cloud) Freeze(frozen bool) {
	defer c.Lock()()
	c.world.frozen = frozen
}

type transition struct {
	due   time.Time
	order int
	run   func()
}

type transitions []transition

func (q transitions) Len() int      { return len(q) }
func (q transitions) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q transitions) Less(i, j int) bool {
	if q[i].due.Equal(q[j].due) {
		return q[i].order < q[j].order
	}
	return q[i].due.Before(q[j].due)
}
func (q *transitions) Push(x any) { *q = append(*q, x.(transition)) }
func (q *transitions) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}

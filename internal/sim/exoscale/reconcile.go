package exoscale

import (
	"fmt"
	"slices"
	"time"
)

// Reason is why an instance was removed. Exoscale drains in none of the cases.
type Reason string

// The reasons.
const (
	// Evicted means that the client named the instance.
	Evicted Reason = "evict"
	// Shrunk means that the platform chose it.
	Shrunk         Reason = "scale"
	ScaledDown     Reason = "autoscaler"
	PoolDeleted    Reason = "delete_pool"
	DeletedOutside Reason = "outside"
)

// Removal records an instance that began to leave.
type Removal struct {
	InstanceID   string `json:"instance_id"`
	InstanceName string `json:"instance_name"`
	InstanceType string `json:"instance_type"`
	PoolID       string `json:"pool_id"`
	PoolName     string `json:"pool_name"`
	// State is the one that the instance had until then.
	State  string    `json:"state"`
	Reason Reason    `json:"reason"`
	Time   time.Time `json:"time"`
}

// staying lists the members that count towards the size, oldest first.
func (p *pool) staying() []*instance {
	return slices.DeleteFunc(slices.Clone(p.members), func(i *instance) bool { return i.leaving })
}

// transition keeps the pool busy for a while, and then runs f.
func (e *Exoscale) transition(p *pool, d time.Duration, f func()) {
	p.transitions++
	e.world.After(d, func() {
		p.transitions--
		f()
		e.reconcile(p)
	})
}

func (e *Exoscale) scale(p *pool, size int) {
	state := stateScalingUp
	if size < p.size {
		state = stateScalingDown
	}
	e.resize(p, size, state)
}

func (e *Exoscale) resize(p *pool, size int, state string) {
	p.size, p.state = size, state
	e.transition(p, operationTime, func() {})
	e.reconcile(p)
}

func (e *Exoscale) evict(p *pool, victims []*instance, reason Reason) {
	for _, i := range victims {
		e.remove(i, reason)
	}
	e.scale(p, max(0, p.size-len(victims)))
}

func (e *Exoscale) destroy(p *pool) {
	p.state, p.forcedState, p.size = stateDestroying, "", 0
	for _, i := range p.staying() {
		e.remove(i, PoolDeleted)
	}
	e.transition(p, destroyTime, func() { e.pools.Delete(p.id) })
}

// reconcile moves the members towards the size, and then settles the pool's state.
func (e *Exoscale) reconcile(p *pool) {
	staying := p.staying()
	for len(staying) > p.size {
		victim := e.world.Victim(len(staying))
		e.remove(staying[victim], Shrunk)
		staying = slices.Delete(staying, victim, victim+1)
	}
	p.shortage = ""
	for range p.size - len(staying) {
		kind := e.typeByID(p.spec.InstanceType.ID)
		if p.shortage = e.shortage(kind, 1); p.shortage != "" {
			break
		}
		e.launch(p, *kind)
	}
	if p.busy() {
		return
	}
	for _, op := range p.waiting {
		op.succeed()
	}
	p.waiting = nil
	has := func(state string) bool {
		return slices.ContainsFunc(p.members, func(i *instance) bool { return i.state == state })
	}
	switch {
	case p.state == stateDestroying:
	case p.shortage != "" || has(StateError):
		p.state = StateError
	case !has(stateStarting):
		p.state = StateRunning
	}
}

func (e *Exoscale) retryStarvedPools() {
	for _, p := range e.pools.All() {
		if p.shortage != "" {
			e.reconcile(p)
		}
	}
}

func (e *Exoscale) launch(p *pool, kind InstanceType) {
	id := e.world.NewID()
	i := &instance{
		id: id, name: fmt.Sprintf("%s-%s-%s", p.spec.InstancePrefix, p.instancePoolID[:5], id[:5]),
		pool: p, spec: p.spec, kind: kind, state: stateStarting, createdAt: e.world.Now().Truncate(time.Second),
	}
	if p.spec.PublicIPAssignment != "none" {
		i.publicIP = e.world.NewPublicIP()
	}
	if p.cluster != nil {
		i.version = e.versionOfNext(p)
	}
	p.members = append(p.members, i)
	e.instances.Add(id, i)
	rule := e.bootRuleFor(i)
	if i.stalled = rule.Stall; !i.stalled {
		e.boot(i, rule.Fail)
	}
}

func (e *Exoscale) boot(i *instance, fail bool) {
	e.transition(i.pool, startTime, func() {
		switch {
		case i.state != stateStarting:
		case fail:
			i.state = StateError
		default:
			i.state = StateRunning
		}
	})
}

func (e *Exoscale) remove(i *instance, reason Reason) {
	p := i.pool
	e.removals = append(e.removals, Removal{
		InstanceID: i.id, InstanceName: i.name, InstanceType: i.kind.Name(), PoolID: p.id, PoolName: p.spec.Name,
		State: i.state, Reason: reason, Time: e.world.Now(),
	})
	i.state, i.leaving = stateDestroying, true
	e.transition(p, destroyTime, func() {
		p.members = slices.DeleteFunc(p.members, func(member *instance) bool { return member == i })
		e.instances.Delete(i.id)
	})
}

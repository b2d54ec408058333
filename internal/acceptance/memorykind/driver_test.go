package memorykind

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/lifecycle"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/rollout"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// pool is a pool in the cloud, which here is a map. A server of the type "broken" never boots.
type pool struct {
	name, machine string
	servers       []server
	marks         ownership.Marks
	// peak is the most servers that it has had.
	peak, made int
}

type server struct{ id, machine string }

type snapshot = scaling.Snapshot[string]

// driver implements lifecycle.Driver.
type driver struct {
	pools                map[string]*pool
	name, owner, machine string
	goal                 scaling.Goal
}

func (d *driver) Job() lifecycle.Job {
	return lifecycle.Job{What: fmt.Sprintf("pool %q", d.name), Name: d.name, Goal: d.goal, Waiter: cloudapi.Waiter{Interval: time.Millisecond}}
}

func (d *driver) Adopt(_ context.Context, late bool) (bool, error) {
	if !late && d.pools[d.name] != nil {
		return false, ownership.NameTaken(d.Job().What, typeName, d.name)
	}
	return false, nil
}

func (d *driver) Check(ctx context.Context) (lifecycle.Situation, error) {
	if d.pools[d.name] == nil {
		return lifecycle.Situation{Absent: true, Creating: true}, nil
	}
	seen, err := d.Observe(ctx)
	return lifecycle.Situation{Observation: seen}, err
}

func (d *driver) Members(ctx context.Context) ([]scaling.Member, error) {
	seen, err := d.Observe(ctx)
	return seen.Members, err
}

func (d *driver) Announcement(context.Context) (lifecycle.Announcement, error) {
	if p := d.pools[d.name]; p != nil {
		return lifecycle.Announcement{Newest: p.marks.Run}, nil
	}
	return lifecycle.Announcement{Blank: true}, nil
}

func (d *driver) Announce(_ context.Context, run ownership.Run) error {
	if p := d.pools[d.name]; p != nil {
		p.marks.Run = run
	}
	return nil
}

func (d *driver) Withdraw(ctx context.Context, _ ownership.Run) error { return d.Announce(ctx, "") }

func (d *driver) Configure(context.Context) error {
	if d.pools[d.name] == nil {
		d.pools[d.name] = &pool{name: d.name, marks: ownership.Marks{Owner: d.owner}}
	}
	d.pools[d.name].machine = d.machine
	return nil
}

func (d *driver) Observe(context.Context) (rollout.Observation, error) {
	seen := rollout.Observation{Progress: d.pools[d.name].marks.Progress}
	for _, s := range d.pools[d.name].servers {
		member := scaling.Member{ID: s.id, Name: s.id, Machine: s.machine, State: scaling.Ready, Outdated: s.machine != d.machine}
		if s.machine == "broken" {
			member.State = scaling.Failed
		}
		seen.Members = append(seen.Members, member)
	}
	return seen, nil
}

func (d *driver) Record(_ context.Context, progress scaling.Progress) error {
	d.pools[d.name].marks.Progress = &progress
	return nil
}

func (d *driver) Add(_ context.Context, n int, _ string) error {
	d.pools[d.name].grow(n)
	return nil
}

func (p *pool) grow(n int) {
	for range n {
		p.made++
		p.servers = append(p.servers, server{id: strconv.Itoa(p.made), machine: p.machine})
	}
	p.peak = max(p.peak, len(p.servers))
}

func (d *driver) Prepare(_ context.Context, batch scaling.Batch) (rollout.Departure, error) {
	remove := func(_ context.Context, members []scaling.Member) error {
		if batch.WholePool {
			delete(d.pools, d.name)
		}
		for _, m := range members {
			p := d.pools[d.name]
			p.servers = slices.DeleteFunc(p.servers, func(s server) bool { return s.id == m.ID })
		}
		return nil
	}
	return rollout.Departure{Members: batch.Chosen, Remove: remove}, nil
}

func (d *driver) End(_ context.Context, outcome rollout.Outcome) error {
	if outcome.Result == rollout.Finished {
		d.pools[d.name].marks.Progress = nil
	}
	return nil
}

func (*driver) Publish(context.Context) error { return nil }
func (*driver) Settle(context.Context) error  { return nil }

func (d *driver) Conclude(_ context.Context, failure error) (*pool, error) {
	if p := d.pools[d.name]; p != nil && p.marks.Owner == d.owner {
		return p, failure
	}
	return nil, failure
}

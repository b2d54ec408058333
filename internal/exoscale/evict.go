package exoscale

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/lifecycle"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/rollout"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// Eviction is a one-off removal of members, which shrinks their pool.
type Eviction struct {
	Pool Ref
	// Instances are IDs or names.
	Instances []string
	Floor     int
	Policy    scaling.Policy
	Lifecycle *lifecycle.Shared
	Warn      func(problem.Problem)
}

// Evict drains the members and removes them, and returns once they have gone.
func (c *Client) Evict(ctx context.Context, e Eviction, access Access, progress func(string)) error {
	found, err := c.Find(ctx, e.Pool)
	if err != nil {
		return err
	}
	d := c.Driver(e.Pool, Spec{Properties: found.Properties, Machine: found.Machine, Intent: scaling.WithoutSuccessors(scaling.Retire, e.Policy)}, Order{Access: access})
	d.observed, err = d.lookPatiently(ctx)
	if err != nil {
		return err
	}
	members, _ := d.members(d.observed)
	batch, err := e.choose(d.observed, members)
	if err != nil {
		return err
	}
	progress(fmt.Sprintf("Taking %s out of %s", problem.Count(len(batch), "member"), d.what))
	err = lifecycle.Retire(ctx, e.Lifecycle, &evictor{Driver: d, progress: progress}, lifecycle.Retirement{Job: d.Job(), Members: members, Chosen: batch})
	for _, warning := range d.kubernetes.Warnings() {
		e.Warn(warning)
	}
	return err
}

// evictor is a Driver that only evicts, and leaves the pool's definition alone.
type evictor struct {
	*Driver
	progress func(string)
	// marked is set if this eviction has put the mark of a drain on the pool.
	marked bool
}

// Prepare marks the pool, so that if the action is killed, the next plan shows that there are cordons to lift.
func (e *evictor) Prepare(ctx context.Context, batch scaling.Batch) (rollout.Departure, error) {
	departure := rollout.Departure{Members: batch.Chosen, Remove: e.remove}
	if e.observed.record.draining || !e.kubernetes.Reached() {
		return departure, nil
	}
	err := e.writeLabel(ctx, drainingKey, "true")
	e.marked = !cloudapi.IsForbidden(err) // a key may be allowed to evict and nothing else
	if e.marked && err != nil {
		return rollout.Departure{}, err
	}
	return departure, nil
}

func (e *evictor) unmark(ctx context.Context) error {
	if !e.marked {
		return nil
	}
	return e.writeLabel(ctx, drainingKey, "")
}

// End takes the mark off once no cordon is left.
func (e *evictor) End(ctx context.Context, outcome rollout.Outcome) error {
	if outcome.Result == rollout.Failed && !outcome.Reopened {
		return nil
	}
	return e.unmark(ctx)
}

func (e *evictor) remove(ctx context.Context, batch []scaling.Member) error {
	before := len(e.evicted)
	if err := e.evict(ctx, batch); err != nil {
		return err
	}
	if len(e.evicted) == before {
		return fmt.Errorf("%s lost other members during the drain, so nothing was evicted; check its size, and run the action again if you still need to", e.what)
	}
	e.progress("Evicted; waiting for the instances to go")
	return nil
}

func (e Eviction) choose(pool *Pool, members []scaling.Member) ([]scaling.Member, error) {
	what := pool.Describe(pool.Name)
	var batch []scaling.Member
	for _, named := range e.Instances {
		i := slices.IndexFunc(members, func(m scaling.Member) bool {
			return (strings.EqualFold(m.ID, named) || m.Name == named) && m.State != scaling.Leaving && !m.Unlisted
		})
		if i < 0 {
			return nil, problem.Errorf("instances", "Not a member", "%q is not a member of %s, or is already leaving, so nothing was evicted. Check the ID or name.", named, what)
		}
		if !slices.Contains(batch, members[i]) {
			batch = append(batch, members[i])
		}
	}
	if floor := max(e.Floor, *pool.MinAvailable); pool.Size-len(batch) < floor {
		return nil, problem.Errorf("min_size", "The pool would fall below its floor",
			"Evicting %d of the %d members of %s would leave fewer than %d, its min_size or min_available. Grow the pool first, or lower the floor.", len(batch), pool.Size, what, floor)
	}
	return batch, nil
}

package exoscale

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubenodes"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/rollout"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

var (
	errGone     = errors.New("was deleted or taken over during the apply")
	errRefilled = errors.New("something else is growing the pool")
)

// reconciler brings one pool to a Spec. It is the rollout.Pool of both kinds.
type reconciler struct {
	*Client
	// ref has no ID until the pool exists.
	ref   Ref
	what  string
	spec  Spec
	nodes *kubenodes.Nodes
	// typeID is the spec's type, looked up when the pool has another.
	typeID               string
	creating, sentCreate bool
	// draining is set, here and in the pool's labels, while a shrink may have cordons to lift.
	draining bool
	start    *int
	// settledAt is the size that this apply has created the pool at or shrunk it to. Growth from there is not ours to undo.
	settledAt *int

	// last is the latest read, and observed the one that the loop is acting on.
	last, observed *Pool
	// leaving holds the members that are going, until they have gone and their Nodes with them.
	leaving map[string]scaling.Member
}

func (c *Client) reconciler(ref Ref, spec Spec) *reconciler {
	return &reconciler{Client: c, ref: ref, what: ref.Describe(spec.Name), spec: spec, leaving: map[string]scaling.Member{}}
}

func (r *reconciler) look(ctx context.Context) (*Pool, error) {
	pool, err := r.read(ctx, r.ref, cloudapi.Fresh)
	if _, taken := errors.AsType[ownership.TakenOver](err); err != nil && !taken {
		return nil, err
	}
	if r.last = pool; pool == nil {
		return nil, fmt.Errorf("%s %w", r.what, errGone)
	}
	if err := r.NameWithdrawnType(ctx, pool, r.spec.Machine.Type); err != nil {
		return nil, err
	}
	return pool, nil
}

// lookPatiently bears a few failed reads, and gives a node pool's instance pool time to show.
func (r *reconciler) lookPatiently(ctx context.Context) (pool *Pool, err error) {
	_, err = r.options.Waiter.Appears(ctx, func(ctx context.Context) (_ bool, err error) {
		pool, err = r.look(ctx)
		return err == nil && !pool.membersHidden, err
	})
	return pool, err
}

// errHidden refuses work on members that cannot be seen, since they would go undrained.
func (r *reconciler) errHidden(wayOut string) error {
	return fmt.Errorf("the instance pool behind %s cannot be found, so its members can be neither checked nor drained. Try again later, or %s", r.what, wayOut)
}

// members judges the pool's members against the spec, as the cloud alone sees them.
func (r *reconciler) members(pool *Pool) (members []scaling.Member, live int) {
	from, to := transition(pool.Machine, r.spec.Machine)
	staying := pool.staying()
	for _, i := range pool.Members {
		m := scaling.Member{ID: i.ID, Name: i.Name, State: i.state(), CreatedAt: i.CreatedAt, Outdated: pool.buildOf(i).differs(from, to)}
		if m.State != scaling.Ready {
			m.Detail = fmt.Sprintf("this %s instance in %s is in the state %s", i.Type, pool.Zone, i.State)
		}
		if _, evicted := r.leaving[i.ID]; evicted || !slices.Contains(staying, i) {
			m.State = scaling.Leaving
		} else {
			live++
		}
		members = append(members, m)
	}
	for ; live < pool.Size; live++ {
		id := fmt.Sprintf("unlisted-%d", live)
		members = append(members, scaling.Member{ID: id, Name: fmt.Sprintf("number %d", live+1), Unlisted: true, Detail: "Exoscale has not launched it"})
	}
	return members, live
}

// Observe implements rollout.Pool.
func (r *reconciler) Observe(ctx context.Context) (rollout.Observation, error) {
	if r.ref.ID == "" {
		return rollout.Observation{}, nil
	}
	pool, err := r.look(ctx)
	if err != nil {
		return rollout.Observation{}, err
	}
	if pool.Deleting() {
		return rollout.Observation{}, fmt.Errorf("%s %w", r.what, errGone)
	}
	if from, to := transition(pool.Machine, r.spec.Machine); (Build{}).differs(from, to) {
		// Every new member would be outdated, and the rollout would never end.
		return rollout.Observation{}, fmt.Errorf("something else changed the machine of %s during the apply; plan again", r.what)
	}
	if pool.membersHidden {
		return rollout.Observation{Unsettled: "the instance pool behind " + r.what + " to show"}, nil
	}
	r.observed = pool
	members, live := r.members(pool)
	if live > pool.Size {
		return rollout.Observation{Unsettled: r.what + " to finish shrinking"}, nil
	}
	r.deleteNodes(ctx, members)

	seen := rollout.Observation{Start: r.start}
	if pool.State == "error" && pool.trouble != "" {
		trouble := fmt.Errorf("%s (%s in %s) is in error: %s", r.what, pool.Machine.Type, pool.Zone, pool.trouble)
		seen.Trouble = cloudapi.MarkQuota(trouble, pool.trouble, pool.Name)
	}
	seen.Members, err = r.nodes.Observe(ctx, members, r.start)
	return seen, err
}

// deleteNodes waits until a machine has gone, since its kubelet could register the Node again.
func (r *reconciler) deleteNodes(ctx context.Context, present []scaling.Member) {
	var gone []scaling.Member
	for id, m := range r.leaving {
		if !slices.ContainsFunc(present, func(m scaling.Member) bool { return m.ID == id }) {
			gone = append(gone, m)
			delete(r.leaving, id)
		}
	}
	if len(gone) > 0 {
		r.nodes.Delete(ctx, gone)
	}
	for _, m := range present {
		// A killed apply may have left these on their way out.
		if m.State == scaling.Leaving && m.Outdated {
			r.leaving[m.ID] = m
		}
	}
}

// Record implements rollout.Pool.
func (r *reconciler) Record(ctx context.Context, start int) error {
	r.start = &start
	return r.define(ctx, nil)
}

// Add implements rollout.Pool. A size is absolute, so if the autoscaler has moved it, the loop decides again.
func (r *reconciler) Add(ctx context.Context, n int) error {
	if r.ref.ID == "" {
		r.settledAt = &n
		return r.create(ctx, n)
	}
	r.settledAt = nil
	return r.change(ctx, "scale", func(pool *Pool) *request {
		if pool.Size != r.observed.Size {
			return nil
		}
		return scaleTo(pool.Size + n)
	})
}

// Remove implements rollout.Pool. It evicts by name, since in a scale-down Exoscale picks the members.
func (r *reconciler) Remove(ctx context.Context, batch []scaling.Member) error {
	shrinks := !r.replaces(r.observed)
	if shrinks && r.settledAt != nil && r.observed.Size > *r.settledAt {
		return errRefilled
	}
	if unlisted := slices.DeleteFunc(slices.Clone(batch), func(m scaling.Member) bool { return !m.Unlisted }); len(unlisted) > 0 {
		return r.cancelUnlaunched(ctx, len(unlisted))
	}
	if r.start == nil && !r.draining && r.nodes.Reached() {
		r.draining = true
		if err := r.define(ctx, nil); err != nil {
			return err
		}
	}
	if err := r.nodes.Drain(ctx, batch); err != nil {
		return err
	}
	size := r.observed.Size - len(batch)
	if size < r.observed.document.MinAvailable {
		if err := r.define(ctx, &size); err != nil {
			return err
		}
	}
	err := r.evict(ctx, batch)
	if _, evicted := r.leaving[batch[0].ID]; evicted && shrinks {
		r.settledAt = &size
	}
	return err
}

// replaces reports whether the pool has outdated members that this apply is to replace.
func (r *reconciler) replaces(pool *Pool) bool { return pool.Layout().toReplace(r.spec) > 0 }

// evict leaves the batch alone if other members went during the drain: the pool may no longer be able to spare it.
func (r *reconciler) evict(ctx context.Context, batch []scaling.Member) error {
	ids := make([]string, len(batch))
	for i, m := range batch {
		ids[i] = m.ID
	}
	others := func(pool *Pool) int {
		return len(slices.DeleteFunc(pool.staying(), func(i Instance) bool { return slices.Contains(ids, i.ID) }))
	}
	spared := false
	err := r.change(ctx, "evict members of", func(pool *Pool) *request {
		next := evictRequest(pool, ids)
		if spared = next != nil && others(pool) < others(r.observed); spared {
			return nil
		}
		return next
	})
	if err == nil && !spared {
		for _, m := range batch {
			r.leaving[m.ID] = m
		}
	}
	return err
}

// cancelUnlaunched lowers the size by up to n, and never below the members that exist.
func (r *reconciler) cancelUnlaunched(ctx context.Context, n int) error {
	return r.change(ctx, "scale", func(pool *Pool) *request {
		size := max(pool.Size-n, len(pool.staying()))
		if pool.Size != r.observed.Size || size >= pool.Size {
			return nil
		}
		return scaleTo(size)
	})
}

// Finish implements rollout.Pool.
func (r *reconciler) Finish(ctx context.Context) error {
	if err := r.nodes.Release(ctx); err != nil {
		return err
	}
	r.start, r.draining = nil, false
	return r.define(ctx, nil)
}

// Abandon implements rollout.Pool.
func (r *reconciler) Abandon(ctx context.Context) error {
	r.deleteNodes(ctx, nil)
	err := r.nodes.Release(ctx)
	if err == nil && r.draining && r.nodes.Reached() {
		r.draining = false
		err = r.define(ctx, nil)
	}
	// A pool that cannot reach its size stays in error, where cluster-autoscaler cannot scale it.
	if pool := r.observed; pool != nil && pool.State == "error" && pool.trouble != "" && !r.creating {
		err = errors.Join(err, r.cancelUnlaunched(ctx, pool.Size))
	}
	return err
}

package exoscale

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubenodes"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/providerid"
	"github.com/kubepool/terraform-provider-kubepool/internal/rollout"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// Create makes a pool where ref says, or finishes one that a killed run left.
// It gives what exists afterwards, even with an error.
func (c *Client) Create(ctx context.Context, ref Ref, spec Spec, access Access) (*Pool, error) {
	r := c.reconciler(ref, spec)
	release, err := r.claimName()
	if err != nil {
		return nil, err
	}
	defer release()
	r.creating = true
	if err := r.adopt(ctx); err != nil {
		return r.outcome(ctx, err)
	}
	return r.outcome(ctx, r.run(ctx, spec.Size.AtCreation(), access))
}

// claimName keeps two resources of one run from taking a name at once.
func (r *reconciler) claimName() (release func(), err error) {
	return r.claims.Claim(r.ref.Scope()+"/"+r.spec.Name, r.what)
}

// namesakes gives the other pools of the spec's name, read directly.
func (r *reconciler) namesakes(ctx context.Context) (found []*poolDocument, err error) {
	err = r.options.Waiter.Until(ctx, func(ctx context.Context) (string, error) {
		found = nil
		listed, err := r.listed(ctx, r.ref, cloudapi.Fresh)
		for i := range listed {
			if d := &listed[i]; d.Name == r.spec.Name && d.ID != r.ref.ID && d.Manager.Type != sksManager {
				now, err := r.document(ctx, r.sibling(d), cloudapi.Fresh)
				if err != nil {
					return "", err
				}
				if now != nil && !now.deleting() {
					found = append(found, now)
				}
			}
		}
		return "", err
	})
	return found, err
}

func (r *reconciler) sibling(d *poolDocument) Ref {
	return Ref{Zone: r.ref.Zone, ClusterID: r.ref.ClusterID, ID: d.ID, Owner: ownership.FromLabels(d.Labels).Owner}
}

// nameTaken keeps names unique, which the API does not: cluster-autoscaler finds a pool's bounds by its name.
func (r *reconciler) nameTaken(d *poolDocument) error {
	return ownership.NameTaken(strings.ToUpper(r.what[:1])+r.what[1:], r.ref.ResourceType(), r.sibling(d).String())
}

// adopt takes over a pool of this name whose creation never finished.
func (r *reconciler) adopt(ctx context.Context) error {
	namesakes, err := r.namesakes(ctx)
	if err != nil {
		return err
	}
	for _, d := range namesakes {
		if !ownership.FromLabels(d.Labels).Creating {
			return r.nameTaken(d)
		}
	}
	i := slices.IndexFunc(namesakes, func(d *poolDocument) bool { return d.properties().StorageLVM == r.spec.StorageLVM })
	if i < 0 {
		return nil
	}
	previous := r.sibling(namesakes[i])
	r.ref.ID = previous.ID
	stamper := r.reconciler(previous, r.spec)
	stamper.ref.Owner = ""
	return stamper.change(ctx, "adopt", func(pool *Pool) *request { return restamp(pool, previous.Owner, r.ref.Owner) })
}

// sweep deletes the unfinished namesakes that were not adopted, such as one that a lagging list had hidden.
func (r *reconciler) sweep(ctx context.Context) error {
	namesakes, err := r.namesakes(ctx)
	for _, d := range namesakes {
		if err == nil && ownership.FromLabels(d.Labels).Creating {
			err = r.reconciler(r.sibling(d), r.spec).destroy(ctx)
		}
	}
	return err
}

// Update brings a pool to the spec. It replaces no outdated member unless the
// plan allowed for it, and gives what exists afterwards, even with an error.
func (c *Client) Update(ctx context.Context, ref Ref, spec Spec, access Access, mayRoll bool) (*Pool, error) {
	r := c.reconciler(ref, spec)
	pool, err := r.lookPatiently(ctx)
	if err != nil {
		return nil, err
	}
	if err := r.checkBeforeWriting(ctx, pool); err != nil {
		return pool, err
	}
	if pool.Deleting() || r.replaces(pool) && !mayRoll {
		return pool, fmt.Errorf("%s was changed after this plan was made, so nothing was done; plan again", r.what)
	}
	if pool.Name != spec.Name {
		release, err := r.claimName()
		if err != nil {
			return pool, err
		}
		defer release()
		namesakes, err := r.namesakes(ctx)
		if len(namesakes) > 0 {
			err = r.nameTaken(namesakes[0])
		}
		if err != nil {
			return pool, err
		}
	}
	r.creating, r.draining = pool.Marks.Creating, pool.record.draining
	return r.outcome(ctx, r.run(ctx, spec.Size, access))
}

func (r *reconciler) run(ctx context.Context, size scaling.Size, access Access) error {
	goal := scaling.Goal{Size: size, Policy: r.spec.Policy, HealsItself: true}
	if r.creating {
		goal.Patience = scaling.ForAll
	}
	moves, err := r.prepare(ctx, goal, access)
	if err != nil {
		return err
	}
	if moves {
		if err := r.move(ctx, goal); err != nil {
			return err
		}
		if r.draining {
			// A shrink has no Finish, and it or a killed one may have spared a member that it had cordoned.
			if err := r.nodes.Recover(ctx); err != nil {
				return err
			}
			r.draining = false
		}
	}
	if r.creating {
		if err := r.sweep(ctx); err != nil {
			return err
		}
	}
	r.creating = false
	if !moves {
		return nil
	}
	return r.define(ctx, nil)
}

// move gives way to an autoscaler that refills the pool. That learns the new bounds only from
// this apply's result, so draining on would never end, and an error would keep them from it.
func (r *reconciler) move(ctx context.Context, goal scaling.Goal) error {
	err := rollout.Run(ctx, r.options.Waiter, r.what, r, goal)
	if !errors.Is(err, errRefilled) {
		return err
	}
	if err := r.Finish(ctx); err != nil {
		return err
	}
	goal.Size = scaling.Size{}
	return rollout.Run(ctx, r.options.Waiter, r.what, r, goal)
}

// prepare makes every check, then gives the pool its definition. It reports whether members have to move.
func (r *reconciler) prepare(ctx context.Context, goal scaling.Goal, access Access) (moves bool, err error) {
	pool := &Pool{}
	if r.ref.ID != "" {
		if pool, err = r.lookPatiently(ctx); err != nil {
			return false, err
		}
	}
	if pool.Machine.Type != r.spec.Machine.Type {
		wanted, err := r.findType(ctx, r.ref.Zone, r.spec.Machine.Type)
		if r.typeID = wanted.ID; err != nil {
			return false, err
		}
	}
	// A pool cannot be created empty, and the member that it starts with has nothing to drain.
	bornEmpty := r.creating && pool.Size <= 1 && goal.Size.Target(pool.Size) == 0
	goal.Policy.CloudOnly = goal.Policy.CloudOnly || bornEmpty || r.ref.ID == ""
	r.follow(goal, access)
	switch {
	case r.ref.ID == "" && bornEmpty:
		return true, r.create(ctx, 1)
	case r.ref.ID == "":
		return true, nil
	}

	if from, to := transition(pool.Machine, r.spec.Machine); pool.membersHidden && (goal.Size.Target(pool.Size) != pool.Size || Build{}.differs(from, to)) {
		return false, r.errHidden("ask Exoscale's support")
	}
	// Missing access and the wrong cluster show here, before anything has changed.
	members, _ := r.members(pool)
	if _, err := r.nodes.Observe(ctx, members, nil); err != nil {
		return false, err
	}
	if r.start = pool.Marks.Start; r.start != nil && !r.replaces(pool) {
		r.start = new(pool.Layout().CountFor(r.spec))
	}
	if err := r.define(ctx, nil); err != nil {
		return false, err
	}
	rolls := r.start != nil || r.replaces(r.last)
	return r.creating || r.draining || rolls || goal.Size.Target(r.last.Size) != r.last.Size, nil
}

func (r *reconciler) follow(goal scaling.Goal, access Access) {
	r.nodes = kubenodes.New(providerid.Exoscale, r.what, goal, r.connect(r.ref, access))
}

// outcome reads what is true after a failure, since a timeout or Ctrl-C may have cut a write short.
func (r *reconciler) outcome(ctx context.Context, err error) (*Pool, error) {
	if err == nil {
		return r.last, nil
	}
	cleanup, cancel := cloudapi.Cleanup(ctx)
	defer cancel()
	if r.ref.ID == "" && r.sentCreate {
		_, _ = r.options.Waiter.Appears(cleanup, r.findCreated) // failing that, the next create adopts it
	}
	if r.ref.ID != "" {
		known := r.last
		_, _ = r.look(cleanup) // failing that, the last read is the best that we have
		if _, pending := errors.AsType[*cloudapi.WaitError](err); pending && r.last == nil && r.sentCreate {
			r.last = known // its operation may still make it
		}
	}
	return r.last, err
}

// Delete deletes the pool, after draining its members if asked to. spec is the last one applied.
func (c *Client) Delete(ctx context.Context, ref Ref, spec Spec, access Access, drain bool) error {
	r := c.reconciler(ref, spec)
	if !drain {
		return r.destroy(ctx)
	}
	pool, err := r.lookPatiently(ctx)
	if errors.Is(err, errGone) {
		return nil
	}
	if err != nil {
		return err
	}
	if pool.membersHidden && !spec.Policy.CloudOnly {
		return r.errHidden("apply drain_on_destroy = false and destroy it with no drain")
	}
	r.follow(scaling.Goal{Policy: spec.Policy}, access)
	members, _ := r.members(pool)
	return r.drainAndDestroy(ctx, members, nil, maxDrainRounds)
}

// maxDrainRounds bounds a destroy's race with an autoscaler, which Exoscale gives no way to turn off.
const maxDrainRounds = 3

// drainAndDestroy looks again after each drain, since the evicted pods may have had the
// autoscaler add members, and moved onto them.
func (r *reconciler) drainAndDestroy(ctx context.Context, members []scaling.Member, drained []string, rounds int) error {
	return r.drainThen(ctx, members, members, func(ctx context.Context) error {
		for _, m := range members {
			if m.State == scaling.Ready {
				drained = append(drained, m.ID)
			}
		}
		pool, err := r.lookPatiently(ctx)
		if errors.Is(err, errGone) {
			return nil
		}
		if err != nil {
			return err
		}
		now, _ := r.members(pool)
		switch {
		case !slices.ContainsFunc(now, func(m scaling.Member) bool { return m.State == scaling.Ready && !slices.Contains(drained, m.ID) }):
			return r.destroy(ctx)
		case rounds > 1:
			return r.drainAndDestroy(ctx, now, drained, rounds-1)
		}
		return fmt.Errorf("%s gains members as fast as they are drained, so it was not deleted. "+
			"Give its pods room in another pool, or stop cluster-autoscaler from growing this one, or turn off drain_on_destroy", r.what)
	})
}

// drainThen drains a batch outside any rollout, has remove take its machines away, and deletes its Nodes.
func (r *reconciler) drainThen(ctx context.Context, all, batch []scaling.Member, remove func(context.Context) error) error {
	err := r.nodes.Verify(ctx, all)
	if err == nil {
		err = r.nodes.Drain(ctx, batch)
	}
	if err == nil {
		err = remove(ctx)
	}
	if err != nil {
		cleanup, cancel := cloudapi.Cleanup(ctx)
		defer cancel()
		return errors.Join(err, r.nodes.Release(cleanup))
	}
	r.nodes.Delete(ctx, batch)
	return nil
}

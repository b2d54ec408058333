package exoscale

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/rollout"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

func (d *Driver) look(ctx context.Context) (*Pool, error) {
	pool, err := d.client.read(ctx, d.ref, cloudapi.Fresh)
	if _, taken := errors.AsType[ownership.TakenOver](err); err != nil && !taken {
		return nil, err
	}
	if before := d.last; pool != nil && before != nil && pool.Marks.Owner == "" && before.Marks.Owner != "" {
		// Someone has just removed the labels. The next write puts them back as they were.
		pool.Marks, pool.record, pool.Machine.Triggers = before.Marks, before.record, before.Machine.Triggers
	}
	d.last = pool
	if pool == nil {
		return nil, fmt.Errorf("%s %w", d.what, errGone)
	}
	pool.ClusterVersion = cmp.Or(d.clusterVersion, pool.ClusterVersion)
	if err := d.client.NameWithdrawnType(ctx, pool, d.spec.Machine.Type); err != nil {
		return nil, err
	}
	return pool, nil
}

// lookPatiently tolerates a few failed reads, and gives a node pool's instance pool time to show.
func (d *Driver) lookPatiently(ctx context.Context) (pool *Pool, err error) {
	_, err = d.client.options.Waiter.Appears(ctx, func(ctx context.Context) (_ bool, err error) {
		pool, err = d.look(ctx)
		return err == nil && !pool.membersHidden, err
	})
	return pool, err
}

// members judges the pool's members against the spec, as the cloud alone sees them.
func (d *Driver) members(pool *Pool) (members []scaling.Member, live int) {
	from, to := transition(pool.Machine, d.spec.Machine)
	staying := pool.staying()
	for _, i := range pool.Members {
		m, build := pool.memberOf(i, d.versions)
		m.Outdated = build.differs(from, to) || build.OlderVersion || d.spec.TooOld(i.CreatedAt)
		if m.State != scaling.Ready {
			m.Detail = fmt.Sprintf("this %s instance in %s is in the state %s", i.Type, pool.Zone, i.State)
		}
		if d.evicted[i.ID] || !slices.Contains(staying, i) {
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

// Observe implements rollout.Cloud.
func (d *Driver) Observe(ctx context.Context) (rollout.Observation, error) {
	if d.ref.ID == "" {
		return rollout.Observation{}, nil
	}
	pool, err := d.look(ctx)
	if err != nil {
		return rollout.Observation{}, err
	}
	if pool.Deleting() {
		return rollout.Observation{}, fmt.Errorf("%s %w", d.what, errGone)
	}
	if !pool.isMadeOf(d.spec.Machine) {
		// Every new member would be outdated, and the rollout would never end.
		return rollout.Observation{}, fmt.Errorf("something else changed the machine of %s during the apply; plan again", d.what)
	}
	if pool.membersHidden {
		return rollout.Observation{Unsettled: "the instance pool behind " + d.what + " to show"}, nil
	}
	d.observed = pool
	members, live := d.members(pool)
	if live > pool.Size {
		return rollout.Observation{Unsettled: d.what + " to finish shrinking"}, nil
	}
	seen := rollout.Observation{Members: members, Progress: d.marks.progress}
	if pool.State == "error" && pool.trouble != "" {
		trouble := fmt.Errorf("%s (%s in %s) is in error: %s", d.what, pool.Machine.Type, pool.Zone, pool.trouble)
		seen.Trouble = cloudapi.MarkQuota(trouble, pool.trouble, pool.Name)
	}
	return seen, nil
}

// Record implements rollout.Cloud. A surge that has only dropped goes out with some later write.
func (d *Driver) Record(ctx context.Context, progress scaling.Progress) error {
	d.marks.progress = &progress
	if stored := d.observed.Marks.Progress; stored != nil && stored.Merge(&progress).Equal(stored) {
		return nil
	}
	return d.writeDefinition(ctx, nil)
}

// Publish implements rollout.Cloud.
func (d *Driver) Publish(ctx context.Context) error { return d.writeDefinition(ctx, nil) }

// Add implements rollout.Cloud. A size is absolute, so if the autoscaler has moved it, the loop decides again.
func (d *Driver) Add(ctx context.Context, n int, _ string) error {
	if d.ref.ID == "" {
		return d.create(ctx, n)
	}
	return d.change(ctx, "scale", func(pool *Pool) *request {
		if pool.Size != d.observed.Size {
			return nil
		}
		return scaleTo(pool.Size + n)
	})
}

// Prepare implements rollout.Cloud. It marks a shrink, so that a killed one's cordons show in the next plan.
// Members that were never launched go by themselves, since cancelling them changes the size that an eviction is decided on.
func (d *Driver) Prepare(ctx context.Context, batch scaling.Batch) (rollout.Departure, error) {
	if batch.WholePool {
		return rollout.Departure{Remove: d.destroy}, nil
	}
	if unlisted := pick.Where(batch.Chosen, func(m scaling.Member) bool { return m.Unlisted }); len(unlisted) > 0 {
		return rollout.Departure{Members: unlisted, Remove: d.remove}, nil
	}
	if d.marks.progress == nil && !d.marks.draining && d.kubernetes.Reached() {
		d.marks.draining = true
		if err := d.writeDefinition(ctx, nil); err != nil {
			return rollout.Departure{}, err
		}
	}
	return rollout.Departure{Members: batch.Chosen, Remove: d.remove}, nil
}

// remove evicts by name, since in a scale-down Exoscale picks the members.
func (d *Driver) remove(ctx context.Context, batch []scaling.Member) error {
	if batch[0].Unlisted {
		return d.cancelUnlaunched(ctx, len(batch))
	}
	size := d.observed.Size - len(batch)
	if size < d.last.document.MinAvailable {
		if err := d.writeDefinition(ctx, &size); err != nil {
			return err
		}
	}
	return d.evict(ctx, batch)
}

// evict leaves the batch alone if other members went during the drain: the pool may no longer be able to spare it.
func (d *Driver) evict(ctx context.Context, batch []scaling.Member) error {
	ids := make([]string, len(batch))
	for i, m := range batch {
		ids[i] = m.ID
	}
	others := func(pool *Pool) int {
		return len(slices.DeleteFunc(pool.staying(), func(i Instance) bool { return slices.Contains(ids, i.ID) }))
	}
	spared := false
	err := d.change(ctx, "evict members of", func(pool *Pool) *request {
		next := evictRequest(pool, ids)
		spared = next != nil && others(pool) < others(d.observed)
		if spared {
			return nil
		}
		return next
	})
	if err == nil && !spared {
		for _, m := range batch {
			d.evicted[m.ID] = true
		}
	}
	return err
}

// cancelUnlaunched lowers the size by up to n, and never below the members that exist.
func (d *Driver) cancelUnlaunched(ctx context.Context, n int) error {
	return d.change(ctx, "scale", func(pool *Pool) *request {
		size := max(pool.Size-n, len(pool.staying()))
		if pool.Size != d.observed.Size || size >= pool.Size {
			return nil
		}
		return scaleTo(size)
	})
}

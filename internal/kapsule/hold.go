package kapsule

import (
	"context"
	"maps"
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// An apply can end in good order with several pools: the rollout is paused, soaking or out of time, or the strategy is manual.
// One pool then autoscales, and the others keep their size.

// scaleBeside returns the scale of the pool that autoscales, while others nodes of other pools count towards the bounds.
func scaleBeside(rule scaling.Size, size, others int) Scale {
	floor, ceiling := rule.Range(size + others)
	scale := Scale{Size: size, Min: min(max(floor-others, 0), size), Max: max(ceiling-others, size)}
	scale.Autoscaling = rule.Autoscaling && scale.Max > 0
	return scale
}

// Hold implements rollout.Pool. The target is made even if it has no nodes yet, since the state will name its machine.
func (d *Driver) Hold(ctx context.Context) error {
	if d.targetID == "" {
		if err := d.createTarget(ctx, 0); err != nil {
			return err
		}
	}
	grows := d.autoscaled()
	if !d.accepted() && grows.ID != d.targetID {
		grows = slices.MaxFunc(d.outdated(), func(a, b *Pool) int { return a.Size - b.Size })
	}
	// The pool that autoscales goes first, so that a failure never leaves none.
	others := max(d.owned().Size()-grows.Size-pick.Value(d.progress.Surge), 0)
	err := d.leave(ctx, grows, func(size int) Scale {
		scale := scaleBeside(d.spec.Size, size, others)
		scale.Min = max(scale.Min, min(size, d.fewestToKeep()))
		return scale
	})
	if err != nil {
		return err
	}
	return d.leaveOthers(ctx, grows)
}

// fewestToKeep is the size below which the autoscaler must not take the pool that grows.
func (d *Driver) fewestToKeep() int {
	if d.progress.In(scaling.Soaking) {
		return d.progress.Status.Total // the new nodes may be idle
	}
	return 1 // with no old node left, the pause would be over
}

// keepOutdated is for the manual strategy. New nodes go to the target, and the old pools keep theirs.
func (d *Driver) keepOutdated(ctx context.Context) error {
	if err := d.shapeTarget(ctx); err != nil {
		return err
	}
	return d.leaveOthers(ctx, d.pool(d.targetID))
}

func (d *Driver) leaveOthers(ctx context.Context, grows *Pool) error {
	for _, pool := range d.owned() {
		if pool.deleting() || pool.ID == grows.ID {
			continue
		}
		if err := d.leave(ctx, pool, func(size int) Scale { return Scale{Size: size, Min: size, Max: size} }); err != nil {
			return err
		}
	}
	return nil
}

// leave gives a pool the shape that it has until the next apply.
func (d *Driver) leave(ctx context.Context, pool *Pool, scale func(size int) Scale) error {
	return d.park(ctx, pool, func(want *shape) {
		want.Scale, want.marks.Progress = scale(want.Size), d.progress
		want.marks.Kept = d.progress == nil
		if pool.ID != d.targetID && d.Applied != nil {
			want.Settings = want.following(*d.Applied, d.spec.Settings)
		}
	})
}

// following returns an old pool's settings, with those that the configuration changes from before to after.
// The others stay, since settings that were changed together with the machine are for the new nodes only.
func (s Settings) following(before, after Settings) Settings {
	follow(&s.Autohealing, after.Autohealing, before.Autohealing != after.Autohealing)
	follow(&s.Tags, after.Tags, !slices.Equal(before.Tags, after.Tags))
	follow(&s.Labels, after.Labels, !maps.Equal(before.Labels, after.Labels))
	follow(&s.KubeletArgs, after.KubeletArgs, !maps.Equal(before.KubeletArgs, after.KubeletArgs))
	follow(&s.Taints, after.Taints, !slices.Equal(before.Taints, after.Taints))
	follow(&s.StartupTaints, after.StartupTaints, !slices.Equal(before.StartupTaints, after.StartupTaints))
	follow(&s.UpgradePolicy, after.UpgradePolicy, before.UpgradePolicy != after.UpgradePolicy)
	follow(&s.SecurityGroupID, after.SecurityGroupID, before.SecurityGroupID != after.SecurityGroupID)
	follow(&s.GracePeriod, after.GracePeriod, before.GracePeriod != after.GracePeriod)
	return s
}

func follow[T any](setting *T, value T, changed bool) {
	if changed {
		*setting = value
	}
}

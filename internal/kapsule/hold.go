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

func (d *Driver) holdZones(ctx context.Context) error {
	// A blue-green rollout drains the zones in order, so that is where its kept nodes are.
	surge := pick.Value(d.progress.Surge)
	for _, z := range d.zones {
		kept := min(surge, z.outdated().Size())
		surge -= kept
		if err := z.hold(ctx, kept); err != nil {
			return err
		}
	}
	return nil
}

// hold makes the target even if it has no nodes yet, since the state will name its machine. kept nodes count towards no bound.
func (z *zonePools) hold(ctx context.Context, kept int) error {
	if err := z.ensureTarget(ctx); err != nil {
		return err
	}
	grows := z.autoscaled()
	if !z.accepted() && len(z.outdated()) > 0 {
		grows = slices.MaxFunc(z.outdated(), func(a, b *Pool) int { return a.Size - b.Size })
	}
	// The pool that autoscales goes first, so that a failure never leaves none.
	others := max(z.pools().Size()-grows.Size-kept, 0)
	err := z.leave(ctx, grows, func(size int) Scale {
		scale := scaleBeside(z.size, size, others)
		scale.Min = max(scale.Min, min(size, z.fewestToKeep()))
		return scale
	})
	if err != nil {
		return err
	}
	return z.freeze(ctx, pick.Where(z.pools(), func(p *Pool) bool { return !p.deleting() && p.ID != grows.ID }))
}

// fewestToKeep is the size below which the autoscaler must not take the pool that grows.
func (z *zonePools) fewestToKeep() int {
	if z.progress.In(scaling.Soaking) {
		return scaling.Split(z.progress.Status.Total, len(z.zones))[slices.Index(z.zones, z)] // the new nodes may be idle
	}
	return 1 // with no old node left, the pause would be over
}

// keepOutdated is for the manual strategy. New nodes go to the target, and the old pools keep theirs.
func (z *zonePools) keepOutdated(ctx context.Context) error {
	if err := z.shapeCurrent(ctx); err != nil {
		return err
	}
	return z.freeze(ctx, z.outdated())
}

// freeze holds pools at their size.
func (z *zonePools) freeze(ctx context.Context, pools Owned) error {
	for _, pool := range pools {
		if err := z.leave(ctx, pool, func(size int) Scale { return Scale{Size: size, Min: size, Max: size} }); err != nil {
			return err
		}
	}
	return nil
}

// leave gives a pool the shape that it has until the next apply.
func (z *zonePools) leave(ctx context.Context, pool *Pool, scale func(size int) Scale) error {
	return z.park(ctx, pool, func(want *shape) {
		want.Scale, want.marks.Progress = scale(want.Size), z.progress
		want.marks.Kept = z.progress == nil
		switch {
		case z.isCurrent(pool):
		case z.keepsOutdated():
			// These nodes may stay for good, so they get every setting that changes in place.
			want.Settings = z.spec.Settings
			if pool.Zone != z.zone {
				want.SecurityGroupID = ""
			}
		case z.Applied != nil:
			want.Settings = want.following(*z.Applied, z.spec.Settings)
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

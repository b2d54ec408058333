package scaling_test

import (
	"cmp"
	"slices"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// inputs is the only place where the traces build the arguments of Next. When those types change, the traces must not.
func (r *traceRun) inputs() (scaling.Observed, scaling.Goal) {
	policy := scaling.DefaultPolicy()
	policy.Strategy = cmp.Or(r.strategy, scaling.Rolling)
	policy.MaxSurge = r.limit(cmp.Or(r.surge, "1"))
	policy.MaxUnavailable = r.limit(cmp.Or(r.unavailable, "0"))
	if r.pauseAt != "" {
		policy.PauseAt = new(r.limit(r.pauseAt))
	}
	intent := scaling.Intent{Cause: scaling.Machine, Policy: policy, RefreshedAt: r.refreshedAt, CreatedUntil: r.createdUntil, Proven: r.served}
	if !r.createdUntil.IsZero() {
		intent.Cause = scaling.Age
	}

	goal := scaling.Goal{
		Size: r.size, Intent: intent, Patience: r.patience, HealsItself: r.healsItself, Creating: r.creating,
		Spread: scaling.Spread{Zones: r.zones, Changed: !slices.Equal(r.zones, r.pool.zones)},
	}
	members := r.pool.list(func(machine, zone string, createdAt time.Time) bool {
		inWrongZone := len(r.zones) > 0 && !slices.Contains(r.zones, zone)
		return (machine != r.machine && machine != r.fallback) || inWrongZone || intent.TooOld(createdAt)
	})
	goal.MarkMisplaced(members, r.pool.progress)

	observed := scaling.Observed{
		Members: members, Progress: r.pool.progress, Ordered: r.ordered, MostSurge: r.mostSurge,
		Untried: r.canary && !r.triedPod, OutOfTime: r.timeForBatches > 0 && r.batches >= r.timeForBatches,
	}
	if r.triedPod {
		observed.Needed, observed.Extra = r.needed, r.extra
	}
	return observed, goal
}

func (r *traceRun) limit(text string) scaling.Limit {
	limit, err := scaling.ParseLimit(text)
	if err != nil {
		r.t.Fatal(err)
	}
	return limit
}

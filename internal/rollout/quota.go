package rollout

import (
	"context"
	"fmt"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// lowersSurge reports whether a rollout can go on after a step has failed, because a quota holds a smaller surge than max_surge.
func (l *loop) lowersSurge(ctx context.Context, step scaling.Step, failure error) bool {
	progress := l.observed.Progress
	if progress == nil || l.Goal.KeepsOld() || !cloudapi.IsQuota(failure) {
		return false
	}
	count := l.Goal.SizeNow().Target(progress.Start)
	existing := pick.Count(l.observed.Members, func(m scaling.Member) bool { return !m.Unlisted && m.State != scaling.Failed })
	fits := existing - max(count, progress.Start)
	if step.Action == scaling.Add {
		fits += step.Count / 2 // the cloud may have refused an order of which a part would fit
	}
	allowed, _ := l.Goal.Policy.Limits(min(count, progress.Start))
	if l.observed.MostSurge > 0 {
		allowed = l.observed.MostSurge
	}
	if fits < 1 || fits >= allowed {
		return false
	}
	l.observed.MostSurge = fits
	l.tellStep(ctx, scaling.Adding, fmt.Sprintf("going on with a surge of %d, because a quota holds no more", fits))
	return true
}

// adviseOnQuota adds the way out to the error of a rollout that a quota has stopped.
func (l *loop) adviseOnQuota(err error) error {
	switch {
	case l.observed.Progress == nil || !cloudapi.IsQuota(err):
	case l.Goal.Policy.Strategy == scaling.BlueGreen:
		return fmt.Errorf("%w\n\nA blue-green rollout runs all the old and new members at once. Raise that quota, "+
			`or set rollout.strategy = "rolling"`, err)
	case l.Goal.Spread.Changed:
		return fmt.Errorf("%w\n\nA change of zones always adds nodes before it removes any. Raise that quota, or set rollout.max_surge = 1", err)
	case l.Goal.Policy.MaxSurge.Value > 0:
		return fmt.Errorf("%w\n\nA rollout adds members before it removes any. Raise that quota, "+
			"or set rollout.max_surge = 0 and rollout.max_unavailable = 1 to remove one first", err)
	}
	return err
}

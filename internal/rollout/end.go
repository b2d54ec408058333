package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// finish is followed by one more look, since the autoscaler may have moved before the pool had its final bounds.
func (l *loop) finish(ctx context.Context) error {
	if err := l.end(ctx, Finished); err != nil {
		return err
	}
	if !l.finished {
		l.tell(ctx, Event{Reason: "Finished", Message: "done"})
	}
	l.finished, l.observed.Reached = true, true
	l.observed.Ordered, l.observed.Needed, l.observed.Extra = 0, 0, 0
	return nil
}

func (l *loop) hold(ctx context.Context) error {
	why := string(l.observed.Progress.Status.Phase)
	if l.observed.Progress.In(scaling.Deferred) {
		why = "no time for another batch"
	}
	l.tell(ctx, Event{Reason: "Paused", Message: why})
	return l.end(ctx, OnHold)
}

// end waits for the pods. It then lifts the marks on Nodes before the cloud erases those that would bring a retry back to them.
func (l *loop) end(ctx context.Context, result Result) error {
	if _, err := l.move(ctx, Move{Stage: Settle}); err != nil {
		return err
	}
	outcome := Outcome{Result: result, Members: l.observed.Members, Progress: l.observed.Progress}
	reopened, err := l.pods.End(ctx, outcome)
	if err != nil {
		return err
	}
	outcome.Reopened = reopened
	return l.cloud.End(ctx, outcome)
}

// abandon puts the pool back in order after a failure, and returns the run's final error. It does nothing for nil.
func (l *loop) abandon(ctx context.Context, failure error) error {
	if failure == nil {
		return nil
	}
	ctx, cancel := cloudapi.Cleanup(ctx)
	defer cancel()
	l.tellFailure(ctx, failure)
	overtaken, isOvertaken := errors.AsType[ownership.Overtaken](failure)
	if !isOvertaken {
		overtaken, isOvertaken = errors.AsType[ownership.Overtaken](l.Confirm(ctx))
	}
	switch {
	case isOvertaken && overtaken.Ended:
		// A run that is still going lifts our cordons when it ends. This one may have ended before we set them.
		_, err := l.pods.End(ctx, Outcome{Result: Overtaken})
		return errors.Join(failure, err)
	case isOvertaken:
		return failure // the cordons and the bounds are the other run's now
	case l.Rested && !l.recorded:
		return failure // the rollout has not been taken up, so it rests as it did
	}

	outcome := Outcome{Result: Failed, NeedsRepair: l.needsRepair()}
	if seen, err := l.cloud.Observe(ctx); err == nil && seen.Unsettled == "" {
		outcome.Members = append([]scaling.Member{}, seen.Members...)
	}
	recordErr := l.recordStop(ctx, failure, outcome.Members)
	reopened, podsErr := l.pods.End(ctx, outcome)
	outcome.Reopened = reopened
	if err := errors.Join(recordErr, podsErr, l.cloud.End(ctx, outcome)); err != nil {
		return fmt.Errorf("%w\n\nPutting %s back in order failed too: %w", failure, l.What, err)
	}
	return failure
}

// needsRepair reports whether a plain resize is stopping with members that are not ready.
func (l *loop) needsRepair() bool {
	unready := func(m scaling.Member) bool {
		return !m.Inherited && (m.State == scaling.Pending || m.State == scaling.Failed)
	}
	return l.observed.Progress == nil && !l.creating() && l.observed.Ordered > 0 && slices.ContainsFunc(l.observed.Members, unready)
}

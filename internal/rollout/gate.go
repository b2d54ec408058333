package rollout

import (
	"cmp"
	"context"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// Gate evaluates rollout.checks once, and returns those that do not pass.
type Gate func(context.Context) []FailedCheck

// FailedCheck is a check that did not pass. Reason follows its name.
type FailedCheck struct {
	scaling.Check
	Reason string
}

// PassGate waits for the checks before the first write.
func PassGate(ctx context.Context, pods Pods, work Work) error {
	l := newLoop(nil, pods, work)
	err := l.passGate(ctx, "before the first change", "Nothing was changed. Fix the cause or the check, and apply again.")
	if err != nil {
		l.tellFailure(ctx, err)
	}
	return err
}

const afterAFailedCheck = "Nothing more is evicted. Restore the earlier configuration to go back, or fix the cause and apply again."

// passGate waits until all the checks pass together. It fails once one has kept failing for its timeout.
func (l *loop) passGate(ctx context.Context, when, advice string) error {
	if l.Gate == nil {
		return nil
	}
	before := l.activity
	l.activity = scaling.Checking
	failingSince := map[string]time.Time{}
	return l.Waiter.Until(ctx, func(context.Context) (string, error) {
		began := time.Now()
		failed := l.Gate(ctx)
		if err := l.Confirm(ctx); ownership.IsOvertaken(err) {
			return "", err
		}
		if err := cmp.Or(ctx.Err(), l.pods.Held()); err != nil {
			return "", err
		}
		if len(failed) == 0 {
			l.activity = before
			l.tell(ctx, Event{Reason: "ChecksPassed", Message: "the checks pass " + when})
			return "", nil
		}
		stillFailing := map[string]time.Time{}
		for _, check := range failed {
			since, wasFailing := failingSince[check.Name]
			if !wasFailing {
				since = began
			}
			stillFailing[check.Name] = since
			if time.Since(since) >= check.Timeout {
				return "", cloudapi.Permanent(PodsFailed{Cause: problem.Errorf("rollout.checks", "A check of "+l.What+" fails "+when,
					"The check %q has not passed for %s: %s.\n\n%s", check.Name, check.Timeout, check.Reason, advice)})
			}
			l.tellWait(ctx, "the check "+check.Name+" to pass: "+check.Reason, since.Add(check.Timeout))
		}
		failingSince = stillFailing
		l.heartbeat(ctx)
		return "the check " + failed[0].Name + " to pass", nil
	})
}

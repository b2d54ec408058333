package rollout

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// story is what the loop has told of its work, in the log and in Events.
type story struct {
	activity scaling.Activity
	// step is the last one that was told, and waits holds those that have been told since.
	step  string
	waits map[string]bool
}

var reasons = map[scaling.Activity]string{scaling.Adding: "Adding", scaling.Trying: "Canary", scaling.Draining: "Draining", scaling.Removing: "Removing"}

// tellStep tells a step, unless that has just been told.
func (l *loop) tellStep(ctx context.Context, activity scaling.Activity, step string, about ...scaling.Member) {
	if step != l.step || len(l.waits) > 0 && activity == scaling.Adding {
		l.step, l.waits = step, nil
		l.tell(ctx, Event{Reason: reasons[activity], Message: step, About: about})
	}
	l.activity = activity
	l.heartbeat(ctx)
}

// tellWait tells a wait when it begins or its reason changes. deadline may be zero.
func (l *loop) tellWait(ctx context.Context, pending string, deadline time.Time, about ...scaling.Member) {
	if l.waits[pending] {
		return
	}
	if l.waits == nil {
		l.waits = map[string]bool{}
	}
	l.waits[pending] = true
	if limit, limited := ctx.Deadline(); limited && (deadline.IsZero() || limit.Before(deadline)) {
		deadline = limit
	}
	if !deadline.IsZero() {
		pending += ", until " + scaling.FormatTime(deadline)
	}
	l.tell(ctx, Event{Reason: "Waiting", Message: "waiting for " + pending, About: about})
}

func (l *loop) tellFailure(ctx context.Context, failure error) {
	reason := "Failed"
	if _, held := errors.AsType[Held](failure); held {
		reason = "Held"
	}
	cause, _, _ := strings.Cut(failure.Error(), "\n\n")
	l.tell(ctx, Event{Reason: reason, Message: "stopped: " + strings.Join(strings.Fields(cause), " "), Warning: true})
}

func (l *loop) tell(ctx context.Context, event Event) {
	if l.Goal.Cause == scaling.Rollback {
		event.Message = "rolling back: " + event.Message
		if event.Reason == "Finished" {
			event.Reason, event.Warning = "RolledBack", true
		}
	}
	if l.observed.Members == nil {
		event.Message = l.What + ": " + event.Message
	} else {
		event.Message = fmt.Sprintf("%s: %s, %s", l.What, l.summary(), event.Message)
	}
	l.pods.Tell(ctx, event)
}

func (l *loop) summary() string {
	if l.observed.Progress == nil {
		ready := pick.Count(l.observed.Members, func(m scaling.Member) bool { return m.State == scaling.Ready })
		return fmt.Sprintf("%d of %d ready", ready, len(l.observed.Members))
	}
	return fmt.Sprintf("%d of %d replaced", l.observed.Progress.Status.Replaced, l.observed.Progress.Status.Total)
}

// namingStep keeps a step that was cut short from being reported as the wait before it.
func (l *loop) namingStep(ctx context.Context, err error) error {
	if _, isWait := errors.AsType[*cloudapi.WaitError](err); isWait || ctx.Err() == nil || !errors.Is(err, ctx.Err()) || l.step == "" {
		return err
	}
	return &cloudapi.WaitError{Doing: l.step + " (" + l.What + ")", Cause: ctx.Err()}
}

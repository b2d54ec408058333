package rollout

import (
	"context"
	"errors"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// This file keeps the marks that tell anyone how a rollout stands.

// activityLag bounds how often a new activity is written to the cloud for its own sake.
const activityLag = 5 * time.Second

// stamped returns a copy of a step's progress with the times and the target filled in. Nil stays nil.
func (l *loop) stamped(decided *scaling.Progress) *scaling.Progress {
	if decided == nil {
		return nil
	}
	progress := *decided
	now, before := time.Now().UnixMilli(), pick.Value(l.observed.Progress).Status
	status := &progress.Status
	status.Since, status.Seen, status.Target, status.Activity = before.Since, before.Seen, l.Target, before.Activity
	// Each apply starts its own running phase. The times only rise, whatever the clock of the last apply said.
	if status.Phase != before.Phase || status.Phase == scaling.Running && !l.recorded {
		status.Since, status.Activity = max(now, before.Since+1), l.activity
	}
	if *status != before || progress.To != pick.Value(l.observed.Progress).To || progress.Shares != pick.Value(l.observed.Progress).Shares {
		status.Seen = max(now, before.Seen+1)
	}
	return &progress
}

// record notes a step's progress. A rollout that is taken up again says so at once, and a new one with its first write.
func (l *loop) record(ctx context.Context, progress *scaling.Progress) error {
	resumes := l.observed.Progress != nil && !l.recorded
	l.observed.Progress, l.recorded = progress, true
	if err := l.cloud.Record(ctx, *progress); err != nil {
		return err
	}
	if resumes {
		return l.cloud.Publish(ctx)
	}
	return nil
}

// heartbeat shows what the apply is doing, and that it is alive during a long wait. Without it the rollout only looks killed, so it never fails.
func (l *loop) heartbeat(ctx context.Context) {
	if !l.recorded || !l.observed.Progress.In(scaling.Running) {
		return
	}
	isNews := l.observed.Progress.Status.Activity != l.activity
	if silence := time.Since(l.lastHeartbeat); silence < activityLag || !isNews && silence < scaling.Heartbeat {
		return
	}
	l.lastHeartbeat = time.Now()
	ctx, cancel := context.WithTimeout(ctx, scaling.Heartbeat/4)
	defer cancel()
	progress := *l.observed.Progress
	progress.Status.Seen, progress.Status.Activity = max(time.Now().UnixMilli(), progress.Status.Seen+1), l.activity
	err := l.Confirm(ctx)
	if err == nil {
		err = errors.Join(l.record(ctx, &progress), l.cloud.Publish(ctx))
	}
	if err != nil {
		tflog.Debug(ctx, "Could not renew the status of "+l.What+": "+err.Error())
	}
}

// recordStop notes which members can be the surge, so that what the autoscaler adds later is not taken for it.
// Members that the cloud has refused to add will never come. After any other failure, they still may. members is nil if they could not be read.
func (l *loop) recordStop(ctx context.Context, failure error, members []scaling.Member) error {
	if l.observed.Progress == nil {
		return nil
	}
	progress := new(*l.observed.Progress)
	_, podsFailed := errors.AsType[PodsFailed](failure)
	progress.Accepted = progress.Accepted && !podsFailed
	progress.Status.Phase = scaling.Stopped
	progress = l.stamped(progress)
	if members == nil {
		return l.cloud.Record(ctx, *progress) // a surge that is too high is the safe mistake
	}
	if _, answered := errors.AsType[*cloudapi.Error](failure); answered && !cloudapi.IsTransient(failure) {
		progress = progress.AtMost(scaling.Live(members))
	}
	return l.cloud.Record(ctx, progress.StoppedWith(members))
}

package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// depart is the one way out for a machine, whatever the cause: admit, prepare, move its pods, remove.
// It returns what to wait for if no member may go yet.
func (l *loop) depart(ctx context.Context, step scaling.Step, batch scaling.Batch) (pending string, err error) {
	admission, err := l.pods.Admit(ctx, batch)
	if err != nil {
		return "", err
	}
	if len(admission.Members) == 0 && !batch.WholePool {
		l.observed = l.observed.Needing(admission.Needed, batch)
		if admission.Pending != "" {
			l.tellWait(ctx, admission.Pending, admission.Deadline, batch.Chosen...)
		}
		return admission.Pending, nil
	}
	batch.Chosen = admission.Members
	pending, err = l.beforeWrite(ctx, step, batch.Chosen)
	if pending != "" || err != nil {
		return pending, err
	}
	if step.Shrinks && l.guard.noteShrink(l.observed.Members, len(batch.Chosen)) > maxRefills {
		return "", fmt.Errorf("%s gains members as fast as they are drained. Give its pods room in another pool, "+
			"or stop cluster-autoscaler from growing this one", l.What)
	}
	// No check stands in the way of removing members that serve nothing.
	serves := slices.ContainsFunc(batch.Chosen, func(m scaling.Member) bool { return m.State == scaling.Ready })
	if serves {
		if err := l.passGate(ctx, "before the next batch", afterAFailedCheck); err != nil {
			return "", err
		}
	}
	if batch.Replaces {
		defer l.endBatch()
	}
	l.finished = false

	departure, unprepared := l.prepare(ctx, batch)
	if len(departure.Members) == 0 && (unprepared != nil || !batch.WholePool) {
		return "", unprepared
	}
	batch.Chosen = departure.Members
	moved, err := l.move(ctx, Move{Stage: Drain, Batch: batch})
	switch {
	case err != nil || (batch.Kept && len(moved.Empty) > 0):
		return "", errors.Join(unprepared, err)
	case len(moved.Empty) == 0 && !batch.WholePool:
		l.guard.noteNoWrite()
		return "room for the pods of " + names(batch.Chosen), unprepared
	}
	if serves && l.areLastOld(moved.Empty) {
		if err := l.passGate(ctx, "before the last old member goes", afterAFailedCheck); err != nil {
			return "", errors.Join(unprepared, err)
		}
	}
	if !batch.WholePool {
		l.tellStep(ctx, scaling.Removing, "removing "+names(moved.Empty), moved.Empty...)
	}
	l.history.noteRemoved(moved.Empty)
	return "", errors.Join(unprepared, departure.Remove(ctx, moved.Empty))
}

func (l *loop) areLastOld(going []scaling.Member) bool {
	isOld := func(m scaling.Member) bool { return l.Goal.Replaces(m) && m.State != scaling.Leaving }
	return slices.ContainsFunc(going, isOld) && pick.Count(going, isOld) == pick.Count(l.observed.Members, isOld)
}

func (l *loop) prepare(ctx context.Context, batch scaling.Batch) (Departure, error) {
	switch {
	case batch.Kept:
		// No member comes or goes, so only Publish shows how far the rollout has got.
		l.tellStep(ctx, scaling.Draining, "draining and keeping "+names(batch.Chosen), batch.Chosen...)
		if err := l.cloud.Publish(ctx); err != nil {
			return Departure{}, err
		}
		return Departure{Members: batch.Chosen}, nil
	case !batch.WholePool:
		l.tellStep(ctx, scaling.Draining, "draining "+names(batch.Chosen), batch.Chosen...)
	}
	return l.cloud.Prepare(ctx, batch)
}

// move sees a move through. That can last for many minutes, so between polls it shows
// that the apply is alive, and stops if a newer run has taken the pool over.
func (l *loop) move(ctx context.Context, move Move) (Moved, error) {
	for lastPending := ""; ; {
		moved, err := l.pods.Move(ctx, move)
		switch {
		case err != nil && lastPending != "" && ctx.Err() != nil:
			return moved, &cloudapi.WaitError{Pending: lastPending, Cause: ctx.Err()}
		case err != nil:
			return moved, err
		case moved.Pending == "" && lastPending == "" && move.Stage != Drain:
			return moved, nil
		case moved.Pending == "":
			return moved, l.Confirm(ctx)
		case move.Stage == Settle || move.Stage == BeginSoak:
			l.activity = scaling.Settling
		}
		l.tellWait(ctx, moved.Pending, moved.Deadline, move.Batch.Chosen...)
		lastPending = moved.Pending
		if err := l.Confirm(ctx); ownership.IsOvertaken(err) {
			return moved, err
		}
		l.heartbeat(ctx)
	}
}

func (l *loop) endBatch() {
	l.TimeLimit.noteBatch(time.Since(l.batchBegan))
	l.batchBegan = time.Now()
}

// Retire takes some of a pool's members away outside any apply, and waits until they have gone.
func Retire(ctx context.Context, cloud Cloud, pods Pods, work Work, members []scaling.Member) error {
	l := newLoop(cloud, pods, work)
	isChosen := func(m scaling.Member) bool {
		return slices.ContainsFunc(members, func(chosen scaling.Member) bool { return chosen.ID == m.ID })
	}
	err := work.Waiter.Until(ctx, func(ctx context.Context) (string, error) {
		for {
			seen, err := l.look(ctx)
			if err != nil || seen.Unsettled != "" {
				return seen.Unsettled, err
			}
			chosen := pick.Where(l.observed.Members, isChosen)
			left := pick.Where(chosen, func(m scaling.Member) bool { return !m.Removed && m.State != scaling.Leaving })
			switch {
			case slices.ContainsFunc(chosen, func(m scaling.Member) bool { return m.State == scaling.Leaving }):
				return "the removed members of " + l.What + " to go", nil
			case len(left) == 0:
				return "", cloudapi.Permanent(l.finish(ctx))
			}
			pending, err := l.depart(ctx, scaling.Step{Action: scaling.Remove}, scaling.Batch{Chosen: left})
			if pending != "" || err != nil {
				return pending, cloudapi.Permanent(err)
			}
		}
	})
	return l.abandon(ctx, err)
}

// Vacate moves the pods off members that stay, and waits until they are back. It leaves the Nodes cordoned, for Pods.End or a Delete.
func Vacate(ctx context.Context, pods Pods, work Work, members []scaling.Member) error {
	l := newLoop(nil, pods, work)
	batch := scaling.Batch{Chosen: pick.Where(members, func(m scaling.Member) bool { return m.State != scaling.Leaving }), Kept: true}
	l.tellStep(ctx, scaling.Draining, "moving pods off "+names(batch.Chosen), batch.Chosen...)
	err := work.Waiter.Until(ctx, func(context.Context) (string, error) {
		moved, err := l.move(ctx, Move{Stage: Drain, Batch: batch})
		// A move ends as soon as one of its members is empty, so the next is only for the others.
		batch.Chosen = pick.Where(batch.Chosen, func(m scaling.Member) bool {
			return !slices.ContainsFunc(moved.Empty, func(empty scaling.Member) bool { return empty.ID == m.ID })
		})
		if err == nil && len(batch.Chosen) > 0 {
			return "room for the pods of " + work.What, nil
		}
		if err == nil {
			_, err = l.move(ctx, Move{Stage: Settle})
		}
		return "", cloudapi.Permanent(err)
	})
	if err != nil {
		l.tellFailure(ctx, err)
		return err
	}
	l.tell(ctx, Event{Reason: "Finished", Message: "the pods have moved"})
	return nil
}

// Delete deletes a pool whose pods have moved, or are not to be moved.
func Delete(ctx context.Context, cloud Cloud, work Work) error {
	_, err := newLoop(cloud, NoPods{}, work).depart(ctx, scaling.Step{Action: scaling.Remove}, scaling.Batch{WholePool: true})
	return err
}

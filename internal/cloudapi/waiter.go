package cloudapi

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"
)

const (
	// Each failed poll has already been retried by the transport.
	maxFailedPolls = 3
	// tickWindow bounds how old a read shared between waiters can be.
	tickWindow = 250 * time.Millisecond
	// lookupPolls is how long a list may lag before a write counts as lost.
	lookupPolls   = 20
	writeAttempts = 3
	// cleanupTime bounds the calls that follow a timeout or Ctrl-C.
	cleanupTime = 20 * time.Second
)

// Waiter polls. Its zero value slows down as a wait grows long.
type Waiter struct {
	// Interval fixes the time between polls.
	Interval time.Duration
}

// WaitError is a wait that its context ended.
type WaitError struct {
	Pending string
	// Doing is set instead of Pending for a step that is no wait, like "adding 2".
	Doing string
	Cause error
}

func (e *WaitError) Error() string {
	doing := cmp.Or(e.Doing, "waiting for "+e.Pending)
	if errors.Is(e.Cause, context.DeadlineExceeded) {
		return "timed out " + doing + "; a longer time can be set in `timeouts`"
	}
	return "interrupted while " + doing
}

func (e *WaitError) Unwrap() error { return e.Cause }

// Permanent marks an error that ends a wait at once, even if it is of a kind that may pass. It returns nil for nil.
// A callback uses it for a failed write, which a waiter must not repeat as it would a failed read.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanentError{err}
}

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// Until calls check at once and then at every tick, until it returns an error or "". Any other text completes
// "waiting for ...": it is logged when it changes, and named in a timeout. A few transient errors in a row are tolerated.
func (w Waiter) Until(ctx context.Context, check func(context.Context) (pending string, err error)) error {
	began, pollCtx, lastPending, failures := time.Now(), ctx, "", 0
	for {
		pending, err := check(pollCtx)
		permanent, isPermanent := err.(permanentError) //nolint:errorlint // only the callback's own mark counts, not one of a wait inside it
		switch {
		case err == nil && pending == "":
			return nil
		case err == nil:
			if pending != lastPending {
				tflog.Debug(ctx, "Waiting for "+pending)
			}
			lastPending, failures = pending, 0
		case ctx.Err() != nil && lastPending != "" && errors.Is(err, ctx.Err()) && !isWaitError(err):
			return &WaitError{Pending: lastPending, Cause: ctx.Err()}
		case isPermanent:
			return permanent.error
		default:
			failures++
			if !IsTransient(err) || failures >= maxFailedPolls {
				return err
			}
		}
		var ended error
		pollCtx, ended = w.NextTick(ctx, began)
		if ended != nil {
			return cmp.Or[error](err, &WaitError{Pending: lastPending, Cause: ended})
		}
	}
}

func isWaitError(err error) bool {
	_, ok := errors.AsType[*WaitError](err)
	return ok
}

// NextTick sleeps until the next poll of a wait that began at the given time.
// Ticks lie on one grid for all waiters, and Shared.Fresh knows the tick from
// the returned context, so any number of waiters cost one read.
func (w Waiter) NextTick(ctx context.Context, began time.Time) (context.Context, error) {
	now := time.Now()
	interval := w.intervalAfter(now.Sub(began))
	delay := now.Truncate(interval).Add(interval).Sub(now)
	return context.WithValue(ctx, tickKey{}, now.Add(delay-min(interval/10, time.Millisecond))), Sleep(ctx, delay)
}

// FirstInterval is the time between the first polls of a wait.
func (w Waiter) FirstInterval() time.Duration { return w.intervalAfter(0) }

// Lateness is how long Terraform may take to begin another operation of an apply, which may first have a dependency to create.
func (w Waiter) Lateness() time.Duration { return max(lookupPolls*w.FirstInterval(), time.Second) }

func (w Waiter) intervalAfter(waited time.Duration) time.Duration {
	switch {
	case w.Interval > 0:
		return w.Interval
	case waited < time.Minute:
		return time.Second
	case waited < 5*time.Minute:
		return 2 * time.Second
	}
	return 4 * time.Second
}

type tickKey struct{}

func freshSince(ctx context.Context) time.Time {
	now := time.Now()
	if tick, ok := ctx.Value(tickKey{}).(time.Time); ok && now.Sub(tick) < tickWindow {
		return tick
	}
	return now
}

package cloudapi

import (
	"context"
	"fmt"
	"time"
)

// WriteOnce makes a write that must not happen twice. When its outcome is
// unknown, landed is polled for long enough that a lagging list catches up, and
// only then is the write tried again.
func (w Waiter) WriteOnce(ctx context.Context, write func(context.Context) error, landed func(context.Context) (bool, error)) error {
	for attempt := 1; ; attempt++ {
		err := write(Once(ctx))
		// A refusal of a second try may be the first try showing late.
		if err == nil || ctx.Err() != nil || !IsUncertain(err) && attempt == 1 {
			return err
		}
		found, lookupErr := w.Appears(ctx, landed)
		switch {
		case found:
			return nil
		case lookupErr != nil:
			return fmt.Errorf("%w; it may have taken effect, and looking it up failed: %w", err, lookupErr)
		case !IsUncertain(err) || attempt == writeAttempts:
			return err
		}
	}
}

// WhileBusy repeats a write for as long as it is refused as busy, which has no effect. Only the context ends the wait.
func (w Waiter) WhileBusy(ctx context.Context, write func() error) error {
	began := time.Now()
	for {
		refusal := write()
		if !IsBusy(refusal) {
			return refusal
		}
		if _, err := w.NextTick(ctx, began); err != nil {
			return &WaitError{Pending: fmt.Sprintf("another change to end (%v)", refusal), Cause: err}
		}
	}
}

// Appears polls found for as long as a list can be expected to lag.
func (w Waiter) Appears(ctx context.Context, found func(context.Context) (bool, error)) (bool, error) {
	return w.within(ctx, "a write to show in the API", found)
}

// within polls until done reports true, for as long as a list can be expected to lag.
func (w Waiter) within(ctx context.Context, pending string, done func(context.Context) (bool, error)) (bool, error) {
	polls, isDone := 0, false
	err := w.Until(ctx, func(ctx context.Context) (string, error) {
		answer, err := done(ctx)
		if err != nil {
			return "", err
		}
		isDone = answer
		polls++
		if isDone || polls >= lookupPolls {
			return "", nil
		}
		return pending, nil
	})
	return isDone, err
}

// Cleanup gives a short-lived context that outlives ctx, for putting things in
// order and reading what is true after a timeout or Ctrl-C.
func Cleanup(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), cleanupTime)
}

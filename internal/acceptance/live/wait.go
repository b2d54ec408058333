package live

import (
	"context"
	"errors"
	"time"
)

// Waits are counted in polls, not in time, because the simulator's clock moves with each request.
const (
	// ShortWait allows for a list that lags behind a change. It is two minutes at the default interval.
	ShortWait = 24
	// LongWait allows for servers to be deleted. It is twenty minutes at the default interval.
	LongWait = 240
)

// Wait calls check until it succeeds, at most polls times, and returns its last error.
func (a *Account) Wait(ctx context.Context, polls int, check func() error) error {
	err := check()
	for poll := 1; err != nil && poll < polls; poll++ {
		select {
		case <-ctx.Done():
			return errors.Join(err, ctx.Err())
		case <-time.After(a.pollInterval):
			err = check()
		}
	}
	return err
}

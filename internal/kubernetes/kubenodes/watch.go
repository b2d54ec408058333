package kubenodes

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
)

// watch is how a drain learns that a newer run has taken the pool over. A drain can last for many minutes.
type watch struct {
	confirm func(context.Context) error
	every   time.Duration
	// also may be nil.
	also func(context.Context)
}

// WatchDrains has confirm called during each drain and after it. An ownership.Overtaken stops the drain, and any error the removal.
func (p *Pool) WatchDrains(confirm func(context.Context) error, waiter cloudapi.Waiter) {
	const polls, shortest = 2, 20 * time.Millisecond
	p.watch = watch{confirm: confirm, every: max(polls*cmp.Or(waiter.Interval, time.Second), shortest)}
}

// DuringDrains implements rollout.PodKeeper.
func (p *Pool) DuringDrains(call func(context.Context)) { p.watch.also = call }

func (p *Pool) unlessOvertaken(ctx context.Context, drain func(context.Context) error) error {
	if p.watch.confirm == nil {
		return drain(ctx)
	}
	draining, stop := context.WithCancel(ctx)
	defer stop()
	drained := make(chan error, 1)
	go func() {
		defer stop()
		drained <- drain(draining)
	}()
	for cloudapi.Sleep(draining, p.watch.every) == nil {
		if ownership.IsOvertaken(p.watch.confirm(ctx)) {
			stop()
		} else if p.watch.also != nil {
			p.watch.also(ctx)
		}
	}
	drainErr := <-drained
	err := p.watch.confirm(ctx)
	overtaken, isOvertaken := errors.AsType[ownership.Overtaken](err)
	switch {
	case !isOvertaken:
		return cmp.Or(drainErr, err)
	case overtaken.Ended:
		// A run that is still going lifts our cordons when it ends. This one may have ended before we set them.
		return errors.Join(err, p.release(ctx, false))
	}
	return err
}

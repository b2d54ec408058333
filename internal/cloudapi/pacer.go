package cloudapi

import (
	"context"
	"time"

	"golang.org/x/time/rate"
)

// queue lets its waiters through one at a time, in order.
type queue chan struct{}

func (q queue) enter(ctx context.Context) error {
	select {
	case q <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (q queue) leave() { <-q }

type laneKey struct{}

// WithLane makes all requests under the context take one place in the pacing queue. An operation
// that sends one request after another then does not wait behind another's fifty each time.
func WithLane(ctx context.Context) context.Context {
	return context.WithValue(ctx, laneKey{}, make(queue, 1))
}

// window is a second and a margin, since the cloud counts requests as they arrive, and some arrive late.
const window = time.Second + 50*time.Millisecond

// pacer spreads requests evenly, and never lets more than perSecond go in any window.
type pacer struct {
	perSecond int
	// turn guards the rest.
	turn    queue
	limiter *rate.Limiter
	// sent holds the times of the last window's requests.
	sent []time.Time
}

func newPacer(perSecond int) *pacer {
	return &pacer{perSecond: perSecond, turn: make(queue, 1), limiter: rate.NewLimiter(rate.Limit(float64(perSecond)/window.Seconds()), 1)}
}

func (p *pacer) wait(ctx context.Context) error {
	if p.perSecond <= 0 {
		return ctx.Err()
	}
	if lane, ok := ctx.Value(laneKey{}).(queue); ok {
		if err := lane.enter(ctx); err != nil {
			return err
		}
		defer lane.leave()
	}
	if err := p.turn.enter(ctx); err != nil {
		return err
	}
	defer p.turn.leave()

	// A reservation, unlike Limiter.Wait, ends with the context's own error.
	delay := p.limiter.Reserve().Delay()
	for len(p.sent) > 0 && time.Since(p.sent[0]) >= window {
		p.sent = p.sent[1:]
	}
	// The limiter catches up after a request that left late, which would put one too many in that window.
	if over := len(p.sent) - p.perSecond; over >= 0 {
		delay = max(delay, window-time.Since(p.sent[over]))
	}
	if err := Sleep(ctx, delay); err != nil {
		return err
	}
	p.sent = append(p.sent, time.Now())
	return nil
}

package cloudapi

import (
	"context"
	"sync"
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

// WithLane makes all requests under the context take one place in each pacing queue. An operation
// that sends one request after another then does not wait behind another's fifty each time.
func WithLane(ctx context.Context) context.Context {
	return context.WithValue(ctx, laneKey{}, new(sync.Map))
}

// window is a second and a margin, since the cloud counts requests as they arrive, and some arrive late.
const window = time.Second + 50*time.Millisecond

// pacer spreads requests evenly, and never lets more than its rate go in any window. At a rate of 0 it only keeps its pauses.
type pacer struct {
	limiter *rate.Limiter
	// turn guards sent, which holds the times of the last window's requests.
	turn queue
	sent []time.Time

	mu          sync.Mutex
	perSecond   int
	pausedUntil time.Time
}

func newPacer(perSecond int) *pacer {
	return &pacer{perSecond: perSecond, turn: make(queue, 1), limiter: rate.NewLimiter(evenly(perSecond), 1)}
}

func evenly(perSecond int) rate.Limit { return rate.Limit(float64(perSecond) / window.Seconds()) }

func (p *pacer) rate() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.perSecond
}

func (p *pacer) setRate(perSecond int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.perSecond != perSecond {
		p.perSecond = perSecond
		p.limiter.SetLimit(evenly(perSecond))
	}
}

// pause holds back the requests that have not left yet. The answers to those that have do not prolong it.
func (p *pacer) pause(length time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if now := time.Now(); now.After(p.pausedUntil) {
		p.pausedUntil = now.Add(length)
	}
}

func (p *pacer) restOfPause() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return time.Until(p.pausedUntil)
}

func (p *pacer) wait(ctx context.Context) error {
	perSecond := p.rate()
	if perSecond <= 0 {
		return Sleep(ctx, p.restOfPause())
	}
	if lanes, ok := ctx.Value(laneKey{}).(*sync.Map); ok {
		lane, _ := lanes.LoadOrStore(p, make(queue, 1))
		if err := lane.(queue).enter(ctx); err != nil {
			return err
		}
		defer lane.(queue).leave()
	}
	if err := p.turn.enter(ctx); err != nil {
		return err
	}
	defer p.turn.leave()
	if err := Sleep(ctx, p.restOfPause()); err != nil {
		return err
	}

	// A reservation, unlike Limiter.Wait, ends with the context's own error.
	delay := p.limiter.Reserve().Delay()
	for len(p.sent) > 0 && time.Since(p.sent[0]) >= window {
		p.sent = p.sent[1:]
	}
	// The limiter catches up after a request that left late, which would put one too many in that window.
	if over := len(p.sent) - perSecond; over >= 0 {
		delay = max(delay, window-time.Since(p.sent[over]))
	}
	if err := Sleep(ctx, delay); err != nil {
		return err
	}
	p.sent = append(p.sent, time.Now())
	return nil
}

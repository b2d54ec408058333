package cloudapi

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// crowd queues n requests in one lane. Its result waits until they have all ended.
func crowd(ctx context.Context, p *pacer, n int) (wait func()) {
	var all sync.WaitGroup
	ctx = WithLane(ctx)
	for range n {
		all.Go(func() { _ = p.wait(ctx) })
	}
	synctest.Wait()
	return all.Wait
}

func TestLanesTakeTurnsWithinOneLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, began := newPacer(10), time.Now()
		crowded, lane := crowd(t.Context(), p, 50), WithLane(t.Context())
		for range 5 {
			if err := p.wait(lane); err != nil {
				t.Fatal(err)
			}
		}
		if took := time.Since(began); took > 1100*time.Millisecond {
			t.Errorf("5 requests beside a crowd took %s, want every other turn", took)
		}
		crowded()
		if took := time.Since(began).Round(time.Millisecond); took != 54*window/10 {
			t.Errorf("55 requests at 10 a second took %s", took)
		}
	})
}

func TestCancelledRequestsGiveUpTheirPlaces(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, began := newPacer(10), time.Now()
		ctx, cancel := context.WithCancel(t.Context())
		crowded := crowd(ctx, p, 50)
		cancel()
		crowded()
		if err := p.wait(t.Context()); err != nil || time.Since(began) > 300*time.Millisecond {
			t.Errorf("the next request went after %s: %v", time.Since(began), err)
		}
		if err := p.wait(ctx); !errors.Is(err, context.Canceled) {
			t.Errorf("a cancelled request gives %v", err)
		}
	})
}

func TestALateRequestDoesNotCrowdItsSecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, began := newPacer(4), time.Now()
		p.sent = []time.Time{began} // due long ago, so the limiter is ready for the next
		crowd(t.Context(), p, 4)()
		if took := time.Since(began); took != window {
			t.Errorf("the fifth request went after %s", took)
		}
	})
}

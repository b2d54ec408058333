package cloudapi

import (
	"context"
	"errors"
	"net/http"
	"net/url"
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

func TestEachProductKeepsTheLimitThatItAnnounces(t *testing.T) {
	announcing := func(limit, remaining string) http.Header {
		return http.Header{"X-Ratelimit-Limit": {limit}, "X-Ratelimit-Remaining": {remaining}, "X-Ratelimit-Reset": {"2"}}
	}
	for name, c := range map[string]struct {
		cap    int
		header http.Header
		// want is the time of 101 requests to each of two products, of which the first has answered with the header.
		want time.Duration
	}{
		"no header":       {want: 2 * window},
		"a lower limit":   {header: announcing("10, 10;w=1", "9"), want: 10 * window},
		"a longer window": {header: announcing("1200, 1200;w=60", "9"), want: 5 * window},
		"nothing remains": {header: announcing("50, 50;w=1", "0"), want: 2*time.Second + 2*window},
		"nonsense":        {header: announcing("-1, many", "none"), want: 2 * window},
		"the user's cap":  {cap: 20, header: announcing("50, 50;w=1", "9"), want: 201 * window / 20},
	} {
		synctest.Test(t, func(t *testing.T) {
			l, began := newLimits(c.cap), time.Now()
			var all sync.WaitGroup
			for i, path := range []string{"/k8s/v1/pools", "/instance/v1/servers"} {
				request := &http.Request{URL: &url.URL{Path: path}}
				if i == 0 {
					l.hear(request, c.header)
				}
				for range 101 {
					all.Go(func() { _ = l.wait(t.Context(), request) })
				}
			}
			all.Wait()
			if took := time.Since(began); (took - c.want).Abs() > 25*time.Millisecond {
				t.Errorf("%s: took %s, want %s", name, took, c.want)
			}
		})
	}
}

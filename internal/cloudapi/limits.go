package cloudapi

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

// usualRate is the limit that Scaleway's products announce. It stands in for that of a product which announces none.
const usualRate = 50

// limits paces each product of a cloud by the limit that its answers announce, and all of them together by the user's cap.
type limits struct {
	cap      *pacer
	mu       sync.Mutex
	products map[string]*pacer
}

func newLimits(capPerSecond int) *limits {
	return &limits{cap: newPacer(capPerSecond), products: map[string]*pacer{}}
}

// of goes by the first part of the path, like "instance".
func (l *limits) of(req *http.Request) *pacer {
	product, _, _ := strings.Cut(strings.TrimPrefix(req.URL.Path, "/"), "/")
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.products[product] == nil {
		l.products[product] = newPacer(usualRate)
		if l.cap.rate() > 0 {
			l.products[product] = newPacer(0) // the user has said what is safe
		}
	}
	return l.products[product]
}

func (l *limits) wait(ctx context.Context, req *http.Request) error {
	if err := l.of(req).wait(ctx); err != nil {
		return err
	}
	return l.cap.wait(ctx)
}

// hear takes in an answer's headers. What remains is lower than our own count if another client shares the limit, or another product.
func (l *limits) hear(req *http.Request, header http.Header) {
	product := l.of(req)
	// The limit reads like "50, 50;w=1", where w is the window in seconds.
	announced, policy, _ := strings.Cut(header.Get("X-Ratelimit-Limit"), ",")
	_, windowText, _ := strings.Cut(policy, "w=")
	if limit, seconds := number(announced), max(number(windowText), 1); limit > 0 {
		product.setRate(max(limit/seconds, 1))
	}
	if header.Get("X-Ratelimit-Remaining") == "0" {
		product.pause(min(time.Duration(max(number(header.Get("X-Ratelimit-Reset")), 1))*time.Second, maxRetryAfter))
	}
}

// number is 0 for a text that is none.
func number(text string) int {
	n, _ := strconv.ParseUint(strings.TrimSpace(text), 10, 31)
	return int(n)
}

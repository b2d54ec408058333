package cloudapi

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"
)

const (
	maxAnswerBytes  = 32 << 20
	attemptTimeout  = 30 * time.Second
	failureAttempts = 5
	// Rate limiting hits many concurrent calls at once, so it gets more tries than a failure.
	throttledAttempts = 16
	firstBackoff      = 500 * time.Millisecond
	maxBackoffFactor  = 32
	maxRetryAfter     = time.Minute
)

// Options are the settings that all API clients of a provider share.
type Options struct {
	UserAgent string
	// RequestsPerSecond caps each cloud's requests, retries included. Zero leaves them to the cloud's own limits.
	RequestsPerSecond int
	Waiter            Waiter
}

type callMode int

const (
	onceMode callMode = iota
	idempotentMode
	plainTextMode
)

// Once marks writes that must not be repeated when their outcome is unknown. POST is so by default.
func Once(ctx context.Context) context.Context { return context.WithValue(ctx, onceMode, true) }

// Idempotent marks POSTs that are safe to repeat.
func Idempotent(ctx context.Context) context.Context {
	return context.WithValue(ctx, idempotentMode, true)
}

// PlainText marks calls whose answer is not JSON.
func PlainText(ctx context.Context) context.Context {
	return context.WithValue(ctx, plainTextMode, true)
}

// NewHTTPClient gives the client that an SDK sends its requests through. Any
// answer but a usable 2xx comes back as an *Error, so SDKs never parse errors
// and a redirect is never followed. The secrets are cut from messages.
func NewHTTPClient(options Options, secrets ...string) *http.Client {
	base := http.DefaultTransport.(*http.Transport).Clone()
	base.MaxIdleConnsPerHost = 64
	return &http.Client{Transport: &transport{
		base:      base,
		limits:    newLimits(options.RequestsPerSecond),
		userAgent: options.UserAgent,
		backoff:   min(cmp.Or(options.Waiter.Interval, firstBackoff), firstBackoff),
		secrets:   secrets,
	}}
}

type transport struct {
	base      http.RoundTripper
	limits    *limits
	userAgent string
	backoff   time.Duration
	secrets   []string
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx := req.Context()
	var body []byte
	if req.Body != nil {
		var err error
		body, err = io.ReadAll(req.Body)
		if err = errors.Join(err, req.Body.Close()); err != nil {
			return nil, err
		}
	}
	failures := 0
	for attempt := 1; ; attempt++ {
		if err := t.limits.wait(ctx, req); err != nil {
			return nil, err
		}
		resp, failure := t.exchange(req, body)
		if failure == nil {
			return resp, nil
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		t.redact(failure)
		if failure.Status != http.StatusTooManyRequests {
			failures++
		}
		retry := failure.turnedAway() || IsUncertain(failure) && repeatable(req)
		if !retry || failures >= failureAttempts || attempt >= throttledAttempts {
			return nil, failure
		}
		delay := t.delay(attempt, resp)
		if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < delay {
			return nil, failure // more use to the user than "deadline exceeded"
		}
		if err := Sleep(ctx, delay); err != nil {
			return nil, err
		}
	}
}

func repeatable(req *http.Request) bool {
	ctx := req.Context()
	switch {
	case req.Method == http.MethodGet, ctx.Value(idempotentMode) != nil:
		return true
	case ctx.Value(onceMode) != nil:
		return false
	}
	return req.Method != http.MethodPost
}

// exchange makes one attempt and reads the whole answer, so that a cut body is a failure like any other.
func (t *transport) exchange(original *http.Request, body []byte) (*http.Response, *Error) {
	ctx, cancel := context.WithTimeout(original.Context(), attemptTimeout)
	defer cancel()
	req := original.Clone(ctx)
	req.Body, req.GetBody, req.ContentLength = http.NoBody, nil, int64(len(body))
	if len(body) > 0 {
		req.Body = io.NopCloser(bytes.NewReader(body))
	}
	req.Header.Set("User-Agent", t.userAgent)

	resp, err := t.base.RoundTrip(req)
	if err != nil {
		dial, ok := errors.AsType[*net.OpError](err)
		return nil, &Error{unsent: ok && dial.Op == "dial", Message: fmt.Sprintf("no answer from %s: %v", req.URL.Host, err)}
	}
	t.limits.hear(req, resp.Header)
	raw, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswerBytes+1))
	_ = resp.Body.Close()
	requestID := resp.Header.Get("X-Request-Id")
	// Headers and bodies hold credentials and user data, so they are never logged.
	tflog.Debug(ctx, "API call", map[string]any{"method": req.Method, "path": req.URL.EscapedPath(), "status": resp.StatusCode, "request_id": requestID})

	if resp.StatusCode >= 300 {
		return resp, parseError(resp, raw)
	}
	if flaw := answerFlaw(resp, raw, err, ctx.Value(plainTextMode) != nil); flaw != "" {
		return resp, &Error{Status: resp.StatusCode, RequestID: requestID, garbled: true, Message: "unusable answer from the API: " + flaw}
	}
	resp.Body, resp.ContentLength = io.NopCloser(bytes.NewReader(raw)), int64(len(raw))
	return resp, nil
}

func (t *transport) redact(e *Error) {
	for _, secret := range t.secrets {
		if secret != "" {
			e.Message = strings.ReplaceAll(e.Message, secret, "[secret]")
		}
	}
	if len(e.Message) > maxMessageLength {
		e.Message = strings.ToValidUTF8(e.Message[:maxMessageLength], "") + "..."
	}
}

// delay is an exponential backoff with jitter, on top of what Retry-After asks for.
func (t *transport) delay(attempt int, resp *http.Response) time.Duration {
	ceiling := t.backoff * time.Duration(min(1<<(attempt-1), maxBackoffFactor))
	delay := ceiling/2 + rand.N(ceiling/2+1)
	if resp == nil {
		return delay
	}
	var asked time.Duration
	header := resp.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(header, 10, 31); err == nil {
		asked = time.Duration(seconds) * time.Second
	} else if at, err := http.ParseTime(header); err == nil {
		asked = max(time.Until(at), 0)
	}
	return delay + min(asked, maxRetryAfter)
}

// Sleep waits for the time to pass, or for the context to end.
func Sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return ctx.Err()
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-timer.C:
		return nil
	}
}

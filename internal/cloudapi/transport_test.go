package cloudapi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// scripted is a client whose network gives these answers in turn, and the last one for ever.
// An answer is "drop", "refuse", "hang", "endless", or a status and a body.
func scripted(options Options, answers ...string) (client *http.Client, sent *[]time.Duration) {
	client, sent = NewHTTPClient(options, "hunter2"), &[]time.Duration{}
	began := time.Now()
	client.Transport.(*transport).base = roundTripFunc(func(req *http.Request) (*http.Response, error) {
		answer := answers[min(len(*sent), len(answers)-1)]
		*sent = append(*sent, time.Since(began).Round(time.Microsecond)) // the limiter counts in floats
		resp := &http.Response{StatusCode: 200, Request: req, Header: http.Header{"Content-Type": {"application/json; charset=utf-8"}, "X-Request-Id": {"r1"}}}
		switch answer {
		case "drop":
			return nil, io.ErrUnexpectedEOF
		case "refuse":
			return nil, &net.OpError{Op: "dial", Err: errors.New("connection refused")}
		case "hang":
			<-req.Context().Done()
			return nil, req.Context().Err()
		case "endless":
			resp.Body = io.NopCloser(endless{})
			return resp, nil
		case "later":
			resp.Header.Set("Retry-After", "7")
			answer = "429 "
		}
		status, body, _ := strings.Cut(answer, " ")
		_, _ = fmt.Sscan(status, &resp.StatusCode)
		resp.Body = io.NopCloser(strings.NewReader(body))
		return resp, nil
	})
	return client, sent
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func call(ctx context.Context, client *http.Client, method string) error {
	req, err := http.NewRequestWithContext(ctx, method, "http://127.0.0.1/x", strings.NewReader("{}"))
	if err != nil {
		return err
	}
	resp, err := client.Do(req)
	if err == nil {
		err = resp.Body.Close()
	}
	return Wrap("do x", err)
}

func TestWhatIsRetried(t *testing.T) {
	plain := func(ctx context.Context) context.Context { return ctx }
	for _, c := range []struct {
		method    string
		mode      func(context.Context) context.Context
		first     string
		attempts  int
		uncertain bool
	}{
		{"GET", plain, "503 ", 2, false},
		{"GET", Once, "drop", 2, false},
		{"GET", plain, "hang", 2, false},
		{"GET", plain, "200 ", 2, false},
		{"GET", plain, "403 {}", 1, false},
		{"PATCH", plain, "502 <html>", 2, false},
		{"DELETE", Once, "502 ", 1, true},
		{"POST", plain, "500 ", 1, true},
		{"POST", plain, "drop", 1, true},
		{"POST", plain, "200 {", 1, true},
		{"POST", plain, "429 ", 2, false},
		{"POST", plain, "refuse", 2, false},
		{"POST", plain, `409 {"type":"transient_state"}`, 2, false},
		{"POST", Idempotent, "500 ", 2, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			client, sent := scripted(Options{}, c.first, "200 {}")
			err := call(c.mode(t.Context()), client, c.method)
			if len(*sent) != c.attempts || IsUncertain(err) != c.uncertain || (err == nil) != (c.attempts == 2) {
				t.Errorf("%s answered %q: %d attempts, error %v", c.method, c.first, len(*sent), err)
			}
		})
	}
}

func TestBackoffGrowsWithJitterAndHonoursRetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		delays := map[time.Duration]bool{}
		for range 5 {
			client, sent := scripted(Options{}, "500 ")
			if err := call(t.Context(), client, "GET"); err == nil || len(*sent) != failureAttempts {
				t.Fatalf("%d attempts, error %v", len(*sent), err)
			}
			if last := (*sent)[4] - (*sent)[3]; last < 2*time.Second || last > 4*time.Second {
				t.Errorf("the fourth delay is %s", last)
			}
			delays[(*sent)[1]] = true
		}
		if len(delays) == 1 {
			t.Error("no jitter")
		}
		client, sent := scripted(Options{}, "later", "200 {}")
		if err := call(t.Context(), client, "POST"); err != nil || (*sent)[1] < 7*time.Second {
			t.Errorf("retried at %v, error %v", *sent, err)
		}
	})
}

func TestPacingCoversRetries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, sent := scripted(Options{RequestsPerSecond: 4, Waiter: Waiter{Interval: time.Millisecond}}, "429 ", "429 ", "200 {}")
		for range 3 {
			if err := call(t.Context(), client, "GET"); err != nil {
				t.Fatal(err)
			}
		}
		if got := fmt.Sprint(*sent); got != "[0s 262.5ms 525ms 787.5ms 1.05s]" {
			t.Errorf("sent at %s", got)
		}
	})
}

func TestErrorText(t *testing.T) {
	for answer, want := range map[string]string{
		`403 {"type":"quotas_exceeded","message":"too many","details":[{"resource":"servers","quota":3,"current":3}]}`: "do x: too many; quota servers is 3, with 3 in use (HTTP 403 quotas_exceeded, request ID r1)",
		`400 {"message":"bad","errors":[{"message":"size"}]}`:                                                          "do x: bad; size (HTTP 400, request ID r1)",
		`400 {"message":"bad","details":"odd"}`:                                                                        "do x: bad (HTTP 400, request ID r1)",
		`401 {"message":"key hunter2 is wrong"}`:                                                                       "do x: key [secret] is wrong (HTTP 401, request ID r1)",
		"endless":                                                                                                      "do x: unusable answer from the API: it is larger than 32 MiB (HTTP 200, request ID r1)",
	} {
		client, _ := scripted(Options{}, answer)
		if got := fmt.Sprint(call(t.Context(), client, "POST")); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestOnlyTheAPIsOwn404Or403MayMeanGone(t *testing.T) {
	for answer, want := range map[string]bool{
		`404 {"type":"not_found","resource":"pool"}`: true,
		`404 {"message":"Not Found"}`:                true,
		`403 {"type":"permissions_denied"}`:          true,
		`403 {"type":"quotas_exceeded"}`:             false,
		`404 <html>`:                                 false,
		`403 <html>`:                                 false,
		`400 {}`:                                     false,
	} {
		client, _ := scripted(Options{}, answer)
		if got := IsMissing(call(t.Context(), client, "GET")); got != want {
			t.Errorf("%s: IsMissing = %t", answer, got)
		}
	}
}

func TestNullElements(t *testing.T) {
	for text, want := range map[string]bool{
		`{"a":[null]}`: true, "{\"a\":[1,\n null]}": true, `{"a":null,"b":[{"c":null}]}`: false, `{"a":"[null\",null"}`: false, `{"a":"\\","b":[null]}`: true,
	} {
		if got := hasNullElement([]byte(text)); got != want {
			t.Errorf("%s: %t", text, got)
		}
	}
}

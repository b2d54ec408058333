package kubeapi

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
)

const (
	// attemptTimeout is above the 60 s after which the API server itself gives up.
	attemptTimeout = 70 * time.Second
	maxRetryDelay  = 15 * time.Second
	maxAnswerBytes = 64 << 20

	lastAttempt = "the last attempt failed with:"
)

// retryTransport repeats requests that fail for a passing reason. client-go itself repeats only some, and only ten times.
type retryTransport struct {
	next       http.RoundTripper
	firstDelay time.Duration
}

func (t *retryTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	var lastFailure string
	for delay := min(t.firstDelay, maxRetryDelay); ; delay = min(2*delay, maxRetryDelay) {
		response, err := t.attempt(request)
		sleep := wait.Jitter(delay, 0.25)
		switch {
		case ctx.Err() != nil:
			return nil, gaveUp(ctx, lastFailure)
		case !mayRepeat(request):
			return response, err
		case err != nil && isConnectionFailure(err):
			lastFailure = err.Error()
		case err == nil && isTransientStatus(response.StatusCode):
			lastFailure = response.Status
			if seconds, err := strconv.Atoi(response.Header.Get("Retry-After")); err == nil {
				sleep = max(sleep, min(time.Duration(seconds)*time.Second, maxRetryDelay))
			}
		default:
			return response, err
		}
		tflog.Warn(ctx, fmt.Sprintf("Retrying %s %s on Kubernetes: %s", request.Method, request.URL.Path, lastFailure))
		if cloudapi.Sleep(ctx, sleep) != nil {
			return nil, gaveUp(ctx, lastFailure)
		}
	}
}

// mayRepeat leaves two things to the caller: an eviction, so that one pod does not hold
// up the rest, and a watch, so that a Mirror knows at once that it is out of date.
func mayRepeat(request *http.Request) bool {
	if request.Method == http.MethodPost {
		return strings.HasSuffix(request.URL.Path, "/"+accessReviews)
	}
	return !isWatch(request)
}

func isWatch(request *http.Request) bool { return request.URL.Query().Get("watch") == "true" }

func gaveUp(ctx context.Context, lastFailure string) error {
	if lastFailure == "" {
		return ctx.Err()
	}
	return fmt.Errorf("%w; %s %s", ctx.Err(), lastAttempt, lastFailure)
}

// attempt returns as soon as the context ends, even while client-go is
// waiting for an exec plugin, which it runs with no context.
func (t *retryTransport) attempt(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	if !isWatch(request) {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, attemptTimeout)
		defer cancel()
	}
	type answer struct {
		response *http.Response
		err      error
	}
	done := make(chan answer, 1)
	clone := request.Clone(ctx)
	go func() {
		response, err := t.send(clone) //nolint:bodyclose // The body is in memory, or ends with the context.
		done <- answer{response, err}
	}()
	select {
	case a := <-done:
		return a.response, a.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// send reads the whole answer, so that one cut short is retried like any dropped connection. Only a watch streams.
func (t *retryTransport) send(request *http.Request) (response *http.Response, err error) {
	if request.GetBody != nil {
		if request.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
	if response, err = t.next.RoundTrip(request); err != nil {
		if strings.Contains(err.Error(), "decoding stdout") {
			// The decoder's error can quote what the plugin printed.
			return nil, errors.New("the exec plugin did not print an ExecCredential; run its command by hand, and check the output")
		}
		return nil, err
	}
	if isWatch(request) && response.StatusCode == http.StatusOK {
		return response, nil
	}
	defer response.Body.Close()
	if response.StatusCode/100 == 3 {
		// client-go would add the credentials to the next request, whatever its host.
		return nil, fmt.Errorf("the server answered with a redirect (%d), which is never followed. Use the API server's own address", response.StatusCode)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes+1))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", io.ErrUnexpectedEOF, err)
	}
	if len(body) > maxAnswerBytes {
		return nil, errors.New("the answer is larger than 64 MiB")
	}
	if response.StatusCode >= http.StatusBadRequest {
		body = maskCredential(body, response.Request)
	}
	buffered := *response
	buffered.Body = io.NopCloser(bytes.NewReader(body))
	return &buffered, nil
}

// maskCredential guards against error pages that echo the request. The mask
// keeps the length, so that a protobuf answer still decodes.
func maskCredential(body []byte, sent *http.Request) []byte {
	_, credential, _ := strings.Cut(sent.Header.Get("Authorization"), " ")
	if credential == "" {
		return body
	}
	return bytes.ReplaceAll(body, []byte(credential), bytes.Repeat([]byte("*"), len(credential)))
}

func isTransientStatus(code int) bool {
	return code == http.StatusTooManyRequests || code >= http.StatusInternalServerError && code != http.StatusNotImplemented
}

// isConnectionFailure leaves out what waiting does not cure: an unknown host name and a refused certificate.
func isConnectionFailure(err error) bool {
	if dnsErr, ok := errors.AsType[*net.DNSError](err); ok {
		return !dnsErr.IsNotFound
	}
	if opErr, ok := errors.AsType[*net.OpError](err); ok {
		return opErr.Op != "remote error" // A TLS alert.
	}
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || utilnet.IsTimeout(err) ||
		utilnet.IsProbableEOF(err) || strings.Contains(err.Error(), "http2: ") || strings.Contains(err.Error(), "stream error: ")
}

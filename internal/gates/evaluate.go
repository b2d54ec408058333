// Package gates validates and evaluates rollout.checks. No header's value ever appears in what it returns.
package gates

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubeapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/rollout"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

const (
	maxAnswerBytes = 1 << 20
	// One request gets the check's timeout, within these bounds.
	minPatience, maxPatience = time.Second, 30 * time.Second
	maxReasonLength          = 300
)

// Evaluate asks each check once, side by side, and returns those that do not pass. kubernetes is nil if there is no access.
func Evaluate(ctx context.Context, checks []scaling.Check, kubernetes *kubeapi.Client) []rollout.FailedCheck {
	results := make([]rollout.FailedCheck, len(checks))
	var asking sync.WaitGroup
	for i, check := range checks {
		asking.Go(func() {
			if err := evaluate(ctx, check, kubernetes); err != nil {
				results[i] = rollout.FailedCheck{Check: check, Reason: fitToShow(err.Error(), check.Headers)}
			}
		})
	}
	asking.Wait()
	return pick.Where(results, func(result rollout.FailedCheck) bool { return result.Reason != "" })
}

// fitToShow makes one short line of a reason, which may quote a server that echoes the request.
func fitToShow(reason string, headers map[string]string) string {
	for _, value := range headers {
		// The last word is the secret of a value like "Bearer abcd". One like "1" is none, and would garble the reason.
		if words := strings.Fields(value); len(words) > 0 && len(words[len(words)-1]) > len("401") {
			reason = strings.ReplaceAll(reason, words[len(words)-1], "***")
		}
	}
	return fmt.Sprintf("%.*s", maxReasonLength, strings.Join(strings.Fields(reason), " "))
}

func evaluate(ctx context.Context, check scaling.Check, kubernetes *kubeapi.Client) error {
	transport, target, err := locate(check, kubernetes)
	if err != nil {
		return err
	}
	patience := min(max(check.Timeout, minPatience), maxPatience)
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	status, body, err := get(ctx, transport, target, check.Headers)
	switch {
	case err != nil && ctx.Err() != nil:
		return fmt.Errorf("it gave no answer within %s", patience)
	case err != nil:
		return fmt.Errorf("it cannot be reached (%w)", err)
	case len(body) > maxAnswerBytes:
		return errors.New("its answer is larger than 1 MiB")
	case status/100 == 3:
		return fmt.Errorf("it answers with a redirect (%d), which is never followed; give the final address", status)
	case check.PromQL != "":
		return judgeQuery(status, body)
	case status/100 != 2:
		return refusal(status, body)
	}
	return nil
}

func locate(check scaling.Check, kubernetes *kubeapi.Client) (transport http.RoundTripper, target *url.URL, err error) {
	transport, address := http.DefaultTransport, check.URL
	if check.Service != "" {
		if kubernetes == nil {
			return nil, nil, errors.New("a service is reached through Kubernetes, to which this apply has no access; use url")
		}
		namespace, service, _ := strings.Cut(check.Service, "/")
		transport, address = kubernetes.ServiceProxy(namespace, service)
		address += cmp.Or(check.Path, "/")
	}
	target, err = url.Parse(address)
	if err != nil {
		return nil, nil, errors.New("its address is not a URL")
	}
	if check.PromQL != "" {
		const route = "/api/v1/query"
		target.Path, target.RawPath = strings.TrimSuffix(strings.TrimRight(target.Path, "/"), route)+route, ""
		query := target.Query()
		query.Set("query", check.PromQL)
		target.RawQuery = query.Encode()
	}
	return transport, target, nil
}

// get uses a bare transport, which follows no redirect. It reads one byte more than an answer may have.
func get(ctx context.Context, transport http.RoundTripper, target *url.URL, headers map[string]string) (status int, body []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), http.NoBody)
	if err != nil {
		return 0, nil, err
	}
	for name, value := range headers {
		request.Header.Set(name, strings.TrimSpace(value))
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	response, err := transport.RoundTrip(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes+1))
	return response.StatusCode, body, err
}

// refusal quotes only the API server's own words, since any other page may hold anything.
func refusal(status int, body []byte) error {
	var kubernetes struct{ Kind, Message string }
	if json.Unmarshal(body, &kubernetes) == nil && kubernetes.Kind == "Status" {
		return fmt.Errorf("the API server answers %d: %s", status, kubernetes.Message)
	}
	return fmt.Errorf("it answers %d %s", status, http.StatusText(status))
}

package live_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/acceptance/live"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/exoscale"
)

// witness stands between the provider and the clouds, and prints what the simulator has had to guess: rate limits,
// the words of refusals, and the states that the test's objects go through. It prints no header but the limit, and no ID.
type witness struct {
	// name is in the names or the tags of the test's objects.
	name  string
	print func(fact string)

	mu    sync.Mutex
	began time.Time
	// said holds the facts that are printed only once, and states holds each object's last.
	said   map[string]bool
	states map[string]string
}

func newWitness(name string, printFact func(string)) *witness {
	return &witness{name: name, print: printFact, began: time.Now(), said: map[string]bool{}, states: map[string]string{}}
}

// watch returns the provider's environment, with endpoints that lead through the witness.
func (w *witness) watch(t *testing.T, account *live.Account) (getenv func(string) string) {
	exoscaleAPI := strings.TrimSuffix(strings.TrimRight(account.Get(live.ExoscaleURL), "/"), "/v2")
	server := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			endpoint := cmp.Or(account.Get(live.ScalewayURL), "https://api.scaleway.com")
			if strings.HasPrefix(r.In.URL.Path, "/v2/") {
				endpoint = cmp.Or(exoscaleAPI, "https://api-"+account.Get(live.ExoscaleZone)+".exoscale.com")
			} else if r.In.URL.Path == exoscale.PricesPath {
				endpoint = cmp.Or(exoscaleAPI, "https://portal.exoscale.com")
			}
			target, _ := url.Parse(endpoint) // the SDKs have taken it already
			r.SetURL(target)
			r.Out.Header.Del("Accept-Encoding")
		},
		ModifyResponse: w.hear,
	})
	t.Cleanup(server.Close)
	return func(name string) string {
		if name == live.ScalewayURL || name == live.ExoscaleURL {
			return server.URL
		}
		return account.ProviderEnv(name)
	}
}

var uuid = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

func (w *witness) hear(answer *http.Response) error {
	body, err := io.ReadAll(answer.Body)
	if err := cmp.Or(err, answer.Body.Close()); err != nil {
		return err
	}
	answer.Body = io.NopCloser(bytes.NewReader(body))
	w.mu.Lock()
	defer w.mu.Unlock()
	request := answer.Request
	product, _, _ := strings.Cut(strings.TrimPrefix(request.URL.Path, "/"), "/")
	w.sayOnce(fmt.Sprintf("the rate limit of /%s is %s", product, cmp.Or(answer.Header.Get("X-Ratelimit-Limit"), "not announced")))
	switch call := request.Method + " " + request.URL.Path; {
	case answer.StatusCode >= http.StatusBadRequest:
		var refusal struct{ Type, Message string }
		_ = json.Unmarshal(body, &refusal) // a refusal may have no body
		w.sayOnce(fmt.Sprintf("%s is refused with %d %s %q", call, answer.StatusCode, refusal.Type, refusal.Message))
	case request.Method != http.MethodGet:
		w.sayTimed(call)
	default:
		w.noteStates(body)
	}
	return nil
}

// noteStates looks at the lists in an answer.
func (w *witness) noteStates(body []byte) {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(body, &fields) // what is no list has no states
	for kind, field := range fields {
		var items []json.RawMessage
		_ = json.Unmarshal(field, &items)
		for _, item := range items {
			var object struct {
				ID, Status, State string
				PoolID            string `json:"pool_id"`
				Size              *int64
			}
			if json.Unmarshal(item, &object) != nil || (!bytes.Contains(item, []byte(w.name)) && w.states[object.PoolID] == "") {
				continue
			}
			state := cmp.Or(object.Status, object.State, "listed")
			if object.Size != nil {
				state += fmt.Sprint(" at size ", *object.Size)
			}
			if w.states[object.ID] != state {
				w.states[object.ID] = state
				w.sayTimed(fmt.Sprintf("%s %.4s is %s", kind, object.ID, state))
			}
		}
	}
}

func (w *witness) sayTimed(fact string) {
	w.print(fmt.Sprintf("at %s, %s", time.Since(w.began).Round(time.Second), uuid.ReplaceAllString(fact, "{id}")))
}

func (w *witness) sayOnce(fact string) {
	if fact = uuid.ReplaceAllString(fact, "{id}"); !w.said[fact] {
		w.said[fact] = true
		w.print(fact)
	}
}

func TestTheWitnessPrintsOurObjectsStatesAndNoIDs(t *testing.T) {
	var facts []string
	w := newWitness("kubepool-acc-1", func(fact string) { facts = append(facts, regexp.MustCompile(`^at \w+, `).ReplaceAllString(fact, "")) })
	hear := func(method, path string, status int, body string) {
		header := http.Header{"X-Ratelimit-Limit": {"50"}}
		request := httptest.NewRequestWithContext(t.Context(), method, path, http.NoBody)
		must(t, w.hear(&http.Response{Request: request, StatusCode: status, Header: header, Body: io.NopCloser(strings.NewReader(body))}))
	}
	for range 2 {
		hear("GET", "/k8s/pools", 200, `{"pools":[{"id":"ours","name":"kubepool-acc-1","status":"ready","size":2},{"id":"prod","status":"ready"}]}`)
		hear("GET", "/k8s/nodes", 200, `{"nodes":[{"id":"node","pool_id":"ours","status":"deleting"},{"id":"else","pool_id":"prod"}]}`)
		hear("DELETE", "/k8s/nodes/11111111-1111-4111-8111-111111111111", 409, `{"type":"transient_state","message":"busy"}`)
	}
	want := []string{
		"the rate limit of /k8s is 50", "pools ours is ready at size 2", "nodes node is deleting", `DELETE /k8s/nodes/{id} is refused with 409 transient_state "busy"`,
	}
	if !slices.Equal(facts, want) {
		t.Errorf("got %q, want %q", facts, want)
	}
}

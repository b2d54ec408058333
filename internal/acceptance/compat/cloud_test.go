package compat_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim"
)

// identifier matches what the cloud makes up: a UUID or an address.
var identifier = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d+\.\d+\.\d+\.\d+`)

// request is one step of building a stored cloud. Keeping requests, not the
// simulator's insides, lets the simulator change without touching what is stored.
type request struct {
	Method string          `json:"method"`
	URL    string          `json:"url"`
	JSON   json.RawMessage `json:"json,omitempty"`
	Text   string          `json:"text,omitempty"`
	// Gave holds the identifiers first seen in the answer, by their place in it.
	Gave map[string]string `json:"gave,omitempty"`
	// At is the time on the cloud's clock, to which marks and private state may refer. The oldest folders have none.
	At time.Time `json:"at,omitzero"`
}

func (r request) body() string { return string(r.JSON) + r.Text }

// identifiersIn finds the values of a JSON document that are identifiers, by paths like ".servers.0.id".
func identifiersIn(path string, document json.RawMessage) map[string]string {
	var text string
	if json.Unmarshal(document, &text) == nil && text != "" && identifier.FindString(text) == text {
		return map[string]string{path: text}
	}
	children := map[string]json.RawMessage{}
	var list []json.RawMessage
	if json.Unmarshal(document, &list) != nil {
		_ = json.Unmarshal(document, &children) // Anything else has no children.
	}
	for i, item := range list {
		children[strconv.Itoa(i)] = item
	}
	found := map[string]string{}
	for name, child := range children {
		maps.Copy(found, identifiersIn(path+"."+name, child))
	}
	return found
}

// send signs with a key whose signature the simulator does not check, since the request is no longer the provider's own.
func send(t *testing.T, w *acctest.Workspace, method, url, body string) *httptest.ResponseRecorder {
	r := httptest.NewRequestWithContext(t.Context(), method, w.URL+url, strings.NewReader(body))
	r.Header.Set("X-Auth-Token", sim.SecretKey)
	r.Header.Set("Authorization", "EXO2-HMAC-SHA256 credential=EXOstored,expires=1,signature=unchecked")
	r.Header.Set("Content-Type", "text/plain")
	if json.Valid([]byte(body)) {
		r.Header.Set("Content-Type", "application/json")
	}
	answer := httptest.NewRecorder()
	w.ServeHTTP(answer, r)
	return answer
}

// intercept has relay answer the provider's requests, one at a time.
func intercept(t *testing.T, w *acctest.Workspace, relay func(method, url, body string) *httptest.ResponseRecorder) {
	var turn sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		turn.Lock()
		defer turn.Unlock()
		answer := relay(r.Method, r.URL.RequestURI(), string(body))
		maps.Copy(out.Header(), answer.Header())
		out.Header().Del("Content-Length")
		out.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(out)
	}))
	t.Cleanup(server.Close)
	w.Setenv("SCW_API_URL", server.URL)
	w.Setenv("EXOSCALE_API_ENDPOINT", server.URL+"/v2")
}

// recordCloud gives the writes that act causes, and the reads that tell of an identifier in them or in the text that act returns.
func recordCloud(t *testing.T, w *acctest.Workspace, act func() string) []request {
	var requests []request
	seen := map[string]bool{}
	intercept(t, w, func(method, url, body string) *httptest.ResponseRecorder {
		// No transition is then under way, here or in restoreCloud, so both see the same answers.
		w.Advance(time.Hour)
		at := w.Now()
		answer := send(t, w, method, url, body)
		if answer.Code >= http.StatusBadRequest {
			return answer
		}
		r := request{Method: method, URL: url, Text: body, Gave: map[string]string{}, At: at}
		if strings.HasPrefix(body, "{") && json.Valid([]byte(body)) {
			r.JSON, r.Text = json.RawMessage(body), ""
		}
		found := identifiersIn("", answer.Body.Bytes())
		for _, path := range slices.Sorted(maps.Keys(found)) {
			if id := found[path]; !seen[id] && !strings.Contains(url+body, id) {
				seen[id], r.Gave[path] = true, id
			}
		}
		requests = append(requests, r)
		return answer
	})
	needed := act()
	var kept []request
	for _, r := range slices.Backward(requests) {
		maps.DeleteFunc(r.Gave, func(_, id string) bool { return !strings.Contains(needed, id) })
		if r.Method != http.MethodGet || len(r.Gave) > 0 {
			kept, needed = append(kept, r), needed+r.URL+r.body()
		}
	}
	slices.Reverse(kept)
	return kept
}

// renaming maps identifiers to others.
type renaming map[string]string

func (names renaming) apply(text string) string {
	return identifier.ReplaceAllStringFunc(text, func(id string) string {
		if other, ok := names[id]; ok {
			return other
		}
		return id
	})
}

// restoreCloud builds the objects again. They get new identifiers, which are
// translated on the wire, so that the stored state is used byte for byte.
func restoreCloud(t *testing.T, w *acctest.Workspace, requests []request) (toStored renaming) {
	t.Helper()
	toLive, toStored := renaming{}, renaming{}
	for _, r := range requests {
		if r.At.IsZero() {
			w.Settle()
		} else {
			w.Advance(r.At.Sub(w.Now()))
		}
		answer := send(t, w, r.Method, toLive.apply(r.URL), toLive.apply(r.body()))
		if answer.Code >= http.StatusBadRequest {
			t.Fatalf("the simulator refuses the stored %s %s: %d %s", r.Method, r.URL, answer.Code, answer.Body)
		}
		found := identifiersIn("", answer.Body.Bytes())
		for path, stored := range r.Gave {
			if found[path] == "" {
				w.Must(fmt.Errorf("the answer to the stored %s %s has no %s", r.Method, r.URL, path))
			}
			toLive[stored], toStored[found[path]] = found[path], stored
		}
	}
	w.Settle()
	w.ResetLog()
	intercept(t, w, func(method, url, body string) *httptest.ResponseRecorder {
		answer := send(t, w, method, toLive.apply(url), toLive.apply(body))
		answer.Body = bytes.NewBufferString(toStored.apply(answer.Body.String()))
		return answer
	})
	return toStored
}

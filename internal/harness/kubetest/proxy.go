package kubetest

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"time"

	"k8s.io/client-go/rest"
)

var quiet = log.New(io.Discard, "", 0)

// EventKind is something that the code under test did to the cluster.
type EventKind string

const (
	Cordoned    EventKind = "cordoned"
	Uncordoned  EventKind = "uncordoned"
	NodeDeleted EventKind = "node deleted"
	Evicted     EventKind = "evicted"
	// EvictionRefused is recorded for each refusal, so it repeats.
	EvictionRefused EventKind = "eviction refused"
)

// Event names the Node or pod that something was done to.
type Event struct {
	Kind EventKind
	Name string
}

// Interceptor stands in the way of a request. It may answer by itself, or call next.
type Interceptor func(w http.ResponseWriter, r *http.Request, next http.Handler)

// Intercept sends every later request through interceptor, or none if it is nil.
func (c *Cluster) Intercept(interceptor Interceptor) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.interceptor = interceptor
}

// Events returns what has happened, in order. An event is recorded before its request is answered.
func (c *Cluster) Events() []Event {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.events)
}

// WaitFor blocks until the event has happened.
func (c *Cluster) WaitFor(kind EventKind, name string) {
	c.t.Helper()
	deadline := time.After(patience)
	for {
		c.mu.Lock()
		happened, changed := slices.Contains(c.events, Event{kind, name}), c.changed
		c.mu.Unlock()
		if happened {
			return
		}
		select {
		case <-changed:
		case <-deadline:
			c.t.Fatalf("no event %q for %s; there were: %v", kind, name, c.Events())
		}
	}
}

func (c *Cluster) record(kind EventKind, name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.events = append(c.events, Event{kind, name})
	close(c.changed)
	c.changed = make(chan struct{})
}

func (c *Cluster) proxy(config *rest.Config) (http.Handler, error) {
	target, err := url.Parse(config.Host)
	if err != nil {
		return nil, err
	}
	upstream := httputil.NewSingleHostReverseProxy(target)
	upstream.ErrorLog = quiet
	// Anonymous, so that the API server judges the caller's own token.
	if upstream.Transport, err = rest.TransportFor(rest.AnonymousClientConfig(config)); err != nil {
		return nil, err
	}

	mux := http.NewServeMux()
	mux.Handle("/", upstream)
	mux.HandleFunc("GET /api/v1/nodes", func(w http.ResponseWriter, r *http.Request) {
		c.mu.Lock()
		kubelets := c.kubelets
		c.mu.Unlock()
		if kubelets != nil {
			kubelets.Sync()
		}
		upstream.ServeHTTP(w, r)
	})
	mux.Handle("POST /api/v1/namespaces/"+c.Namespace+"/pods/{name}/eviction", c.observed(upstream, c.observeEviction))
	for _, method := range []string{"PATCH", "PUT", "DELETE"} {
		mux.Handle(method+" /api/v1/nodes/{name}", c.observed(upstream, c.observeNodeWrite))
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.mu.Lock()
		interceptor := c.interceptor
		c.mu.Unlock()
		if interceptor == nil {
			mux.ServeHTTP(w, r)
			return
		}
		interceptor(w, r, mux)
	}), nil
}

// observed holds the answer back until observe, which sends the request on by calling forward, has returned.
func (c *Cluster) observed(upstream http.Handler, observe func(name string, forward func() (status int))) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		answer := httptest.NewRecorder()
		observe(r.PathValue("name"), func() int {
			upstream.ServeHTTP(answer, r)
			return answer.Code
		})
		for key, values := range answer.Header() {
			w.Header()[key] = values
		}
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w)
	}
}

func (c *Cluster) observeEviction(pod string, forward func() int) {
	if forward() >= http.StatusBadRequest {
		c.record(EvictionRefused, pod)
		return
	}
	c.mu.Lock()
	hold := c.holdPods
	c.mu.Unlock()
	if !hold {
		c.FinishPod(pod)
	}
	c.record(Evicted, pod)
}

func (c *Cluster) observeNodeWrite(name string, forward func() int) {
	before := c.Node(name)
	if forward() >= http.StatusBadRequest || before == nil {
		return
	}
	switch after := c.Node(name); {
	case after == nil:
		c.record(NodeDeleted, name)
	case after.Spec.Unschedulable && !before.Spec.Unschedulable:
		c.record(Cordoned, name)
	case !after.Spec.Unschedulable && before.Spec.Unschedulable:
		c.record(Uncordoned, name)
	}
}

package kubeapi_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubeapi"
)

func isWatch(r *http.Request) bool { return r.URL.Query().Has("watch") }

func watch(t *testing.T, client *kubeapi.Client) *kubeapi.Mirror {
	t.Helper()
	// The mirror must outlive the context that it began with.
	ctx, cancel := context.WithTimeout(t.Context(), ample)
	defer cancel()
	mirror, err := client.Watch(ctx)
	must(t, err)
	t.Cleanup(mirror.Close)
	return mirror
}

func (f fixture) withShortWatches(t *testing.T) *kubeapi.Client {
	t.Helper()
	client, err := kubeapi.New(kubeapi.Config{ConfigRaw: f.Kubeconfig}, kubeapi.Options{PollInterval: quickPoll, WatchTerm: 3 * time.Second})
	must(t, err)
	return client
}

// until looks again only when the mirror says that it has changed.
func until(t *testing.T, mirror *kubeapi.Mirror, holds func(*kubeapi.Snapshot, error) bool) {
	t.Helper()
	deadline := time.After(ample)
	for {
		snapshot, err := mirror.Snapshot()
		if holds(snapshot, err) {
			return
		}
		select {
		case <-mirror.Changed():
		case <-deadline:
			t.Fatalf("the mirror did not get there; its last error was %v", err)
		}
	}
}

func isUnreachable(_ *kubeapi.Snapshot, err error) bool {
	return errors.Is(err, kubeapi.ErrUnreachable)
}

func (f fixture) podsIn(snapshot *kubeapi.Snapshot) []string {
	var names []string
	for _, pod := range snapshot.Pods {
		if pod.Namespace == f.Namespace {
			names = append(names, pod.Name)
		}
	}
	return names
}

func (f fixture) shows(pods ...string) func(*kubeapi.Snapshot, error) bool {
	return func(snapshot *kubeapi.Snapshot, err error) bool {
		return err == nil && slices.Equal(f.podsIn(snapshot), pods)
	}
}

// valve stands between the API server and the watches.
type valve struct {
	// held is locked while events are kept back.
	held sync.RWMutex
}

type valvedWriter struct {
	http.ResponseWriter
	valve *valve
}

func (w valvedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w valvedWriter) Write(data []byte) (int, error) {
	w.valve.held.RLock()
	defer w.valve.held.RUnlock()
	return w.ResponseWriter.Write(data)
}

func (v *valve) intercept(w http.ResponseWriter, r *http.Request, next http.Handler) {
	if isWatch(r) {
		w = valvedWriter{w, v}
	}
	next.ServeHTTP(w, r)
}

// hold keeps events back until release, which can be repeated.
func (v *valve) hold() (release func()) {
	v.held.Lock()
	return sync.OnceFunc(v.held.Unlock)
}

func TestAMirrorFollowsTheClusterWithoutListingAgain(t *testing.T) {
	f := setUp(t)
	f.AddPod(f.node, "b")
	var lists, watches atomic.Int32
	thirdTerm := make(chan struct{})
	f.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		switch {
		case r.URL.Path != "/api/v1/pods":
		case !isWatch(r):
			lists.Add(1)
		case watches.Add(1) == 3:
			close(thirdTerm)
		}
		next.ServeHTTP(w, r)
	})
	mirror := watch(t, f.withShortWatches(t))
	first, err := mirror.Snapshot()
	must(t, err)

	f.AddPod(f.node, "c")
	f.AddPod(f.node, "a")
	until(t, mirror, f.shows("a", "b", "c"))
	<-thirdTerm
	f.FinishPod("b")
	f.AddPod(f.node, "done", func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodSucceeded })
	f.AddPod(f.node, "e")
	until(t, mirror, f.shows("a", "c", "e"))
	equal(t, []string{"b"}, f.podsIn(first))
	equal(t, 1, lists.Load())

	mirror.Close()
	until(t, mirror, isUnreachable)
	wantError(t, mirror.Sync(t.Context()), "closed")
}

func TestAMirrorGivesNoSnapshotDuringAnOutage(t *testing.T) {
	f := setUp(t)
	f.AddPod(f.node, "before")
	up, goDown := context.WithCancel(t.Context())
	f.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if up.Err() != nil {
			panic(http.ErrAbortHandler)
		}
		next.ServeHTTP(w, r.WithContext(up))
	})
	mirror := watch(t, f.client)

	goDown()
	until(t, mirror, isUnreachable)
	f.FinishPod("before")
	f.AddPod(f.node, "meanwhile")
	_, err := mirror.Snapshot()
	equal(t, true, errors.Is(err, kubeapi.ErrUnreachable))

	f.Intercept(nil)
	until(t, mirror, func(snapshot *kubeapi.Snapshot, err error) bool {
		if err == nil {
			equal(t, []string{"meanwhile"}, f.podsIn(snapshot))
		}
		return err == nil
	})
}

func TestAMirrorListsAgainWhenItsVersionIsTooOld(t *testing.T) {
	f := setUp(t)
	// The first version from which pods are watched stays refused.
	var expired atomic.Value
	expire := make(chan struct{})
	f.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		version := r.URL.Query().Get("resourceVersion")
		ofPods := isWatch(r) && r.URL.Path == "/api/v1/pods"
		if ofPods {
			expired.CompareAndSwap(nil, version)
		}
		if !ofPods || expired.Load() != version {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = http.NewResponseController(w).Flush()
		<-expire
		fmt.Fprint(w, `{"type":"ERROR","object":{"kind":"Status","apiVersion":"v1","status":"Failure","reason":"Expired","code":410}}`)
	})
	mirror := watch(t, f.client)

	f.AddPod(f.node, "missed")
	close(expire)
	until(t, mirror, f.shows("missed"))
	f.AddPod(f.node, "next")
	until(t, mirror, f.shows("missed", "next"))
}

func TestAMirrorNoticesAWatchThatHasGoneSilent(t *testing.T) {
	f := setUp(t)
	var v valve
	f.Intercept(v.intercept)
	mirror := watch(t, f.withShortWatches(t))

	release := v.hold()
	defer release()
	f.AddPod(f.node, "unseen")
	until(t, mirror, isUnreachable)
	release()
	until(t, mirror, f.shows("unseen"))
}

func TestSyncWaitsForTheClientsOwnWrites(t *testing.T) {
	for name, c := range map[string]struct {
		write func(*testing.T, fixture)
		shown func(fixture, *kubeapi.Snapshot) bool
	}{
		"a cordon": {
			func(t *testing.T, f fixture) { must(t, f.client.Withdraw(t.Context(), f.node)) },
			func(f fixture, s *kubeapi.Snapshot) bool {
				return s.Node(f.node).Cordoned && s.Node(f.node).OutOfBalancers
			},
		},
		"a deleted Node": {
			func(t *testing.T, f fixture) { must(t, f.client.DeleteNode(t.Context(), f.node)) },
			func(f fixture, s *kubeapi.Snapshot) bool { return s.Node(f.node) == nil },
		},
		"an eviction": {
			func(t *testing.T, f fixture) { equal(t, kubeapi.Evicted, f.evict(t, "app").Outcome) },
			func(f fixture, s *kubeapi.Snapshot) bool { return len(s.Evictable(map[string]bool{f.node: true})) == 0 },
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			f.HoldEvictedPods()
			f.AddPod(f.node, "app")
			var v valve
			f.Intercept(v.intercept)
			mirror := watch(t, f.client.WithPatience(ample))
			must(t, mirror.Sync(t.Context()))

			release := v.hold()
			defer release()
			c.write(t, f)
			ended, cancel := context.WithCancel(t.Context())
			cancel()
			wantError(t, mirror.Sync(ended), "waiting for it to report the latest changes")

			release()
			must(t, mirror.Sync(t.Context()))
			snapshot, err := mirror.Snapshot()
			must(t, err)
			equal(t, true, c.shown(f, snapshot))
		})
	}
}

func TestWatchesThatNeverBeginAreUnreachable(t *testing.T) {
	for name, fault := range map[string]kubetest.Interceptor{
		"dropped":    func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) },
		"unanswered": func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() },
		"an error page that echoes the token": func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			http.Error(w, r.Header.Get("Authorization"), http.StatusBadGateway)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client := connect(t, stub(t, func(w http.ResponseWriter, r *http.Request) {
				if isWatch(r) {
					fault(w, r, nil)
					return
				}
				w.Header().Set("Content-Type", "application/json")
				fmt.Fprint(w, `{"metadata":{"resourceVersion":"1"}}`)
			}))
			_, err := client.WithPatience(time.Second).Watch(t.Context())
			wantError(t, err, kubeapi.ErrUnreachable.Error())
			wantNoSecret(t, err.Error())
		})
	}
}

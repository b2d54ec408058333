package kubeapi_test

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflogtest"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubeapi"
)

func isEviction(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/eviction") }

// onRound calls act before the drain's nth list of pods, so a test knows that the drain has lasted that long.
func (f fixture) onRound(n int32, act func()) {
	var rounds atomic.Int32
	f.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.URL.Path == "/api/v1/pods" && rounds.Add(1) == n {
			act()
		}
		next.ServeHTTP(w, r)
	})
}

func TestDrainChoosesPods(t *testing.T) {
	f := setUp(t)
	f.AddPod(f.node, "app")
	f.AddPod(f.node, "bare", func(pod *corev1.Pod) { pod.OwnerReferences = nil })
	f.AddPod(f.node, "cache", func(pod *corev1.Pod) {
		pod.Spec.Volumes = []corev1.Volume{{Name: "cache", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
	})
	f.AddDaemonSetPod(f.node, "daemon")
	f.AddPod(f.node, "finished", func(pod *corev1.Pod) {
		pod.Status.Phase, pod.Finalizers = corev1.PodSucceeded, []string{"batch.kubernetes.io/job-tracking"}
	})
	f.AddMirrorPod(f.node, "static")
	f.AddPod(f.node+"-other", "elsewhere")

	var log bytes.Buffer
	must(t, f.client.Drain(tflogtest.RootLogger(t.Context(), &log), f.node, within(ample)))

	equal(t, []kubetest.Event{
		{Kind: kubetest.Cordoned, Name: f.node},
		{Kind: kubetest.Evicted, Name: "app"}, {Kind: kubetest.Evicted, Name: "bare"}, {Kind: kubetest.Evicted, Name: "cache"},
	}, f.Events())
	equal(t, []string{"daemon", "finished", "static"}, f.Pods(f.node))
	equal(t, []string{"elsewhere"}, f.Pods(f.node+"-other"))
	if want := `"@level":"debug","@message":"Draining Node ` + f.node + ", pods left: 3"; !strings.Contains(log.String(), want) {
		t.Errorf("the log lacks %s:\n%s", want, &log)
	}
}

func TestThePodOfADeletedDaemonSetIsEvicted(t *testing.T) {
	f := setUp(t)
	f.AddDaemonSetPod(f.node, "orphan")
	must(t, f.Client.AppsV1().DaemonSets(f.Namespace).Delete(t.Context(), "orphan", metav1.DeleteOptions{}))

	must(t, f.client.Drain(t.Context(), f.node, within(ample)))
	equal(t, nil, f.Pods(f.node))
}

func TestCriticalPodsGoOnceTheOthersHaveGone(t *testing.T) {
	f := setUp(t)
	f.HoldEvictedPods()
	f.AddPod(f.node, "a-dns", func(pod *corev1.Pod) { pod.Spec.PriorityClassName = "system-cluster-critical" })
	f.AddPod(f.node, "web")
	f.onRound(4, func() {
		equal(t, []kubetest.Event{{Kind: kubetest.Evicted, Name: "web"}}, f.Events()[1:])
		f.FinishPod("web")
	})

	done := f.startDrain(t.Context())
	f.WaitFor(kubetest.Evicted, "a-dns")
	f.FinishPod("a-dns")
	must(t, <-done)
	equal(t, nil, f.Pods(f.node))
}

func TestAProtectedPodIsWaitedForUntilTheLastCall(t *testing.T) {
	f := setUp(t)
	f.SetBudget("quorum", 0)
	f.AddPod(f.node, "db", kubetest.InBudget("quorum"))
	f.AddPod(f.node, "render", func(pod *corev1.Pod) { pod.Annotations = map[string]string{"karpenter.sh/do-not-disrupt": "true"} })
	ctx, cancel := context.WithCancel(t.Context())
	f.onRound(3, cancel)
	wantError(t, f.client.Drain(ctx, f.node, within(ample)), "render: asks not to be evicted, with the annotation karpenter.sh/do-not-disrupt")
	equal(t, []string{"db", "render"}, f.Pods(f.node))

	must(t, f.client.Drain(t.Context(), f.node, kubeapi.DrainOptions{Timeout: ample, LastCall: true}))
	equal(t, []string{"db"}, f.Pods(f.node))
}

func TestAnUnreadyPodDoesNotWaitForItsBudget(t *testing.T) {
	for name, mayDelete := range map[string]bool{"it is deleted": true, "without that verb it is left behind": false} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			f.SetBudget("first", 1)
			f.SetBudget("second", 1)
			f.AddPod(f.node, "crashing", kubetest.InBudget("first"), kubetest.InBudget("second"), func(pod *corev1.Pod) {
				pod.Status.Conditions, pod.Spec.TerminationGracePeriodSeconds = nil, new(int64(0))
			})
			var wantLeft []string
			var skipped, wantSkipped []kubeapi.Verb
			if !mayDelete {
				wantLeft, wantSkipped = []string{"crashing"}, []kubeapi.Verb{kubeapi.DeletePods}
				f.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
					if r.Method == http.MethodDelete {
						http.Error(w, "no right to delete", http.StatusForbidden)
						return
					}
					next.ServeHTTP(w, r)
				})
			}

			options := kubeapi.DrainOptions{Timeout: ample, Skipped: func(verb kubeapi.Verb) { skipped = append(skipped, verb) }}
			must(t, f.client.Drain(t.Context(), f.node, options))
			equal(t, wantLeft, f.Pods(f.node))
			equal(t, wantSkipped, skipped)
		})
	}
}

func TestBudgetHoldsDrainUntilItAllows(t *testing.T) {
	f := setUp(t)
	f.SetBudget("quorum", 1)
	f.AddPod(f.node, "db-0", kubetest.InBudget("quorum"))
	f.AddPod(f.node, "db-1", kubetest.InBudget("quorum"))
	f.AddPod(f.node, "web")

	done := f.startDrain(t.Context())
	f.WaitFor(kubetest.EvictionRefused, "db-1")
	f.WaitFor(kubetest.Evicted, "web")
	equal(t, []string{"db-1"}, f.Pods(f.node))

	f.SetBudget("quorum", 1)
	must(t, <-done)
	equal(t, nil, f.Pods(f.node))
}

func TestTimeoutNamesPodsAndBudgets(t *testing.T) {
	f := setUp(t)
	f.HoldEvictedPods()
	f.SetBudget("quorum", 0)
	f.SetBudget("first", 1)
	f.SetBudget("second", 1)
	f.AddPod(f.node, "db", kubetest.InBudget("quorum"))
	f.AddPod(f.node, "overlap", kubetest.InBudget("first"), kubetest.InBudget("second"))
	f.AddPod(f.node, "slow")

	// On a busy machine, a short timeout can pass before every pod has been tried.
	var err error
	for timeout := 200 * time.Millisecond; timeout < ample; timeout *= 2 {
		if err = f.client.Drain(t.Context(), f.node, within(timeout)); err == nil || strings.Contains(err.Error(), "slow: still terminating") {
			break
		}
	}

	wantError(t, err, "Node "+f.node+" was not drained within",
		f.Namespace+"/db (PodDisruptionBudget quorum): The disruption budget quorum needs 1 healthy",
		f.Namespace+"/overlap (PodDisruptionBudget first, second): This pod has more than one",
		f.Namespace+"/slow: still terminating")
	if timeout, ok := errors.AsType[*kubeapi.TimeoutError](err); !ok || len(timeout.Pods) != 3 {
		t.Errorf("got %#v, want a TimeoutError with 3 pods", err)
	}
	equal(t, true, f.seen(t).CordonedByUs)
}

func TestCancellationEndsAHeldDrain(t *testing.T) {
	f := setUp(t)
	f.SetBudget("quorum", 0)
	f.AddPod(f.node, "db", kubetest.InBudget("quorum"))
	// Were the drain to sit out its pause, the test would never end.
	var err error
	f.client, err = kubeapi.New(kubeapi.Config{ConfigRaw: f.Kubeconfig}, kubeapi.Options{PollInterval: time.Hour})
	must(t, err)

	ctx, cancel := context.WithCancel(t.Context())
	done := f.startDrain(ctx)
	f.WaitFor(kubetest.EvictionRefused, "db")
	cancel()

	err = <-done
	wantError(t, err, f.Namespace+"/db")
	equal(t, true, errors.Is(err, context.Canceled))
}

// The API server answers Retry-After: 10 for a budget whose status is behind its spec.
func TestStaleBudgetDoesNotHoldOtherPods(t *testing.T) {
	f := setUp(t)
	f.SetBudget("quorum", 1)
	_, err := f.Client.PolicyV1().PodDisruptionBudgets(f.Namespace).
		Patch(t.Context(), "quorum", types.MergePatchType, []byte(`{"spec":{"minAvailable":2}}`), metav1.PatchOptions{})
	must(t, err)
	f.AddPod(f.node, "db", kubetest.InBudget("quorum"))
	f.AddPod(f.node, "web")

	done := f.startDrain(t.Context())
	f.WaitFor(kubetest.Evicted, "web")
	equal(t, []kubetest.Event{{Kind: kubetest.EvictionRefused, Name: "db"}, {Kind: kubetest.Evicted, Name: "web"}}, f.Events()[1:3])
	f.SetBudget("quorum", 1)
	must(t, <-done)
}

func TestTerminatingPods(t *testing.T) {
	for name, test := range map[string]struct {
		ready corev1.ConditionStatus
		grace int64
		waits bool
	}{
		"a ready node is waited for":           {corev1.ConditionTrue, 1, true},
		"an unwell node gets the grace period": {corev1.ConditionFalse, 3600, true},
		"an unwell node gets no more":          {corev1.ConditionFalse, 1, false},
		"a dead node is not waited for":        {corev1.ConditionUnknown, 3600, false},
	} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			f.HoldEvictedPods()
			f.SetReady(f.node, test.ready, time.Now())
			f.AddPod(f.node, "app", func(pod *corev1.Pod) { pod.Spec.TerminationGracePeriodSeconds = &test.grace })
			left := []string{"app"}
			if test.waits {
				f.onRound(4, func() { f.FinishPod("app") })
				left = nil
			}

			must(t, f.client.Drain(t.Context(), f.node, within(ample)))
			equal(t, left, f.Pods(f.node))
			equal(t, []kubetest.Event{{Kind: kubetest.Cordoned, Name: f.node}, {Kind: kubetest.Evicted, Name: "app"}}, f.Events())
		})
	}
}

func TestEvictionSparesANewPodOfTheSameName(t *testing.T) {
	f := setUp(t)
	f.AddPod(f.node, "db-0")
	var once sync.Once
	f.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if isEviction(r) {
			once.Do(func() {
				f.FinishPod("db-0")
				f.AddPod(f.node+"-other", "db-0")
			})
		}
		next.ServeHTTP(w, r)
	})

	must(t, f.client.Drain(t.Context(), f.node, within(ample)))
	equal(t, []string{"db-0"}, f.Pods(f.node+"-other"))
}

func TestPodsThatArriveDuringADrain(t *testing.T) {
	f := setUp(t)
	tolerant := func(pod *corev1.Pod) {
		pod.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	}
	f.AddPod(f.node, "tolerant-1", tolerant)
	f.onRound(2, func() {
		f.AddPod(f.node, "late")
		f.AddPod(f.node, "tolerant-2", tolerant)
	})

	must(t, f.client.Drain(t.Context(), f.node, within(ample)))
	equal(t, []string{"tolerant-2"}, f.Pods(f.node))
}

func TestForbiddenEvictionFailsAtOnce(t *testing.T) {
	f := setUp(t)
	f.AddPod(f.node, "app")
	f.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if isEviction(r) {
			http.Error(w, "no right to evict", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})

	err := f.client.Drain(t.Context(), f.node, within(ample))
	wantError(t, err, "evicting pod "+f.Namespace+"/app", "no right to evict")
}

func TestNotFoundFromAProxyIsNotADrainedNode(t *testing.T) {
	f := setUp(t)
	f.Intercept(func(w http.ResponseWriter, r *http.Request, _ http.Handler) { http.NotFound(w, r) })

	wantError(t, f.client.Drain(t.Context(), f.node, within(ample)), "draining Node "+f.node)
	wantError(t, f.client.DeleteNode(t.Context(), f.node), "deleting Node "+f.node)
}

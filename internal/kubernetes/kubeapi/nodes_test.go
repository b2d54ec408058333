package kubeapi_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubeapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
)

const scaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"

func TestNodesReportsReadiness(t *testing.T) {
	f := setUp(t)
	since := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	want := f.seen(t)
	equal(t, "scaleway://instance/fr-par-1/"+f.node, want.ProviderID)
	want.Ready, want.ReadySince = false, since
	for _, status := range []corev1.ConditionStatus{corev1.ConditionFalse, corev1.ConditionUnknown} {
		f.SetReady(f.node, status, since)
		equal(t, want, f.seen(t))
	}
	f.SetReady(f.node, corev1.ConditionTrue, since)
	want.Ready = true
	equal(t, want, f.seen(t))
}

func TestNodesPagesAndStartsOverWhenAPageExpires(t *testing.T) {
	f := setUp(t)
	for i := range 4 {
		f.AddNode(fmt.Sprint(f.node, i), "", true)
	}
	var expired atomic.Bool
	f.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		query := r.URL.Query()
		if query.Has("continue") && !expired.Swap(true) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusGone)
			fmt.Fprint(w, `{"kind":"Status","apiVersion":"v1","status":"Failure","reason":"Expired","code":410}`)
			return
		}
		if query.Has("limit") {
			query.Set("limit", "2")
		}
		r.URL.RawQuery = query.Encode()
		next.ServeHTTP(w, r)
	})

	nodes, err := f.client.Nodes(t.Context())
	must(t, err)
	var suffixes []string
	for _, node := range nodes {
		if suffix, ours := strings.CutPrefix(node.Name, f.node); ours {
			suffixes = append(suffixes, suffix)
		}
	}
	equal(t, []string{"", "0", "1", "2", "3"}, suffixes)
	equal(t, true, expired.Load())
}

func TestAnotherRunUndoesOurMarks(t *testing.T) {
	f := setUp(t)
	want := f.seen(t)
	for range 2 {
		must(t, f.client.Cordon(t.Context(), f.node))
		must(t, f.client.Shield(t.Context(), f.node))
	}
	want.Cordoned, want.CordonedByUs, want.ShieldedByUs = true, true, true
	equal(t, want, f.seen(t))
	equal(t, "true", f.Node(f.node).Annotations[scaleDownDisabled])

	later := connect(t, kubeapi.Config{ConfigRaw: f.Kubeconfig})
	must(t, later.Reopen(t.Context(), f.node))
	must(t, later.Unshield(t.Context(), f.node))
	equal(t, nil, f.Node(f.node).Annotations)
	equal(t, []kubetest.Event{{Kind: kubetest.Cordoned, Name: f.node}, {Kind: kubetest.Uncordoned, Name: f.node}}, f.Events())
}

func TestReopenUndoesOnlyOurTaintAndOurLabel(t *testing.T) {
	for name, labels := range map[string]map[string]string{"a worker": nil, "a control plane": {corev1.LabelNodeExcludeBalancers: ""}} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			own := []corev1.Taint{{Key: "dedicated", Value: "db", Effect: corev1.TaintEffectNoSchedule}}
			f.EditNode(f.node, func(node *corev1.Node) { node.Labels, node.Spec.Taints = labels, own })

			must(t, f.client.MarkOutdated(t.Context(), f.node))
			must(t, f.client.Withdraw(t.Context(), f.node))
			_, excluded := f.seen(t).Labels[corev1.LabelNodeExcludeBalancers]
			equal(t, []bool{true, true, true}, []bool{excluded, f.seen(t).Outdated(), f.seen(t).Cordoned})

			must(t, f.client.Reopen(t.Context(), f.node))
			node := f.Node(f.node)
			equal(t, corev1.NodeSpec{ProviderID: node.Spec.ProviderID, Taints: own}, node.Spec)
			equal(t, labels, node.Labels)
			equal(t, nil, node.Annotations)
		})
	}
}

func TestWhatTheGateWaitsForIsAStoredFormat(t *testing.T) {
	f := setUp(t)
	expected := []workloads.Expectation{{Workload: workloads.Workload{Kind: "Deployment", Namespace: "shop", Name: "web"}, Ready: 16}}
	must(t, f.client.ExpectPods(t.Context(), f.node, expected))
	equal(t, map[string]string{"kubepool-expected": `[{"kind":"Deployment","namespace":"shop","name":"web","ready":16}]`}, f.Node(f.node).Annotations)
	equal(t, expected, f.seen(t).Expected)

	must(t, f.client.ExpectPods(t.Context(), f.node, nil))
	equal(t, nil, f.Node(f.node).Annotations)
}

func TestAnOperatorsCordonStays(t *testing.T) {
	f := setUp(t)
	// It arrives at the worst time, between our read and our write.
	var once sync.Once
	f.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPatch {
			once.Do(func() { f.EditNode(f.node, func(node *corev1.Node) { node.Spec.Unschedulable = true }) })
		}
		next.ServeHTTP(w, r)
	})

	must(t, f.client.Cordon(t.Context(), f.node))
	equal(t, false, f.seen(t).CordonedByUs)
	must(t, f.client.Reopen(t.Context(), f.node))
	equal(t, true, f.seen(t).Cordoned)
}

func TestAnOperatorsScaleDownSettingStays(t *testing.T) {
	for _, value := range []string{"true", "false"} {
		t.Run(value, func(t *testing.T) {
			f := setUp(t)
			f.EditNode(f.node, func(node *corev1.Node) { node.Annotations = map[string]string{scaleDownDisabled: value} })

			must(t, f.client.Shield(t.Context(), f.node))
			equal(t, "true", f.Node(f.node).Annotations[scaleDownDisabled])
			equal(t, value == "false", f.seen(t).ShieldedByUs)
			must(t, f.client.Unshield(t.Context(), f.node))
			equal(t, map[string]string{scaleDownDisabled: value}, f.Node(f.node).Annotations)
		})
	}
}

func TestADeletedNodeNeedsNothing(t *testing.T) {
	f := setUp(t)
	ctx := t.Context()
	must(t, f.client.DeleteNode(ctx, f.node))

	must(t, f.client.DeleteNode(ctx, f.node))
	must(t, f.client.Cordon(ctx, f.node))
	must(t, f.client.Reopen(ctx, f.node))
	must(t, f.client.Shield(ctx, f.node))
	must(t, f.client.Unshield(ctx, f.node))
	must(t, f.client.Withdraw(ctx, f.node))
	equal(t, []kubetest.Event{{Kind: kubetest.NodeDeleted, Name: f.node}}, f.Events())
}

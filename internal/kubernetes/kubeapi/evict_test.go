package kubeapi_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubeapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

func (f fixture) pod(t *testing.T, name string) *workloads.Pod {
	t.Helper()
	pod, err := f.Client.CoreV1().Pods(f.Namespace).Get(t.Context(), name, metav1.GetOptions{})
	must(t, err)
	return workloads.PodOf(pod)
}

func (f fixture) evict(t *testing.T, name string) kubeapi.Eviction {
	t.Helper()
	eviction, err := f.client.Evict(t.Context(), f.pod(t, name))
	must(t, err)
	return eviction
}

func wantEviction(t *testing.T, got kubeapi.Eviction, outcome kubeapi.Outcome, reason string) {
	t.Helper()
	if got.Outcome != outcome || !strings.Contains(got.Reason, reason) {
		t.Errorf("got %+v, want %q with %q", got, outcome, reason)
	}
}

func TestWhatABudgetSaysToAnEviction(t *testing.T) {
	f := setUp(t)
	for name, allowed := range map[string]int32{"open": 1, "shut": 0, "behind": 1} {
		f.SetBudget(name, allowed)
		f.AddPod(f.node, name, kubetest.InBudget(name))
	}
	f.AddPod(f.node, "both", kubetest.InBudget("open"), kubetest.InBudget("shut"))
	budgets := f.Client.PolicyV1().PodDisruptionBudgets(f.Namespace)
	behind, err := budgets.Get(t.Context(), "behind", metav1.GetOptions{})
	must(t, err)
	behind.Status.DisruptedPods = map[string]metav1.Time{}
	for i := range 2001 {
		behind.Status.DisruptedPods[fmt.Sprint("pod-", i)] = metav1.Now()
	}
	_, err = budgets.UpdateStatus(t.Context(), behind, metav1.UpdateOptions{})
	must(t, err)

	wantEviction(t, f.evict(t, "shut"), kubeapi.RefusedByBudget, "The disruption budget shut needs 1 healthy")
	wantEviction(t, f.evict(t, "both"), kubeapi.RefusedByBudget, "more than one")
	wantEviction(t, f.evict(t, "behind"), kubeapi.RefusedByBudget, "too many evictions not confirmed")
	pod := f.pod(t, "open")
	for range 2 { // The second time, it is gone.
		eviction, err := f.client.Evict(t.Context(), pod)
		must(t, err)
		equal(t, kubeapi.Eviction{Outcome: kubeapi.Evicted}, eviction)
	}
	equal(t, []string{"behind", "both", "shut"}, f.Pods(f.node))
}

// guardEvictions has the API server ask a webhook about the evictions of the test's namespace, and waits until it does.
func (f fixture) guardEvictions(t *testing.T, webhook http.HandlerFunc) {
	t.Helper()
	server := stub(t, webhook)
	configurations := f.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations()
	_, err := configurations.Create(t.Context(), &registrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: f.Namespace},
		Webhooks: []registrationv1.ValidatingWebhook{{
			Name: "guard.example.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(registrationv1.SideEffectClassNone),
			ClientConfig:      registrationv1.WebhookClientConfig{URL: &server.Host, CABundle: []byte(server.ClusterCACertificate)},
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: f.Namespace}},
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{registrationv1.Create},
				Rule:       registrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods/eviction"}},
			}},
		}},
	}, metav1.CreateOptions{})
	must(t, err)
	must(t, wait.PollUntilContextTimeout(t.Context(), quickPoll, ample, true, func(ctx context.Context) (bool, error) {
		eviction, err := f.client.Evict(ctx, &workloads.Pod{Namespace: f.Namespace, Name: "absent"})
		return eviction.Outcome != kubeapi.Evicted, err
	}))
}

func TestAWebhooksDenialIsARefusalWhateverItsStatus(t *testing.T) {
	f := setUp(t)
	denials := map[string]*metav1.Status{"silent": nil}
	for _, code := range []int32{0, 400, 403, 404, 409, 429, 500} {
		denials[fmt.Sprint("code-", code)] = &metav1.Status{Code: code, Message: "the operator will move it"}
	}
	f.guardEvictions(t, func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if json.NewDecoder(r.Body).Decode(&review) != nil || review.Request.Name == "unjudged" {
			http.Error(w, "the webhook is down", http.StatusServiceUnavailable)
			return
		}
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Result: denials[review.Request.Name]}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(review)
	})

	for name, status := range denials {
		f.AddPod(f.node, name)
		wantEviction(t, f.evict(t, name), kubeapi.RefusedByWebhook, pick.Value(status).Message)
	}
	f.AddPod(f.node, "unjudged")
	wantEviction(t, f.evict(t, "unjudged"), kubeapi.APIFailure, "failed calling webhook")
}

func TestAnAdmissionPolicysDenialIsARefusal(t *testing.T) {
	f := setUp(t)
	named, admission := metav1.ObjectMeta{Name: f.Namespace}, f.Client.AdmissionregistrationV1()
	_, err := admission.ValidatingAdmissionPolicies().Create(t.Context(), &registrationv1.ValidatingAdmissionPolicy{
		ObjectMeta: named,
		Spec: registrationv1.ValidatingAdmissionPolicySpec{
			Validations: []registrationv1.Validation{{Expression: fmt.Sprintf("request.namespace != %q", f.Namespace), Message: "not today"}},
			MatchConstraints: &registrationv1.MatchResources{ResourceRules: []registrationv1.NamedRuleWithOperations{{
				RuleWithOperations: registrationv1.RuleWithOperations{
					Operations: []registrationv1.OperationType{registrationv1.Create},
					Rule:       registrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods/eviction"}},
				},
			}}},
		},
	}, metav1.CreateOptions{})
	must(t, err)
	_, err = admission.ValidatingAdmissionPolicyBindings().Create(t.Context(), &registrationv1.ValidatingAdmissionPolicyBinding{
		ObjectMeta: named,
		Spec:       registrationv1.ValidatingAdmissionPolicyBindingSpec{PolicyName: f.Namespace, ValidationActions: []registrationv1.ValidationAction{"Deny"}},
	}, metav1.CreateOptions{})
	must(t, err)

	var eviction kubeapi.Eviction
	must(t, wait.PollUntilContextTimeout(t.Context(), quickPoll, ample, true, func(ctx context.Context) (bool, error) {
		eviction, err = f.client.Evict(ctx, &workloads.Pod{Namespace: f.Namespace, Name: "absent"})
		return eviction.Outcome != kubeapi.Evicted, err
	}))
	wantEviction(t, eviction, kubeapi.RefusedByWebhook, "not today")
}

func TestAnEvictionThatGetsNoVerdict(t *testing.T) {
	pod := &workloads.Pod{Namespace: "default", Name: "app"}
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		mayPass bool
	}{
		"overloaded":    {func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "later", http.StatusTooManyRequests) }, true},
		"dropped":       {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, true},
		"forbidden":     {func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "no", http.StatusForbidden) }, false},
		"a proxy's 404": {http.NotFound, false},
	} {
		eviction, err := connect(t, stub(t, c.handler)).Evict(t.Context(), pod)
		if (eviction.Outcome == kubeapi.APIFailure) != c.mayPass || (err == nil) != c.mayPass {
			t.Errorf("%s: got %+v and %v", name, eviction, err)
		}
	}

	silent := connect(t, stub(t, func(http.ResponseWriter, *http.Request) { <-t.Context().Done() }))
	eviction, err := silent.WithPatience(time.Millisecond).Evict(t.Context(), pod)
	must(t, err)
	wantEviction(t, eviction, kubeapi.APIFailure, "cannot be reached")
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = silent.Evict(ended, pod)
	equal(t, true, errors.Is(err, context.Canceled))
}

func TestAnUnreadyPodIsDeletedOnlyIfItHasNotChanged(t *testing.T) {
	f := setUp(t)
	unready := func(pod *corev1.Pod) {
		pod.Status.Conditions, pod.Spec.TerminationGracePeriodSeconds = nil, new(int64(0))
	}
	seen := map[string]*workloads.Pod{}
	for _, name := range []string{"broken", "recovered", "replaced"} {
		f.AddPod(f.node, name, unready)
		seen[name] = f.pod(t, name)
	}
	f.AddPod(f.node, "ready")
	seen["ready"] = f.pod(t, "ready")
	f.FinishPod("replaced")
	f.AddPod(f.node, "replaced", unready)
	pods := f.Client.CoreV1().Pods(f.Namespace)
	recovered, err := pods.Get(t.Context(), "recovered", metav1.GetOptions{})
	must(t, err)
	recovered.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	_, err = pods.UpdateStatus(t.Context(), recovered, metav1.UpdateOptions{})
	must(t, err)

	for name, pod := range seen {
		deleted, err := f.client.DeleteUnready(t.Context(), pod)
		must(t, err)
		equal(t, name == "broken", deleted)
	}
	equal(t, []string{"ready", "recovered", "replaced"}, f.Pods(f.node))
}

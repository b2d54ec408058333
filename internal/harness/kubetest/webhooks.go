package kubetest

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Judge answers for a webhook about the pod with this name. A nil answer plays a webhook that is down.
type Judge func(pod string) *admissionv1.AdmissionResponse

// JudgeEvictions sends the evictions of the test's namespace through a webhook that fails closed.
func (c *FullCluster) JudgeEvictions(judge Judge) {
	c.t.Helper()
	c.addWebhook("pods/eviction", judge, func(ctx context.Context) {
		_ = c.Client.CoreV1().Pods(c.Namespace).EvictV1(ctx, &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: "absent"}})
	})
}

// JudgeNewPods sends the new pods of the test's namespace through a webhook that fails closed.
func (c *FullCluster) JudgeNewPods(judge Judge) {
	c.t.Helper()
	c.addWebhook("pods", judge, func(ctx context.Context) {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "absent"}, Spec: podSpec()}
		_, _ = c.Client.CoreV1().Pods(c.Namespace).Create(ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	})
}

// addWebhook repeats probe, a request that changes nothing, until the API server has begun to call the webhook.
func (c *FullCluster) addWebhook(resource string, judge Judge, probe func(context.Context)) {
	c.t.Helper()
	var called atomic.Bool
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		called.Store(true)
		answerReview(w, r, judge)
	}))
	server.Config.ErrorLog = quiet
	server.StartTLS()
	c.t.Cleanup(server.Close)

	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	_, err := c.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Create(c.ctx, &registrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{GenerateName: c.Namespace + "-"},
		Webhooks: []registrationv1.ValidatingWebhook{{
			Name: "judge.kubepool.invalid", AdmissionReviewVersions: []string{"v1"},
			SideEffects: new(registrationv1.SideEffectClassNone), FailurePolicy: new(registrationv1.Fail),
			ClientConfig:      registrationv1.WebhookClientConfig{URL: &server.URL, CABundle: authority},
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: c.Namespace}},
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{registrationv1.Create},
				Rule:       registrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{resource}},
			}},
		}},
	}, metav1.CreateOptions{})
	c.must(err)
	c.Eventually(func(ctx context.Context) error {
		probe(ctx)
		if !called.Load() {
			return errors.New("the API server has not called the webhook")
		}
		return nil
	})
}

func answerReview(w http.ResponseWriter, r *http.Request, judge Judge) {
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	review.Response = judge(review.Request.Name)
	if review.Response == nil {
		http.Error(w, "the webhook has no ready pod", http.StatusServiceUnavailable)
		return
	}
	review.Response.UID = review.Request.UID
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review)
}

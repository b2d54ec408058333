package kubetest_test

import (
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
)

func TestTheNextTestInheritsNoHeldPodServiceOrWebhook(t *testing.T) {
	var planes kubetest.ControlPlanes
	t.Cleanup(planes.Stop)
	ctx, all := t.Context(), metav1.ListOptions{}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	webhooks := &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "guard"}}
	var err error
	t.Run("earlier", func(t *testing.T) {
		c := planes.Lease(t)
		c.AddPod("node", "held", func(pod *corev1.Pod) { pod.Finalizers = []string{"example.com/hold"} })
		c.Workload("ingress").AddLocalService()
		_, err = c.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Create(ctx, webhooks, metav1.CreateOptions{})
	})
	must(err)

	client := planes.Lease(t).Client
	pods, err := client.CoreV1().Pods("").List(ctx, all)
	must(err)
	services, err := client.CoreV1().Services("").List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=ingress"})
	must(err)
	left, err := client.AdmissionregistrationV1().ValidatingWebhookConfigurations().List(ctx, all)
	must(err)
	if len(pods.Items)+len(services.Items)+len(left.Items) > 0 {
		t.Errorf("%d pods, %d Services and %d webhooks are left", len(pods.Items), len(services.Items), len(left.Items))
	}
}

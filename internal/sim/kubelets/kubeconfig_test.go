package kubelets_test

import (
	"encoding/json"
	"net/http"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

func TestKapsuleHandsOutTheChosenCredential(t *testing.T) {
	const route = "/clusters/" + kapsule.ClusterID + "/kubeconfig"
	f := start(t, 1)
	f.kubelets.ServeKubeconfig([]byte(f.KubeconfigWith(kubetest.Allow("", "nodes", "list"))))

	var file struct{ Content []byte }
	f.must(json.Unmarshal([]byte(f.call(http.StatusOK, http.MethodGet, route, "")), &file))
	config, err := clientcmd.RESTConfigFromKubeConfig(file.Content)
	f.must(err)
	client, err := kubernetes.NewForConfig(config)
	f.must(err)
	_, err = client.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
	f.must(err)
	_, err = client.CoreV1().Pods("").List(t.Context(), metav1.ListOptions{})
	equal(t, "listing pods is forbidden", apierrors.IsForbidden(err), true)

	f.configure(`{"refuse_kubeconfig": true}`)
	f.call(http.StatusForbidden, http.MethodGet, route, "")
}

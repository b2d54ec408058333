package kubelets_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kubelets"
)

var planes kubetest.ControlPlanes

func TestMain(m *testing.M) {
	defer planes.Stop()
	m.Run()
}

// fixture has a Kapsule pool of PRO2-XS, and a clock that only the test moves.
type fixture struct {
	*kubetest.FullCluster
	t        *testing.T
	cloud    *sim.Sim
	kubelets *kubelets.Kubelets
	pool     kapsule.Pool
}

func start(t *testing.T, size int) *fixture {
	t.Parallel()
	f := &fixture{FullCluster: planes.Lease(t), t: t, cloud: sim.New(sim.Options{Frozen: true})}
	f.kubelets = f.Join(f.cloud)
	var err error
	f.pool, err = f.cloud.Kapsule.AddPool(kapsule.PoolSpec{Name: "web", NodeType: "PRO2-XS", Size: uint32(size), Tags: []string{"team=shop"}})
	f.must(err)
	f.WaitForNodes(size)
	return f
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// call sends a request to Kapsule or to the control API, and returns the answer's body.
func (f *fixture) call(status int, method, path, body string) string {
	f.t.Helper()
	if !strings.HasPrefix(path, "/_sim/") {
		path = "/k8s/v1/regions/fr-par" + path
	}
	r := httptest.NewRequestWithContext(f.t.Context(), method, path, strings.NewReader(body))
	r.Header.Set("X-Auth-Token", sim.SecretKey)
	w := httptest.NewRecorder()
	f.cloud.ServeHTTP(w, r)
	if w.Code != status {
		f.t.Fatalf("%s %s: %d %s", method, path, w.Code, w.Body)
	}
	return w.Body.String()
}

func (f *fixture) configure(settings string) {
	f.t.Helper()
	f.call(http.StatusNoContent, http.MethodPatch, "/_sim/kubernetes/settings", settings)
}

// deleteNode asks Kapsule to delete the node with this name.
func (f *fixture) deleteNode(name string) {
	f.t.Helper()
	for _, node := range f.cloud.Kapsule.Nodes("") {
		if node.Name == name {
			f.call(http.StatusOK, http.MethodDelete, "/nodes/"+node.ID, "")
		}
	}
}

// settleUntilNodes keeps moving the clock until so many Nodes are left.
func (f *fixture) settleUntilNodes(count int) {
	f.t.Helper()
	f.Eventually(func(context.Context) error {
		f.cloud.Advance(10 * time.Minute)
		if left := len(f.Nodes()); left != count {
			return fmt.Errorf("%d Nodes are left, want %d", left, count)
		}
		return nil
	})
}

func taintKeys(node *corev1.Node) []string {
	var keys []string
	for _, taint := range node.Spec.Taints {
		keys = append(keys, taint.Key)
	}
	return keys
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

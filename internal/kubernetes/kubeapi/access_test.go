package kubeapi_test

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubeapi"
)

// clientWith has exactly the role that ClusterRole writes for the permissions, less some.
func clientWith(t *testing.T, cluster *kubetest.FullCluster, permissions []kubeapi.Permission, less ...string) *kubeapi.Client {
	t.Helper()
	permissions = slices.DeleteFunc(permissions, func(p kubeapi.Permission) bool { return slices.Contains(less, p.String()) })
	var role rbacv1.ClusterRole
	must(t, yaml.UnmarshalStrict([]byte(kubeapi.ClusterRole("kubepool", permissions)), &role))
	return connect(t, kubeapi.Config{ConfigRaw: cluster.KubeconfigWith(role.Rules...)})
}

func spelled(permissions []kubeapi.Permission) []string {
	var words []string
	for _, permission := range permissions {
		words = append(words, permission.String())
	}
	return words
}

func wantForbidden(t *testing.T, err error, missing ...string) {
	t.Helper()
	wantError(t, err, strings.Join(missing, ", "))
	forbidden, ok := errors.AsType[*kubeapi.ForbiddenError](err)
	if !ok || !kubeapi.IsForbidden(err) {
		t.Fatalf("got %v, want a ForbiddenError", err)
	}
	equal(t, missing, spelled(forbidden.Missing))
}

func TestTheRolesAreEnough(t *testing.T) {
	t.Parallel()
	cluster := planes.Lease(t)
	_, err := clientWith(t, cluster, kubeapi.PlanPermissions()).Read(t.Context())
	must(t, err)

	f := fixture{Cluster: cluster.Cluster, client: clientWith(t, cluster, kubeapi.ApplyPermissions()), node: "node"}
	missing, err := f.client.MissingVerbs(t.Context(), kubeapi.ApplyPermissions())
	must(t, err)
	equal(t, nil, missing)
	f.AddNode(f.node, "", true)
	f.AddPod(f.node, "evicted", bare)
	f.AddPod(f.node, "deleted", bare, withoutConditions)
	cluster.AddDeployment("web", 0, "1m")
	mirror := watch(t, f.client)
	must(t, f.client.Withdraw(t.Context(), f.node))
	equal(t, kubeapi.Evicted, f.evict(t, "evicted").Outcome)
	_, err = f.client.DeleteUnready(t.Context(), f.pod(t, "deleted"))
	must(t, err)
	must(t, f.client.Restart(t.Context(), f.workload("Deployment", "web")))
	_, err = f.client.PodsOn(t.Context(), f.node)
	must(t, err)
	must(t, f.client.DeleteNode(t.Context(), f.node))
	must(t, mirror.Sync(t.Context()))
}

func TestEveryMissingVerbIsNamed(t *testing.T) {
	t.Parallel()
	cluster := planes.Lease(t)
	lacks := []string{"list persistentvolumes", "list jobs.batch", "delete nodes", "create pods/eviction"}
	client := clientWith(t, cluster, kubeapi.ApplyPermissions(), lacks...)
	_, err := client.Read(t.Context())
	wantForbidden(t, err, lacks[:2]...)

	var requests atomic.Int32
	cluster.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if requests.Add(1) <= 3 {
			http.Error(w, "try later", http.StatusServiceUnavailable)
			return
		}
		next.ServeHTTP(w, r)
	})
	missing, err := client.MissingVerbs(t.Context(), kubeapi.ApplyPermissions())
	must(t, err)
	equal(t, lacks, spelled(missing))

	lacks = []string{"watch pods", "watch csinodes.storage.k8s.io"}
	_, err = clientWith(t, cluster, kubeapi.ApplyPermissions(), lacks...).Watch(t.Context())
	wantForbidden(t, err, lacks...)
}

func TestARoleHasOneRuleForResourcesThatAreAlike(t *testing.T) {
	equal(t, `apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reader
rules:
  - apiGroups: [""]
    resources: [pods, services]
    verbs: [list]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, patch]
  - apiGroups: ["batch"]
    resources: [jobs]
    verbs: [list]
`, kubeapi.ClusterRole("reader", []kubeapi.Permission{
		{Verb: "list", Resource: "pods"}, {Verb: "list", Group: "batch", Resource: "jobs"}, {Verb: "list", Resource: "nodes"},
		{Verb: "list", Resource: "services"}, {Verb: "patch", Resource: "nodes"},
	}))
}

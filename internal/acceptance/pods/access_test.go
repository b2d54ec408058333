package pods_test

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kubelets"
)

// countRequests counts what the provider asks of Kubernetes from now on.
func countRequests(b *poolkind.Bed) *atomic.Int64 {
	var count atomic.Int64
	b.Cluster.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		count.Add(1)
		next.ServeHTTP(w, r)
	})
	return &count
}

func kubeconfigFetches(b *poolkind.Bed) int {
	return len(b.Log().Matching(http.MethodGet, "*/kubeconfig"))
}

func refuseKubeconfig(b *poolkind.Bed) {
	b.Kubelets.Configure(func(s *kubelets.Settings) { s.RefuseKubeconfig = true })
}

func accessThrough(kubeconfig string) string {
	return fmt.Sprintf("kubernetes = { config_raw = %q }", kubeconfig)
}

func TestAPlanWithNoChangesLeavesKubernetesAlone(t *testing.T) {
	onEveryKind(t, func(t *testing.T, b *poolkind.Bed) {
		requests := countRequests(b)
		b.CreatePool(poolkind.Fixed(1))

		b.ExpectEmptyPlan().ExpectNoWarnings()

		acctest.Equal(t, "requests to Kubernetes", requests.Load(), 0)
		acctest.Equal(t, "fetches of the kubeconfig", kubeconfigFetches(b), 0)
	})
}

func TestTheFetchedKubeconfigIsNeitherStoredNorLogged(t *testing.T) {
	b := onKapsule(t)
	c := b.CreatePool(poolkind.Fixed(1))
	run(b, "shop", 2, "900m")
	log := filepath.Join(b.Dir, "trace.log")
	b.Separate()
	b.Setenv("TF_LOG", "TRACE")
	b.Setenv("TF_LOG_PATH", log)

	output := b.Configure(c.Customize()).Apply().Output

	expectEvictions(t, b, 2)
	trace, err := os.ReadFile(log)
	b.Must(err)
	state, err := os.ReadFile(filepath.Join(b.Dir, "terraform.tfstate"))
	b.Must(err)
	acctest.Equal(t, "the log has the provider's lines", strings.Contains(string(trace), "Drained Node"), true)
	// The cloud's answer holds the file in base64.
	secrets := []string{b.Cluster.Token, base64.StdEncoding.EncodeToString([]byte(b.Cluster.Kubeconfig))[:64]}
	for place, text := range map[string]string{"output": output, "log": string(trace), "state": string(state)} {
		for _, secret := range secrets {
			acctest.Equal(t, "the "+place+" holds the kubeconfig", strings.Contains(text, secret), false)
		}
	}
}

func TestKapsuleTakesItsOwnAccessThenTheClustersThenTheProviders(t *testing.T) {
	b := onKapsule(t)
	c := b.CreatePool(poolkind.Fixed(1)).Customize()
	run(b, "admin", 1, "100m")
	// Each way has a token of its own, which the proxy sees.
	everything := kubetest.Allow("*", "*", "*")
	own, providers := b.Cluster.KubeconfigWith(everything), b.Cluster.KubeconfigWith(everything)
	expectPlanThrough := func(kubeconfig string) {
		t.Helper()
		b.Cluster.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if !strings.Contains(kubeconfig, strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")) {
				t.Errorf("%s %s came with another token", r.Method, r.URL.Path)
			}
			next.ServeHTTP(w, r)
		})
		b.Plan().ExpectWarning("will move", "admin")
	}
	b.Provider("%s", accessThrough(providers))

	b.Configure(with(c, accessThrough(own)))
	expectPlanThrough(own)
	acctest.Equal(t, "fetches of the kubeconfig", kubeconfigFetches(b), 0)

	b.Configure(c)
	expectPlanThrough(b.Cluster.Kubeconfig)

	refuseKubeconfig(b)
	expectPlanThrough(providers)

	// The provider's access now leads to a cluster that has none of these Nodes.
	b.Cluster.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"kind":"NodeList","apiVersion":"v1","items":[{"metadata":{"name":"other"}}]}`)
	})
	b.Plan().ExpectWarning("without Kubernetes", "may not download")
}

func TestWithoutAccessKapsuleDrainsAndTheRolloutStopsAfterAForcedDrain(t *testing.T) {
	b := onKapsule(t)
	refuseKubeconfig(b)
	c := b.CreatePool(poolkind.Fixed(2))
	old := b.Pool.Members()
	shop := run(b, "shop", 8, "900m")
	requests := countRequests(b)

	b.Configure(c.Customize()).TryApply().ExpectError("without Kubernetes", "may not download", "cloud_only")
	b.Provider(`allow_outage = ["web"]`)
	b.Apply().ExpectWarning("without Kubernetes")
	shop.WaitForReady(8)
	expectReplaced(t, b, old, 2)

	old = b.Pool.Members()
	shop.AddBudget(0)
	b.Configure(c.Rolling(`drain_timeout = "2s"`)).TryApply().ExpectError("may have forced a drain", "on_blocked_drain")
	acctest.Equal(t, "forced drains", len(b.Kubelets.Report().ForcedDrains), 1)
	acctest.Equal(t, "old members that have gone", len(old.Without(b.Pool.Members().In(poolkind.Ready))), 1)
	acctest.Equal(t, "requests to Kubernetes", requests.Load(), 0)
}

func TestCloudOnlyOnKapsuleAsksAndSaysNothingOfPods(t *testing.T) {
	b := onKapsule(t)
	c := b.CreatePool(poolkind.Fixed(1))
	old := b.Pool.Members()
	shop := run(b, "shop", 2, "900m")
	requests := countRequests(b)

	result := b.Configure(c.Customize().Rolling("cloud_only = true")).Apply()

	acctest.Equal(t, "warnings about pods", result.Count("warning", "The pods of"), 0)
	acctest.Equal(t, "requests to Kubernetes", requests.Load(), 0)
	acctest.Equal(t, "fetches of the kubeconfig", kubeconfigFetches(b), 0)
	shop.WaitForReady(2)
	expectReplaced(t, b, old, 1)
}

func TestACredentialPluginGivesAccess(t *testing.T) {
	b := onKapsule(t)
	c := b.CreatePool(poolkind.Fixed(1))
	shop := run(b, "shop", 2, "900m")
	const access = `kubernetes = {
		host                   = %q
		cluster_ca_certificate = %q
		exec = {
			api_version = "client.authentication.k8s.io/v1"
			command     = "printenv"
			args        = ["CREDENTIAL"]
			env         = { CREDENTIAL = jsonencode({ apiVersion = "client.authentication.k8s.io/v1", kind = "ExecCredential", status = { token = %q } }) }
		}
	}`

	b.Provider(access, b.Cluster.Host, b.Cluster.CACertificate, b.Cluster.Token)
	refuseKubeconfig(b)

	b.Configure(c.Customize()).Apply()

	expectEvictions(t, b, 2)
	expectNeverUnder(t, shop, 1)
}

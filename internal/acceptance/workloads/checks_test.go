package workloads_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
)

const recipes = "../../../templates/guides/recipes.md"

// serve starts a health endpoint, and returns the arguments of a check that asks it.
func (p *pool) serve(isHealthy func(*http.Request) bool, more string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !isHealthy(r) {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	p.t.Cleanup(server.Close)
	return fmt.Sprintf(`%s, checks = { home = { url = %q, timeout = "300ms", %s } }`, patient, server.URL, more)
}

func TestACheckThatFailsAlreadyChangesNothingAndItsHeaderStaysSecret(t *testing.T) {
	const secret = "s3cret-t0ken"
	p := newPool(t, poolkind.SKS, 1)
	p.run("web", 2, "100m")
	log := filepath.Join(p.Dir, "trace.log")
	p.Separate().Setenv("TF_LOG_PROVIDER", "TRACE")
	p.Setenv("TF_LOG_PATH", log)
	var calls atomic.Int32
	var isUp atomic.Bool
	p.roll(p.serve(func(r *http.Request) bool {
		calls.Add(1)
		return isUp.Load() && r.Header.Get("Authorization") == "Bearer "+secret
	}, `headers = { Authorization = "Bearer `+secret+`" }`))
	p.ResetLog()

	printed := p.Plan().ExpectWarning("These checks must pass", "home").Output + p.Run("show", acctest.PlanFile).Output
	acctest.Equal(t, "calls by the plan", calls.Load(), 0)
	printed += p.TryApplyPlan().ExpectError("before the first change", `"home"`, "503").Output
	p.ExpectNoWrites()
	p.expectUntouched()

	isUp.Store(true)
	printed += p.Apply().Output
	p.expectReplaced()
	p.ExpectEmptyPlan()
	for what, text := range map[string]string{"output": printed, "log": acctest.ReadFile(t, log), "state": acctest.ReadFile(t, p.Dir, "terraform.tfstate")} {
		acctest.Equal(t, "the header is in the "+what, strings.Contains(text, secret), false)
	}
}

func TestACheckThatFailsLaterKeepsTheLastOldMemberAndDoesNotHoldUpGoingBack(t *testing.T) {
	p := newPool(t, poolkind.Kops, 1)
	web := p.run("web", 3, "100m")
	rollout := p.serve(func(*http.Request) bool { return len(p.Cluster.Evictions()) < 3 }, "")

	p.roll(rollout).TryApply().ExpectError("before the last", `"home"`, goBackAdvice)
	p.expectKept()

	p.Configure(p.original.Rolling(rollout)).Apply()
	p.expectOriginalType()
	p.expectNeverUnder(2, web)
}

// The API server refuses loopback addresses as endpoints, so this is as far as its own proxy can be followed.
func TestAServiceWithNoEndpointsDoesNotPass(t *testing.T) {
	p := newPool(t, poolkind.InstancePool, 1)
	service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: "shop"}, Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}}}
	_, err := p.Cluster.Client.CoreV1().Services(p.Cluster.Namespace).Create(t.Context(), service, metav1.CreateOptions{})
	p.Must(err)

	p.roll(fmt.Sprintf(`checks = { shop = { service = "%s/shop:80", timeout = "1ms" } }`, p.Cluster.Namespace)).
		TryApply().ExpectError("the API server answers", `"shop"`)
	p.expectUntouched()
}

func TestMalformedChecksFailInThePlan(t *testing.T) {
	t.Parallel()
	checks := map[string]string{
		`promql = "up"`:                                                "either url or service",
		`url = "localhost/healthz"`:                                    "not an http",
		`url = "http://me:pw@127.0.0.1:1"`:                             "credentials",
		`service = "prometheus"`:                                       "namespace/name:port",
		`service = "a/b:1", path = "/../../x"`:                         "not a path",
		`service = "a/b:2", timeout = "2"`:                             "duration",
		`service = "a/b:3", query = "up"`:                              "query",
		`service = "a/b:4", headers = { Authorization = "Bearer it" }`: "API server would take",
	}
	var pools []string
	for check := range checks {
		c := poolkind.Config{Name: fmt.Sprint("pool-", len(pools)), Size: poolkind.Fixed(1), Rollout: "checks = { a = { " + check + " } }", UsesKubernetes: true}
		pools = append(pools, poolkind.All[len(pools)%len(poolkind.All)].Write(c))
	}

	result := acctest.New(t).Config(strings.Join(pools, "")).TryPlan()

	for check, phrase := range checks {
		if strings.Contains(check, "headers") {
			check = "resource" // Terraform would print the line that the error is at
		}
		result.ExpectErrorAt(check, phrase)
	}
}

func TestTheErrorRateRecipeRollsBackAfterTheCanary(t *testing.T) {
	p := &pool{Bed: newBed(t, poolkind.Kapsule), t: t}
	recipe := strings.NewReplacer(`"5m"`, `"2s"`, `"1m"`, `"500ms"`).Replace(p.recipe("promql"))
	p.Config("%s", recipe).Apply()
	original := p.Cluster.WaitForNodes(3)
	shop := p.run("shop", 6, "100m")

	// A pod on a new Node is Ready, and answers each request with an error.
	served := map[bool]int{}
	prometheus, err := url.Parse(kubetest.StartPrometheus(t, func() string {
		for _, pod := range shop.Pods() {
			served[pod.Spec.NodeName == "" || slices.ContainsFunc(original, func(node corev1.Node) bool { return node.Name == pod.Spec.NodeName })]++
		}
		return fmt.Sprintf("http_requests_total{code=\"200\"} %d\nhttp_requests_total{code=\"500\"} %d\n", served[true], served[false])
	}))
	p.Must(err)
	const route = "/api/v1/namespaces/monitoring/services/prometheus:9090/proxy"
	p.Cluster.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasPrefix(r.URL.Path, route) {
			next = http.StripPrefix(route, httputil.NewSingleHostReverseProxy(prometheus))
		}
		next.ServeHTTP(w, r)
	})
	p.mark()
	began := metav1.Now()

	p.Config("%s", strings.Replace(recipe, "sum(rate", "sum(rat", 1)).Apply()
	p.Config("%s", strings.NewReplacer("sum(rate", "sum(rat", "PRO2-XS", "PRO2-S").Replace(recipe)).TryApply().ExpectError("the query is refused", "rat")
	p.Config("%s", strings.Replace(recipe, "PRO2-XS", "PRO2-S", 1)).TryApply().ExpectError(`"errors"`, "returns 1 series", "rolled back")

	for _, node := range p.Cluster.WaitForNodes(3) {
		acctest.Equal(t, node.Name+" is an original", slices.ContainsFunc(original, func(old corev1.Node) bool { return old.Name == node.Name }), true)
	}
	acctest.Equal(t, "evictions, of the canary and back", len(p.Cluster.Evictions()), 2)
	p.expectNeverUnder(5, shop)
	reasons, _ := p.story(began)
	acctest.Equal(t, "the last Event", reasons[len(reasons)-1], "RolledBack")
}

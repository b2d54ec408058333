package workloads_test

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
)

// annotate removes the annotation if the value is empty.
func (p *pool) annotate(node, key, value string) {
	p.Cluster.EditNode(node, func(node *corev1.Node) {
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, key, value)
		if value == "" {
			delete(node.Annotations, key)
		}
	})
}

// freeze holds the whole cluster until the test ends or calls lift.
func (p *pool) freeze(key, reason string) (lift func()) {
	set := func(value string) {
		patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%s}}}`, key, value)
		_, err := p.Cluster.Client.CoreV1().Namespaces().Patch(context.Background(), "kube-system", types.MergePatchType, patch, metav1.PatchOptions{})
		p.Must(err)
	}
	set(fmt.Sprintf("%q", reason))
	lift = func() { set("null") }
	p.t.Cleanup(lift)
	return lift
}

// beforeEviction runs act once, just before the eviction with this number reaches the API server.
func (p *pool) beforeEviction(number int, act func()) {
	once := sync.OnceFunc(act)
	p.Cluster.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/eviction") && len(p.Cluster.Evictions()) == number-1 {
			once()
		}
		next.ServeHTTP(w, r)
	})
}

func (p *pool) expectNoCordon() {
	p.t.Helper()
	for _, node := range p.Cluster.Nodes() {
		acctest.Equal(p.t, node.Name+" is cordoned", node.Spec.Unschedulable, false)
	}
}

func TestAHoldInTheMiddleOfADrainStopsItUntilItIsLifted(t *testing.T) {
	t.Parallel()
	for _, kind := range poolkind.All {
		t.Run(kind.Resource, func(t *testing.T) {
			p := newPool(t, kind, 1)
			web, node := p.run("web", 4, "100m"), p.Cluster.Nodes()[0].Name
			p.beforeEviction(2, func() { p.annotate(node, "kubepool-hold", "incident 7") })

			p.roll(patient+`, on_failure = "rollback"`).TryApply().ExpectError("on hold", "incident 7", "kubectl annotate node "+node+" kubepool-hold-")
			acctest.Equal(t, "evictions", len(p.Cluster.Evictions()), 2)
			acctest.Equal(t, "members of the new type", len(p.Pool.Members().Of(poolkind.Large)), 1)
			p.expectKept()
			p.expectNoCordon()
			web.WaitForReady(4)

			p.Plan().ExpectWarning("on hold", "incident 7")
			p.TryApplyPlan().ExpectError("on hold")
			acctest.Equal(t, "evictions after a second apply", len(p.Cluster.Evictions()), 2)

			p.annotate(node, "kubepool-hold", "")
			p.Apply()
			p.expectReplaced()
			p.expectNeverUnder(3, web)
		})
	}
}

func TestTheIncidentRecipeFreezesNewRolloutsAndAllowsGoingBack(t *testing.T) {
	command := regexp.MustCompile(`kubectl annotate namespace kube-system ([\w-]+)="(.+)"`).FindStringSubmatch(acctest.ReadFile(t, recipes))
	p := newPool(t, poolkind.Kapsule, 2)
	web := p.run("web", 4, "100m")

	lift := p.freeze(command[1], command[2])
	p.ResetLog()
	p.roll(patient).TryApply().ExpectError("on hold", command[2])
	p.Configure(p.original.Sized(poolkind.Fixed(1))).TryApply().ExpectError("on hold")
	p.ExpectNoWrites()
	p.expectUntouched()

	lift()
	p.beforeEviction(3, func() { p.freeze(command[1], command[2]) })
	p.roll(patient).TryApply().ExpectError("on hold")
	p.goBack().Apply()
	p.expectOriginalType()
	p.expectNeverUnder(3, web)
}

func TestANodeThatAsksNotToBeDisruptedIsWaitedFor(t *testing.T) {
	p := newPool(t, poolkind.SKS, 1)
	p.run("web", 2, "100m")
	node := p.Cluster.Nodes()[0].Name
	p.annotate(node, "karpenter.sh/do-not-disrupt", "true")

	p.roll(shortDrain).TryApply().ExpectError("karpenter.sh/do-not-disrupt")
	p.expectKept()
	p.expectNoEvictions()

	p.annotate(node, "karpenter.sh/do-not-disrupt", "")
	p.roll(patient).Apply()
	p.expectReplaced()
}

// story returns our Events about the test's own Nodes and pods, the oldest first. Other tests have used the control plane before.
func (p *pool) story(since metav1.Time) (reasons, messages []string) {
	list, err := p.Cluster.Client.CoreV1().Events("").List(p.t.Context(), metav1.ListOptions{FieldSelector: "source=kubepool"})
	p.Must(err)
	slices.SortFunc(list.Items, func(a, b corev1.Event) int { return strings.Compare(a.Name, b.Name) })
	for _, event := range list.Items {
		if event.Name > fmt.Sprintf("kubepool.%x", since.UnixNano()) {
			reasons, messages = append(reasons, event.Reason), append(messages, event.Message)
		}
	}
	return reasons, messages
}

func TestEventsTellTheWholeRolloutAndDoNotRepeat(t *testing.T) {
	p := newPool(t, poolkind.Kops, 2)
	p.run("web", 3, "100m")
	began := metav1.Now()

	p.roll(patient + `, canary_time = "1s"`).Apply()

	reasons, messages := p.story(began)
	story := strings.Join(messages, "\n")
	acctest.Equal(t, "reasons in\n"+story, slices.Compact(slices.Sorted(slices.Values(reasons))),
		[]string{"Adding", "Canary", "Draining", "Evicted", "Finished", "Removing", "Waiting"})
	acctest.Equal(t, "the last reason", reasons[len(reasons)-1], "Finished")
	acctest.Equal(t, "different messages in\n"+story, len(slices.Compact(slices.Sorted(slices.Values(messages)))), len(messages))
	acctest.Equal(t, "a wait has its deadline in\n"+story, regexp.MustCompile(`waiting for .*, until `).MatchString(story), true)
}

func TestAnInterruptedApplyNamesTheWaitThatWasUnderWay(t *testing.T) {
	p := newPool(t, poolkind.InstancePool, 1)
	p.run("web", 2, "100m")
	p.Separate()
	began := metav1.Now()

	apply := p.roll(patient + `, canary_time = "1h"`).StartApply()
	p.waitUntil("an Event tells of canary_time", func() bool {
		_, messages := p.story(began)
		return slices.ContainsFunc(messages, func(message string) bool { return strings.Contains(message, "canary_time") })
	})
	p.Interrupt()

	apply.Wait().ExpectError("canary_time")
	p.expectKept()
}

func TestAFreezeLetsAPausedPoolGrow(t *testing.T) {
	p := newPool(t, poolkind.SKS, 2)
	p.run("web", 2, "100m")
	p.roll(patient + ", pause_at = 1").Apply()
	p.freeze("kubepool-hold", "incident")
	p.mark()

	failing := p.serve(func(*http.Request) bool { return false }, "")
	p.Configure(p.original.On(poolkind.Large).Sized(poolkind.Fixed(3)).Rolling(failing + ", pause_at = 1")).Apply()

	acctest.Equal(t, "members", len(p.Pool.Members()), 3)
	p.expectKept()
	p.expectNoEvictions()
}

func TestAFreezeAllowsGoingBackFromAFinishedRolloutAndNotReturningToIt(t *testing.T) {
	p := newPool(t, poolkind.InstancePool, 1)
	p.run("web", 2, "100m")
	p.roll(patient).Apply()
	p.freeze("kubepool-hold", "incident")

	p.goBack().Apply()
	p.mark()
	p.roll(patient).TryApply().ExpectError("on hold")

	p.expectUntouched()
}

func TestAPlanSaysThatTheEndOfASoakIsOnHold(t *testing.T) {
	p := newPool(t, poolkind.Kops, 1)
	p.run("web", 2, "100m")
	p.roll(patient + `, strategy = "blue_green"`).Apply()
	p.freeze("kubepool-hold", "keep blue")

	p.roll(patient+blueGreen).Plan().ExpectWarning("on hold", "keep blue")
	p.TryApplyPlan().ExpectError("on hold")

	p.expectKept()
}

package workloads_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/blueprint"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
)

func TestALeaderWithItsOwnBudgetIsHandedOverOnceItsNodeIsCordoned(t *testing.T) {
	p := newPool(t, poolkind.Kapsule, 2)
	db := p.deploy(blueprint.Quorum("db", 2)).Workload("db")
	p.Must(p.setRole(t.Context(), "db-0", "leader"))
	db.AddBudget(0, keepingOne, func(spec *policyv1.PodDisruptionBudgetSpec) { spec.Selector.MatchLabels["role"] = "leader" })
	var operator sync.WaitGroup
	operator.Go(func() {
		wait.UntilWithContext(t.Context(), func(ctx context.Context) { p.handOver(ctx, db) }, 100*time.Millisecond)
	})
	t.Cleanup(operator.Wait)

	p.roll(patient).Apply().ExpectWarning("will wait for", "db-0", "PodDisruptionBudget db")

	p.expectNeverUnder(1, db)
	acctest.Equal(t, "ready pods", db.Ready(), 2)
	p.expectReplaced()
}

// handOver makes the other of two pods the leader, if it is running and only the leader's Node is cordoned.
func (p *pool) handOver(ctx context.Context, db *kubetest.Workload) {
	var leader, follower string
	for _, pod := range db.Pods() {
		if pod.Status.Phase != corev1.PodRunning || pod.DeletionTimestamp != nil {
			return
		}
		node := p.Cluster.Node(pod.Spec.NodeName)
		isLeader, isCordoned := pod.Labels["role"] == "leader", node == nil || node.Spec.Unschedulable
		switch {
		case isLeader && isCordoned:
			leader = pod.Name
		case !isLeader && !isCordoned:
			follower = pod.Name
		}
	}
	if leader != "" && follower != "" && p.setRole(ctx, follower, "leader") == nil {
		_ = p.setRole(ctx, leader, "follower") // The pod may have been evicted already.
	}
}

func (p *pool) setRole(ctx context.Context, pod, role string) error {
	patch := fmt.Appendf(nil, `{"metadata":{"labels":{"role":%q}}}`, role)
	_, err := p.Cluster.Client.CoreV1().Pods(p.Cluster.Namespace).Patch(ctx, pod, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

func keepingOne(spec *policyv1.PodDisruptionBudgetSpec) {
	spec.MaxUnavailable, spec.MinAvailable = nil, new(intstr.FromInt(1))
}

func TestABudgetThatAnOperatorNeverLiftsIsNamedInThePlan(t *testing.T) {
	p := newPool(t, poolkind.InstancePool, 1)
	primary := p.deploy(blueprint.Operator("primary", 1)).Workload("primary")
	primary.AddBudget(0, keepingOne)

	p.roll(shortDrain).Plan().ExpectWarning("will wait for", "primary-0", "PodDisruptionBudget primary")
	p.TryApplyPlan().ExpectError("was not drained", "primary-0", "PodDisruptionBudget primary")

	p.expectNeverUnder(1, primary)
	p.expectKept()
}

func TestDeploymentsPinnedToTheirNodesGoOnceTheyAreIgnored(t *testing.T) {
	p := newPool(t, poolkind.Kops, 2)
	for i, node := range p.Cluster.Nodes() {
		p.run(fmt.Sprintf("collector-%d", i), 1, "100m", kubetest.Selecting(corev1.LabelHostname, node.Name))
	}
	shop := p.run("shop", 3, "500m")

	p.roll(patient).TryApply().ExpectError("nowhere to run", "rollout.ignore_workloads", p.Cluster.Namespace+"/collector-0")
	p.expectUntouched()

	p.roll(patient + fmt.Sprintf(`, ignore_workloads = ["%s/collector-*"]`, p.Cluster.Namespace)).Apply()
	p.expectNeverUnder(2, shop)
	p.expectReplaced()
}

func TestAWebhooksDenialIsABlockedDrainWhateverItsStatus(t *testing.T) {
	p := newPool(t, poolkind.SKS, 1)
	running := p.deploy(blueprint.Operator("broker", 1), blueprint.Operator("cache", 1), blueprint.Web("shop", 2))
	denials := map[string]*metav1.Status{
		"broker-0": {Code: http.StatusInternalServerError, Message: "the operator will roll this broker"},
		"cache-0":  {Message: "the cache is still warming"},
	}
	p.Cluster.JudgeEvictions(func(pod string) *admissionv1.AdmissionResponse {
		return &admissionv1.AdmissionResponse{Allowed: denials[pod] == nil, Result: denials[pod]}
	})

	p.roll(shortDrain).TryApply().ExpectError("was not drained", denials["broker-0"].Message, denials["cache-0"].Message, "on_blocked_drain")
	p.expectNeverUnder(1, running.Workload("broker"), running.Workload("cache"))
	p.expectKept()

	p.roll(shortDrain+`, on_blocked_drain = "force"`).Apply().ExpectWarning("was forced", denials["broker-0"].Message, denials["cache-0"].Message)
	p.expectNeverUnder(1, running.Workload("shop"))
	p.expectOnlyNewMembers()
	running.WaitUntilSettled()
}

func TestAWebhookThatJudgesItsOwnOnlyPodNeverGoesDown(t *testing.T) {
	p := newPool(t, poolkind.SKS, 1)
	backend, shop := p.run("policy", 1, "100m"), p.run("shop", 2, "500m")
	p.Cluster.JudgeNewPods(func(string) *admissionv1.AdmissionResponse {
		if backend.Ready() == 0 {
			return nil
		}
		return &admissionv1.AdmissionResponse{Allowed: true}
	})

	result := p.roll(patient).Apply()

	p.expectNoMention(result, "briefly down")
	p.expectNeverUnder(1, backend, shop)
	p.expectReplaced()
}

func TestAWorkloadThatItsOperatorScalesDownBlocksNoApply(t *testing.T) {
	p := newPool(t, poolkind.InstancePool, 1)
	queue := p.deploy(blueprint.Operator("queue", 4)).Workload("queue")
	p.Cluster.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		next.ServeHTTP(w, r)
		if strings.HasSuffix(r.URL.Path, "/queue-3/eviction") {
			queue.Scale(3)
		}
	})

	for _, machine := range []poolkind.Machine{poolkind.Large, p.original.Machine} {
		p.mark()
		p.Configure(p.original.On(machine).Rolling(shortWait)).Apply()
		p.expectNeverUnder(2, queue)
		acctest.Equal(t, "ready pods", queue.Ready(), 3)
		p.expectReplaced()
	}
}

func TestTheFinalizerThatHoldsAnEvictedPodIsNamed(t *testing.T) {
	p := newPool(t, poolkind.InstancePool, 1)
	shop := p.run("shop", 2, "500m", func(spec *appsv1.DeploymentSpec) { spec.Template.Finalizers = []string{"example.com/backup"} })

	p.roll(shortDrain).TryApply().ExpectError("was not drained", "shop", "finalizer example.com/backup")

	p.expectNeverUnder(1, shop)
	p.expectKept()
}

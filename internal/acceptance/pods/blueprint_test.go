package pods_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/blueprint"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kubelets"
)

// podsPerDomain counts the workload's pods for each value of a Node label that has any, fewest first.
func podsPerDomain(b *poolkind.Bed, workload *kubetest.Workload, label string) []int {
	counts := map[string]int{}
	for _, pod := range workload.Pods() {
		counts[b.Cluster.Node(pod.Spec.NodeName).Labels[label]]++
	}
	return slices.Sorted(maps.Values(counts))
}

func readyByWorkload(running *blueprint.Running) map[string]int {
	ready := map[string]int{}
	for _, row := range running.Report() {
		ready[row.Name] = row.Now
	}
	return ready
}

func TestTheReferenceClusterIsAsDescribed(t *testing.T) {
	t.Parallel()
	b := poolkind.ThreeZones.NewBed(t, &planes)
	_, running := b.Build(blueprint.Reference())
	acctest.Equal(t, "ready pods", readyByWorkload(running), map[string]int{
		"network": 6, "logs": 6, "dns": 2, "ingress": 2, "web": 6, "api": 4, "worker": 4,
		"db": 3, "queue": 3, "admin": 1, "dashboard": 1, "legacy": 2, "report": 1, "backup": 0,
	})
	acctest.Equal(t, "web by zone", podsPerDomain(b, running.Workload("web"), corev1.LabelTopologyZone), []int{2, 2, 2})
	acctest.Equal(t, "db by zone", podsPerDomain(b, running.Workload("db"), corev1.LabelTopologyZone), []int{1, 1, 1})
	acctest.Equal(t, "api by Node", podsPerDomain(b, running.Workload("api"), corev1.LabelHostname), []int{1, 1, 1, 1})
	acctest.Equal(t, "owner of queue", running.Workload("queue").Pods()[0].OwnerReferences[0].Kind, kubetest.OperatorKind.Kind)
	acctest.Equal(t, "phase of backup", running.Workload("backup").Pods()[0].Status.Phase, corev1.PodSucceeded)
	waitForCrashes(b, running.Workload("legacy"), 2)

	budgets, err := b.Cluster.Client.PolicyV1().PodDisruptionBudgets(b.Cluster.Namespace).List(t.Context(), metav1.ListOptions{})
	b.Must(err)
	allowed := map[string]int32{}
	for _, budget := range budgets.Items {
		allowed[budget.Name] = budget.Status.DisruptionsAllowed
	}
	acctest.Equal(t, "evictions that budgets allow", allowed, map[string]int32{"dns": 1, "ingress": 1, "web": 1})
	service, err := b.Cluster.Client.CoreV1().Services(b.Cluster.Namespace).Get(t.Context(), "ingress", metav1.GetOptions{})
	b.Must(err)
	acctest.Equal(t, "traffic policy", service.Spec.ExternalTrafficPolicy, corev1.ServiceExternalTrafficPolicyLocal)
	attachments, err := b.Cluster.Client.StorageV1().VolumeAttachments().List(t.Context(), metav1.ListOptions{})
	b.Must(err)
	acctest.Equal(t, "attached volumes", len(attachments.Items), 4)
	running.ExpectPace()
	running.ExpectAtMostOnePodLost()
}

func TestTheSingleZonePartRunsOnEveryKindAndComesBackFromEvictions(t *testing.T) {
	onEveryKind(t, func(t *testing.T, b *poolkind.Bed) {
		_, running := b.Build(blueprint.Reference().InOneZone())
		before := readyByWorkload(running)
		acctest.Equal(t, "workloads", len(before), 13)
		for _, name := range []string{"db", "queue", "dashboard", "legacy"} {
			evictByHand(b, running.Workload(name).Pods()[0])
		}
		running.WaitUntilSettled()
		acctest.Equal(t, "ready pods", readyByWorkload(running), before)
		acctest.Equal(t, "moves of queue", running.Workload("queue").Reading().Moves, map[string]int{"queue-0": 1})
		running.ExpectPace()
	})
}

// KUBEPOOL_TEST_CLUSTERS=200 tries more seeds.
func TestTheSchedulerPlacesEveryPodOfARandomCluster(t *testing.T) {
	t.Parallel()
	seeds, err := strconv.Atoi(os.Getenv("KUBEPOOL_TEST_CLUSTERS"))
	if err != nil {
		seeds = 4
	}
	for seed := range seeds {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()
			cluster := blueprint.Random(uint64(seed))
			kinds := poolkind.KindsFor(cluster)
			b := kinds[seed%len(kinds)].NewBed(t, &planes)
			b.Build(cluster)
			onlyRunning := metav1.ListOptions{FieldSelector: "status.phase=Running"}
			pods, err := b.Cluster.Client.CoreV1().Pods(b.Cluster.Namespace).List(t.Context(), onlyRunning)
			b.Must(err)
			acctest.Equal(t, "running pods", len(pods.Items), cluster.Pods())
		})
	}
}

// complaints collects what would have failed a test.
type complaints struct {
	*testing.T
	errors []string
}

func (c *complaints) Errorf(format string, args ...any) {
	c.errors = append(c.errors, fmt.Sprintf(format, args...))
}

func TestTheWatcherSeesADropThatIsOver(t *testing.T) {
	b := onKapsule(t)
	b.CreatePool(poolkind.Fixed(2))
	failed := &complaints{T: t}
	cluster := blueprint.Cluster{Nodes: 2, Zones: 1}.With(blueprint.Operator("queue", 3), blueprint.Ingress("ingress", 2))
	running := cluster.Deploy(failed, b.Cluster)
	queue := running.Workload("queue")

	// Two of the operator's pods are down at once, and one of them then moves again.
	b.Kubelets.Configure(func(s *kubelets.Settings) { s.PodStartTime = time.Hour })
	pods := queue.Pods()
	evictByHand(b, pods[0])
	evictByHand(b, pods[1])
	b.Kubelets.Configure(func(s *kubelets.Settings) { s.PodStartTime = 0 })
	running.WaitUntilSettled()
	evictByHand(b, queue.Pods()[0])
	running.WaitUntilSettled()
	// Both Nodes are out of the load balancers for a moment.
	for _, node := range b.Cluster.Nodes() {
		b.Cluster.EditNode(node.Name, func(n *corev1.Node) { n.Labels[corev1.LabelNodeExcludeBalancers] = "" })
	}
	for _, node := range b.Cluster.Nodes() {
		b.Cluster.EditNode(node.Name, func(n *corev1.Node) { delete(n.Labels, corev1.LabelNodeExcludeBalancers) })
	}

	acctest.Equal(t, "queue", queue.Reading(), kubetest.Reading{AtMark: 3, Lowest: 1, Now: 3, Moves: map[string]int{"queue-0": 2, "queue-1": 1}})
	acctest.Equal(t, "below their pace", running.Report().BelowPace(), []string{
		"queue fell to 1 ready, and its pace keeps 2", "ingress had no ready pod on a Node in the load balancers",
	})
	running.ExpectAtMostOnePodLost("ingress")
	acctest.Equal(t, "complaints about ingress alone", failed.errors, nil)
	running.ExpectAtMostOnePodLost()
	running.ExpectPace()
	acctest.Equal(t, "complaints", len(failed.errors), 2)

	b.Cluster.Mark()
	acctest.Equal(t, "queue after a mark", queue.Reading(), kubetest.Reading{AtMark: 3, Lowest: 3, Now: 3, LowestInBalancers: 3, Moves: map[string]int{}})
}

func TestAnOperatorScalesItsPods(t *testing.T) {
	b := onKapsule(t)
	b.CreatePool(poolkind.Fixed(1))
	queue := b.Cluster.AddOperated("queue", 3, "100m")
	queue.WaitForReady(3)
	queue.Scale(2)
	b.Cluster.Eventually(func(context.Context) error {
		if len(queue.Pods()) != 2 {
			return errors.New("the third pod is still there")
		}
		return nil
	})
	acctest.Equal(t, "ready pods", queue.Ready(), 2)
}

func evictByHand(b *poolkind.Bed, pod corev1.Pod) {
	eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}}
	b.Must(b.Cluster.Client.CoreV1().Pods(pod.Namespace).EvictV1(context.Background(), eviction))
}

// Package scheduler_test holds our model of its filters against the real scheduler, on seeded random clusters.
// Each test draws one cluster. Pass -clusters to draw more, and -seed to draw others.
package scheduler_test

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubeapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

var (
	clusters  = flag.Int("clusters", 1, "how many random clusters to compare on")
	firstSeed = flag.Int("seed", 1, "the seed of the first cluster")

	planes kubetest.ControlPlanes
)

const (
	nodeCount = 40
	// Each round offers one pod to each Node. The pods that are scheduled stay, so the Nodes fill up.
	rounds = 5
)

const bothRefuse = "both refuse: "

// rules are the scheduler's words for each rule that we claim to check.
var rules = []string{
	"unschedulable", "untolerated taint", "node affinity/selector", "PersistentVolume's node affinity", "volume zone", "Too many pods",
	"Insufficient " + dongles, "Insufficient " + gpus, "Insufficient ephemeral-storage", "Insufficient memory", "Insufficient cpu",
}

func TestMain(m *testing.M) {
	defer planes.Stop()
	m.Run()
}

func TestTheFitCheckAgreesWithTheScheduler(t *testing.T) {
	tally := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+*clusters; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			cluster := planes.Lease(t)
			draw := draws{rand.New(rand.NewPCG(uint64(seed), 0))}
			nodes := build(t, cluster, draw)
			for round := range rounds {
				offers := map[string]*corev1.Pod{}
				for i, node := range nodes {
					offers[node] = offer(t, cluster, fmt.Sprintf("pod-%d-%d", round, i), draw.podSpec(cluster.Namespace), node)
				}
				compare(t, cluster, offers, tally)
			}
		})
	}
	for _, outcome := range slices.Sorted(maps.Keys(tally)) {
		t.Logf("%4d  %s", tally[outcome], outcome)
	}
	for _, rule := range rules {
		if tally[bothRefuse+rule] == 0 {
			t.Errorf("no pod was refused with the words %q, so that rule was not compared", rule)
		}
	}
}

// compare waits for the scheduler's verdict on the pod offered to each Node, and holds ours against it.
func compare(t *testing.T, cluster *kubetest.FullCluster, offers map[string]*corev1.Pod, tally map[string]int) {
	refusals := awaitVerdicts(cluster, offers)
	snapshot := read(t, cluster)
	for node, offered := range offers {
		pod := pick.First(snapshot.Pods, func(pod *workloads.Pod) bool { return pod.Name == offered.Name })
		before := *snapshot
		before.Pods = pick.Where(snapshot.Pods, func(other *workloads.Pod) bool { return other != pod && other.Node != "" })
		fits := before.Layout().Refusal(pod, node).Rule == workloads.NoRule

		refusal, refused := refusals[node]
		switch target := snapshot.Node(node); {
		case fits && refused:
			tally["only the scheduler refuses"]++
			t.Errorf("we say that %s fits on %+v, but the scheduler says: %s\n%s", pod, target, refusal, &offered.Spec)
		case fits:
			tally["both accept"]++
		case refused:
			tally[bothRefuse+ruleIn(refusal)]++
		case !target.Ready:
			tally["only we refuse: we never count on a Node that is not ready, even for a pod that tolerates it"]++
		default:
			tally["only we refuse"]++
			t.Errorf("the scheduler put %s on %+v, where we say that it does not fit\n%s", pod, target, &offered.Spec)
		}
		if refused {
			must(t, cluster.Client.CoreV1().Pods(cluster.Namespace).Delete(t.Context(), pod.Name, metav1.DeleteOptions{}))
		}
	}
}

// awaitVerdicts returns the scheduler's message for each Node whose pod it refused.
func awaitVerdicts(cluster *kubetest.FullCluster, offers map[string]*corev1.Pod) map[string]string {
	refusals := map[string]string{}
	cluster.Eventually(func(ctx context.Context) error {
		list, err := cluster.Client.CoreV1().Pods(cluster.Namespace).List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName="})
		if err != nil {
			return err
		}
		clear(refusals)
		for node, offered := range offers {
			i := slices.IndexFunc(list.Items, func(pod corev1.Pod) bool { return pod.Name == offered.Name })
			if i < 0 {
				continue
			}
			conditions := list.Items[i].Status.Conditions
			if len(conditions) == 0 || conditions[0].Reason != corev1.PodReasonUnschedulable {
				return fmt.Errorf("the scheduler has not judged %s: %v", offered.Name, conditions)
			}
			refusals[node] = conditions[0].Message
		}
		return nil
	})
	return refusals
}

// ruleIn finds the rule in a refusal, so that the tally shows which rules the sample has reached.
func ruleIn(refusal string) string {
	for _, words := range rules {
		if strings.Contains(refusal, words) {
			return words
		}
	}
	return refusal
}

// read takes a snapshot with the provider's own client.
func read(t *testing.T, cluster *kubetest.FullCluster) *workloads.Cluster {
	client, err := kubeapi.New(kubeapi.Config{ConfigRaw: cluster.Kubeconfig}, kubeapi.Options{})
	must(t, err)
	snapshot, err := client.Read(t.Context())
	must(t, err)
	return &snapshot.Cluster
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

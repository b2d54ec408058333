package clusters_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/blueprint"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

// askForSizing reads the data source once, beside the pool as it is.
func askForSizing(b *poolkind.Bed, config poolkind.Config, arguments string) acctest.Values {
	if b.Kind.IsKapsule() {
		arguments += fmt.Sprintf("\ncluster_id = %q", kapsule.ClusterID)
	}
	config.UsesKubernetes = true
	b.Config("%sdata \"kubepool_pool_sizing\" \"it\" {\n%s\n}", b.Kind.Write(config), arguments).Apply()
	return b.State("data.kubepool_pool_sizing.it").Values
}

// loseNodes deletes Nodes with their pods, as the control plane does once their machines have gone.
func loseNodes(t *testing.T, b *poolkind.Bed, isLost func(corev1.Node) bool) {
	api, atOnce := b.Cluster.Client.CoreV1(), metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}
	lost := slices.DeleteFunc(b.Cluster.Nodes(), func(node corev1.Node) bool { return !isLost(node) })
	for _, node := range lost {
		t.Log("losing", node.Name)
		b.Must(api.Nodes().Delete(t.Context(), node.Name, atOnce))
	}
	// The scheduler may bind a pod to a Node before it has heard that the Node is gone.
	b.Cluster.Eventually(func(ctx context.Context) error {
		for _, node := range lost {
			onNode := metav1.ListOptions{FieldSelector: "spec.nodeName=" + node.Name}
			if pods, err := api.Pods(b.Cluster.Namespace).List(ctx, onNode); err != nil || len(pods.Items) > 0 {
				return fmt.Errorf("%s had pods: %w", node.Name, api.Pods(b.Cluster.Namespace).DeleteCollection(ctx, atOnce, onNode))
			}
		}
		return nil
	})
}

// expectNonePending waits until each workload but the excused has all its pods on Nodes.
func expectNonePending(b *poolkind.Bed, running *blueprint.Running, excused string) {
	b.Cluster.Eventually(func(context.Context) error {
		for _, w := range running.Blueprint.Workloads {
			if w.Kind == blueprint.DaemonSet || strings.Contains(excused, "/"+w.Name) {
				continue
			}
			pods := running.Workload(w.Name).Pods()
			if len(pods) < w.Replicas && w.Kind != blueprint.Job {
				return fmt.Errorf("%s has %d pods of %d", w.Name, len(pods), w.Replicas)
			}
			if i := slices.IndexFunc(pods, func(pod corev1.Pod) bool { return pod.Spec.NodeName == "" }); i >= 0 {
				return fmt.Errorf("%s is Pending: %v", pods[i].Name, pods[i].Status.Conditions)
			}
		}
		return nil
	})
}

func TestSweepTheBestSizeIsNeverRefusedAndSurvivesWhatItPromised(t *testing.T) {
	onRandomClusters(t, 60, func(t *testing.T, b *poolkind.Bed, cluster blueprint.Cluster, random *rand.Rand) {
		survive := []string{"none", "node", "node", "zone", "zone"}[random.IntN(min(5, 1+2*cluster.Zones))]
		config, running := b.Build(cluster)
		machines := []poolkind.Machine{poolkind.Small, poolkind.Medium, poolkind.Large}
		// Without the current type, the advice is always a rollout.
		if random.IntN(3) > 0 {
			machines = slices.DeleteFunc(machines, func(m poolkind.Machine) bool { return m == config.Machine })
		}
		byType, quoted := map[string]poolkind.Machine{}, ""
		for _, machine := range machines {
			byType[b.Kind.Type(machine)], quoted = machine, quoted+strconv.Quote(b.Kind.Type(machine))+","
		}

		advice := askForSizing(b, config, fmt.Sprintf("survive = %q\nnode_types = [%s]", survive, quoted))

		t.Log(b.Kind.Name, survive, advice.Get("best"), advice.Get("options"))
		if advice.Get("best") == "null" {
			acctest.Equal(t, "what rules the first type out", advice.Get("options.0.limited_by"), "rollout")
			count("sizing: no rollout would finish")
			return
		}
		best := config.On(byType[advice.Get("best.node_type")]).Sized(poolkind.Fixed(advice.Int("best.nodes")))
		b.Configure(best.Rolling(`ready_timeout = "50s", drain_timeout = "50s"`)).Apply()
		nodes := b.Cluster.WaitForNodes(advice.Int("best.nodes"))
		running.ExpectPace()
		running.WaitUntilSettled()
		expectNonePending(b, running, "")

		victim, excused := nodes[random.IntN(len(nodes))], ""
		switch survive {
		case "node":
			loseNodes(t, b, func(node corev1.Node) bool { return node.Name == victim.Name })
		case "zone":
			loseNodes(t, b, func(node corev1.Node) bool {
				return node.Labels[corev1.LabelTopologyZone] == victim.Labels[corev1.LabelTopologyZone]
			})
			for _, w := range cluster.Workloads {
				if w.Volume != "" || slices.Contains(w.Rules, blueprint.OnePerZone) {
					excused += "/" + w.Name // no count saves these, and the data source says so
				}
			}
		}
		expectNonePending(b, running, excused)
		count("sizing: applied, and survives " + survive)
	})
}

package pods_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
)

// expectNeverUnder fails if the workload has had fewer ready pods at any moment since the mark.
func expectNeverUnder(t *testing.T, workload *kubetest.Workload, least int) {
	t.Helper()
	if lowest := workload.LowestReady(); lowest < least {
		t.Errorf("%s fell to %d ready pods, want at least %d", workload.Name, lowest, least)
	}
}

func expectEvictions(t *testing.T, b *poolkind.Bed, count int) {
	t.Helper()
	if evictions := b.Cluster.Evictions(); len(evictions) != count {
		t.Errorf("there were %d evictions, want %d: %v", len(evictions), count, evictions)
	}
}

// expectKept fails if one of the members has gone or is going.
func expectKept(t *testing.T, b *poolkind.Bed, members poolkind.Members) {
	t.Helper()
	acctest.Equal(t, "removed members", members.Without(b.Pool.Members().In(poolkind.Ready)).IDs(), nil)
}

// expectReplaced fails unless the pool has so many members, all of them new, and no pod was killed on the way.
func expectReplaced(t *testing.T, b *poolkind.Bed, old poolkind.Members, count int) {
	t.Helper()
	acctest.Equal(t, "members", len(b.Pool.Members()), count)
	acctest.Equal(t, "new members", len(b.Pool.Members().Without(old)), count)
	b.ExpectNothingForced()
	expectNoMarks(t, b, b.Cluster.WaitForNodes(count))
}

// expectNoMarks fails if one of the Nodes bears anything that a rollout puts there.
// It waits, because Kapsule takes a moment to remove a pool's taint from its Nodes.
func expectNoMarks(t *testing.T, b *poolkind.Bed, nodes []corev1.Node) {
	t.Helper()
	b.Cluster.Eventually(func(context.Context) error {
		for _, node := range nodesOf(b, nodes) {
			if marks := marksOn(node); len(marks) > 0 {
				return fmt.Errorf("%s still has the marks %v", node.Name, marks)
			}
		}
		return nil
	})
}

// expectNoTaints waits as expectNoMarks does.
func expectNoTaints(t *testing.T, b *poolkind.Bed, nodes []corev1.Node) {
	t.Helper()
	b.Cluster.Eventually(func(context.Context) error {
		for _, node := range nodesOf(b, nodes) {
			if len(node.Spec.Taints) > 0 {
				return fmt.Errorf("%s still has the taints %v", node.Name, node.Spec.Taints)
			}
		}
		return nil
	})
}

func marksOn(node corev1.Node) []string {
	var marks []string
	if node.Spec.Unschedulable {
		marks = append(marks, "a cordon")
	}
	if metav1.HasLabel(node.ObjectMeta, corev1.LabelNodeExcludeBalancers) {
		marks = append(marks, corev1.LabelNodeExcludeBalancers)
	}
	for _, taint := range node.Spec.Taints {
		if strings.Contains(taint.Key, "kubepool") {
			marks = append(marks, taint.Key)
		}
	}
	for key := range node.Annotations {
		if strings.HasPrefix(key, "kubepool-") || strings.HasSuffix(key, "/scale-down-disabled") {
			marks = append(marks, key)
		}
	}
	return marks
}

// nodesOf returns the Nodes that have a name among the earlier ones, as they are now.
func nodesOf(b *poolkind.Bed, earlier []corev1.Node) []corev1.Node {
	return slices.DeleteFunc(b.Cluster.Nodes(), func(node corev1.Node) bool {
		return !slices.ContainsFunc(earlier, func(other corev1.Node) bool { return other.UID == node.UID })
	})
}

package kubetest

import (
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// readyPod takes its controller from the first letter of its name.
func readyPod(name, node string, version int) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: name, UID: types.UID(name), ResourceVersion: strconv.Itoa(version), Labels: map[string]string{WorkloadLabel: "shop"},
			OwnerReferences: []metav1.OwnerReference{{UID: types.UID(name[:1]), Controller: new(true)}},
		},
		Spec:   corev1.PodSpec{NodeName: node},
		Status: corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
	}
}

func TestMovesFollowAPodThroughItsSuccessors(t *testing.T) {
	for name, c := range map[string]struct {
		// changes follow a mark at which a1 and a2 are ready.
		changes string
		moves   map[string]int
		lowest  int
	}{
		"each pod moves once":             {"-a1 +a3 -a2 +a4", map[string]int{"a1": 1, "a2": 1}, 1},
		"a successor moves again":         {"-a1 +a3 -a3 +a4", map[string]int{"a1": 2}, 1},
		"both move at once":               {"-a1 -a2 +a3 +a4", map[string]int{"a1": 1, "a2": 1}, 0},
		"a surge brings successors first": {"+b1 -a1 +c1 -b1", map[string]int{"a1": 2}, 2},
		"a new replica succeeds nobody":   {"+a3 -a1 +a4 -a3", map[string]int{"a1": 1, "a3": 1}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			h := newPodHistory()
			h.record(readyPod("a1", "node", 0), false)
			h.record(readyPod("a2", "node", 0), false)
			h.mark()
			for change := range strings.FieldsSeq(c.changes) {
				h.record(readyPod(change[1:], "node", 0), change[0] == '-')
			}
			if diff := cmp.Diff(c.moves, h.successions.moves("shop")); diff != "" || h.lowest["shop"] != c.lowest {
				t.Errorf("lowest is %d, want %d; moves (-want +got):\n%s", h.lowest["shop"], c.lowest, diff)
			}
		})
	}
}

func TestBalancersAreJudgedInTheOrderOfEventsAndNotOfTheirArrival(t *testing.T) {
	node := func(name string, version int, labels map[string]string) *corev1.Node {
		return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: strconv.Itoa(version), Labels: labels}}
	}
	// The second pod is ready at version 20, and the first one's Node leaves the balancers just before or after.
	for excludedAt, want := range map[int]int{19: 0, 21: 1} {
		var log balancerLog
		log.recordPod(readyPod("a1", "old", 3), 1)
		log.recordPod(readyPod("a2", "new", 20), 1)
		log.recordNode(node("old", 1, nil), false)
		log.recordNode(node("new", 2, nil), false)
		log.recordNode(node("old", excludedAt, map[string]string{corev1.LabelNodeExcludeBalancers: ""}), false)
		if got := log.lowest(10, 30)["shop"]; got != want {
			t.Errorf("excluded at %d: lowest is %d, want %d", excludedAt, got, want)
		}
	}
}

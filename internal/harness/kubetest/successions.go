package kubetest

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// line is a pod and its successors.
type line struct {
	workload, firstPod string
	moves, evictions   int
}

// successions works out which pod has taken the place of which, since Kubernetes does not record that.
type successions struct {
	lines map[types.UID]*line
	// unreplaced holds the pods that have left and have no successor. newcomers holds the new pods that succeed none.
	unreplaced, newcomers []*corev1.Pod
}

func newSuccessions() *successions { return &successions{lines: map[types.UID]*line{}} }

func (s *successions) lineOf(pod *corev1.Pod) *line {
	if s.lines[pod.UID] == nil {
		s.lines[pod.UID] = &line{workload: pod.Labels[WorkloadLabel], firstPod: pod.Name}
	}
	return s.lines[pod.UID]
}

// arrive takes a new pod for the successor of the one with its name, or else of the latest to leave its controller or its workload.
func (s *successions) arrive(pod *corev1.Pod) {
	for _, related := range []func(a, b *corev1.Pod) bool{sameName, sameController, sameWorkload} {
		for i, earlier := range slices.Backward(s.unreplaced) {
			if related(earlier, pod) {
				s.lines[pod.UID] = s.lineOf(earlier)
				s.unreplaced = slices.Delete(s.unreplaced, i, i+1)
				return
			}
		}
	}
	s.newcomers = append(s.newcomers, pod)
}

// leave counts a move if the pod was at work on a Node.
func (s *successions) leave(pod *corev1.Pod) {
	s.newcomers = slices.DeleteFunc(s.newcomers, func(other *corev1.Pod) bool { return other.UID == pod.UID })
	if controllerOf(pod).Kind == "DaemonSet" {
		return
	}
	left := s.lineOf(pod)
	if pod.Spec.NodeName != "" && !hasFinished(pod) {
		left.moves++
	}
	// When a Deployment surges, the successor comes first, from another ReplicaSet.
	i := slices.IndexFunc(s.newcomers, func(other *corev1.Pod) bool { return sameWorkload(pod, other) && !sameController(pod, other) })
	if i < 0 {
		s.unreplaced = append(s.unreplaced, pod)
		return
	}
	s.lines[s.newcomers[i].UID] = left
	s.newcomers = slices.Delete(s.newcomers, i, i+1)
}

// moves is keyed by the first pod of each line that has moved.
func (s *successions) moves(workload string) map[string]int {
	moves := map[string]int{}
	for _, l := range s.lines {
		if l.workload == workload && l.moves > 0 {
			moves[l.firstPod] = l.moves
		}
	}
	return moves
}

func sameName(a, b *corev1.Pod) bool { return a.Name == b.Name }

func sameWorkload(a, b *corev1.Pod) bool { return a.Labels[WorkloadLabel] == b.Labels[WorkloadLabel] }

func sameController(a, b *corev1.Pod) bool {
	return sameWorkload(a, b) && controllerOf(a).UID == controllerOf(b).UID
}

// controllerOf returns the zero value if the pod has none.
func controllerOf(pod *corev1.Pod) metav1.OwnerReference {
	owner := metav1.GetControllerOf(pod)
	if owner == nil {
		return metav1.OwnerReference{}
	}
	return *owner
}

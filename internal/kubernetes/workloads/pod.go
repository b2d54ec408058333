package workloads

import (
	"cmp"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/resource"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// The kinds of workload that the rules tell apart.
const (
	Deployment  = "Deployment"
	ReplicaSet  = "ReplicaSet"
	StatefulSet = "StatefulSet"
	DaemonSet   = "DaemonSet"
)

const (
	safeToEvict  = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	doNotDisrupt = "karpenter.sh/do-not-disrupt"
	// criticalPriority is that of the priority class system-cluster-critical.
	criticalPriority = 2_000_000_000
)

// Workload is the controller of some pods. The ReplicaSets of a Deployment count as that Deployment.
type Workload struct {
	// Kind ends with the API group, unless that is apps or batch.
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func (w Workload) String() string { return w.Kind + " " + w.Namespace + "/" + w.Name }

// HasReplicas reports a kind whose spec says how many pods it wants.
func (w Workload) HasReplicas() bool {
	return w.Kind == Deployment || w.Kind == ReplicaSet || w.Kind == StatefulSet
}

// Pod is what the rules need of a pod, which is a small part of it.
type Pod struct {
	Namespace, Name, UID string
	// Node is empty until the pod is scheduled.
	Node   string
	Labels map[string]string
	// Workload is empty for a bare pod.
	Workload Workload

	Requests    Resources
	Affinity    nodeaffinity.RequiredNodeAffinity
	Tolerations []corev1.Toleration
	Claims      []Claim
	// HasOtherRules is set if the scheduler also applies rules that we do not judge, such as pod affinity.
	HasOtherRules bool

	// Ready is false once the pod is terminating.
	Ready bool
	// DeleteBy is zero unless the pod is terminating.
	DeleteBy time.Time
	// Trouble is what Kubernetes says of a pod that is not ready.
	Trouble string

	Mirror, Critical, Finished bool
	// RunsToCompletion is set for the pods of Jobs and the like.
	RunsToCompletion bool
	// Protection is the annotation that asks for the pod not to be evicted, if it has one.
	Protection string
}

func (p *Pod) String() string { return p.Namespace + "/" + p.Name }

// Terminating reports a pod that has been evicted or deleted.
func (p *Pod) Terminating() bool { return !p.DeleteBy.IsZero() }

// Bare reports a pod that nothing creates again.
func (p *Pod) Bare() bool { return p.Workload.Kind == "" }

// BelongsToNode reports a DaemonSet's pod or a static one, which stays until its Node goes.
// The DaemonSets of other API groups count too, as they do for cluster-autoscaler.
func (p *Pod) BelongsToNode() bool {
	return p.Mirror || p.Workload.Kind == DaemonSet || strings.HasPrefix(p.Workload.Kind, DaemonSet+".")
}

// Serves reports a ready pod whose replacement a rollout waits for.
func (p *Pod) Serves() bool {
	return p.Ready && !p.Bare() && !p.BelongsToNode() && !p.RunsToCompletion
}

// PodOf keeps what the rules need of a pod.
func PodOf(pod *corev1.Pod) *Pod {
	lean := &Pod{
		Namespace: pod.Namespace, Name: pod.Name, UID: string(pod.UID), Node: pod.Spec.NodeName,
		Labels: pod.Labels, Workload: workloadOf(pod),
		// A pod that is being resized holds the larger of its old and new requests.
		Requests: ResourcesOf(resource.PodRequests(pod, resource.PodResourcesOptions{UseStatusResources: true})),
		Affinity: nodeaffinity.GetRequiredNodeAffinity(pod), Tolerations: pod.Spec.Tolerations,
		Claims: claimsOf(pod), HasOtherRules: hasOtherRules(&pod.Spec),
		Mirror:           metav1.HasAnnotation(pod.ObjectMeta, corev1.MirrorPodAnnotationKey),
		Critical:         scheduling.PodPriority(pod) >= criticalPriority,
		Finished:         pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed,
		RunsToCompletion: cmp.Or(pod.Spec.RestartPolicy, corev1.RestartPolicyAlways) != corev1.RestartPolicyAlways,
		Protection:       protectionOf(pod),
	}
	lean.Requests.Pods = 1
	if pod.DeletionTimestamp != nil {
		lean.DeleteBy = pod.DeletionTimestamp.Time
	}
	lean.Ready = conditionOf(pod, corev1.PodReady).Status == corev1.ConditionTrue && !lean.Terminating()
	if !lean.Ready {
		lean.Trouble = troubleOf(pod)
	}
	return lean
}

// workloadOf tells a Deployment from its ReplicaSet's name, which ends with a hash that the pods bear as a label.
func workloadOf(pod *corev1.Pod) Workload {
	owner := metav1.GetControllerOf(pod)
	if owner == nil {
		return Workload{}
	}
	workload := Workload{Kind: owner.Kind, Namespace: pod.Namespace, Name: owner.Name}
	if group, _, grouped := strings.Cut(owner.APIVersion, "/"); grouped && group != appsv1.GroupName && group != "batch" {
		workload.Kind += "." + group
	}
	hash := pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
	if name, cut := strings.CutSuffix(owner.Name, "-"+hash); cut && workload.Kind == ReplicaSet {
		workload.Kind, workload.Name = Deployment, name
	}
	return workload
}

// claimsOf leaves out ephemeral volumes, which a replacement gets afresh.
func claimsOf(pod *corev1.Pod) []Claim {
	var claims []Claim
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil {
			claims = append(claims, Claim{Namespace: pod.Namespace, Name: volume.PersistentVolumeClaim.ClaimName})
		}
	}
	return claims
}

func hasOtherRules(spec *corev1.PodSpec) bool {
	affinity := cmp.Or(spec.Affinity, &corev1.Affinity{})
	near := cmp.Or(affinity.PodAffinity, &corev1.PodAffinity{}).RequiredDuringSchedulingIgnoredDuringExecution
	apart := cmp.Or(affinity.PodAntiAffinity, &corev1.PodAntiAffinity{}).RequiredDuringSchedulingIgnoredDuringExecution
	spreads := slices.ContainsFunc(spec.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool {
		return c.WhenUnsatisfiable == corev1.DoNotSchedule
	})
	usesHostPort := slices.ContainsFunc(slices.Concat(spec.InitContainers, spec.Containers), func(c corev1.Container) bool {
		return slices.ContainsFunc(c.Ports, func(port corev1.ContainerPort) bool { return port.HostPort != 0 })
	})
	ownScheduler := cmp.Or(spec.SchedulerName, corev1.DefaultSchedulerName) != corev1.DefaultSchedulerName
	return len(near)+len(apart)+len(spec.SchedulingGates)+len(spec.ResourceClaims) > 0 || spreads || usesHostPort || ownScheduler
}

func protectionOf(pod *corev1.Pod) string {
	switch {
	case pod.Annotations[safeToEvict] == "false":
		return safeToEvict + `: "false"`
	case pod.Annotations[doNotDisrupt] == "true":
		return doNotDisrupt + `: "true"`
	}
	return ""
}

func conditionOf(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.PodCondition{}
}

// troubleOf returns the most telling of the scheduler's word, a container's, and the pod's phase.
func troubleOf(pod *corev1.Pod) string {
	say := func(reason, message string) string { return strings.Trim(reason+": "+message, ": ") }
	if scheduled := conditionOf(pod, corev1.PodScheduled); scheduled.Status == corev1.ConditionFalse {
		return say(scheduled.Reason, scheduled.Message)
	}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if waiting := container.State.Waiting; waiting != nil {
			return say(waiting.Reason, waiting.Message)
		}
	}
	ready := conditionOf(pod, corev1.PodReady)
	return cmp.Or(say(ready.Reason, ready.Message), string(pod.Status.Phase))
}

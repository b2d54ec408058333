package workloads

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/resource"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// The kinds of workload that the rules tell apart.
const (
	Deployment  = "Deployment"
	ReplicaSet  = "ReplicaSet"
	StatefulSet = "StatefulSet"
	DaemonSet   = "DaemonSet"
	Job         = "Job"
)

// criticalPriority is that of the priority class system-cluster-critical.
const criticalPriority = 2_000_000_000

// Workload is the controller of some pods. The ReplicaSets of a Deployment count as that Deployment.
type Workload struct {
	// Kind ends with the API group, unless that is apps or batch.
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Finite sets apart those of an operator's pods that run to completion, since they can end with no replacement.
	Finite bool `json:"-"`
}

// WorkloadNamed returns the workload that a reference means.
func WorkloadNamed(apiVersion, kind, namespace, name string) Workload {
	if group, _, grouped := strings.Cut(apiVersion, "/"); grouped && group != appsv1.GroupName && group != "batch" {
		kind += "." + group
	}
	return Workload{Kind: kind, Namespace: namespace, Name: name}
}

// RunsToCompletion reports a Job, or the pods that an operator runs like a Job's.
func (w Workload) RunsToCompletion() bool { return w.Kind == Job || w.Finite }

func (w Workload) String() string { return w.Kind + " " + w.Namespace + "/" + w.Name }

// HasReplicas reports a kind whose spec says how many pods it wants.
func (w Workload) HasReplicas() bool {
	return w.Kind == Deployment || w.Kind == ReplicaSet || w.Kind == StatefulSet
}

// IsStatefulSet also reports the StatefulSets of other API groups.
func (w Workload) IsStatefulSet() bool {
	return w.Kind == StatefulSet || strings.HasPrefix(w.Kind, StatefulSet+".")
}

// Pod is what the rules need of a pod, which is a small part of it.
type Pod struct {
	Namespace, Name, UID string
	ResourceVersion      string
	CreatedAt            time.Time
	// Node is empty until the pod is scheduled.
	Node   string
	Labels map[string]string
	// Workload is empty for a bare pod.
	Workload Workload

	Requests    Resources
	Affinity    nodeaffinity.RequiredNodeAffinity
	Tolerations []corev1.Toleration
	Claims      []Claim
	Placement   Placement
	Priority    int32
	// HasOtherRules is set if the pod has rules that we do not judge: its own scheduler, scheduling gates or resource claims.
	HasOtherRules bool
	// SelectsType is set if its Affinity looks at the type of a Node.
	SelectsType bool

	// EphemeralClaims are those of its generic ephemeral volumes, which are deleted with it.
	EphemeralClaims []Claim
	// HostPaths are the files and folders of its Node that it can write to.
	HostPaths []string
	// ToleratesCordon is set if the scheduler can put it on a cordoned Node.
	ToleratesCordon bool
	// PinnedByName is set if whoever made the pod chose its Node, and no scheduler did.
	PinnedByName bool

	// Ready is false once the pod is terminating.
	Ready bool
	// ReadySince is zero unless the pod is ready. Kubernetes keeps it to the second.
	ReadySince time.Time
	// Running is set while one of its containers runs, init containers aside.
	Running bool
	// Restarts adds up those of all its containers.
	Restarts int
	// Crashing is set while a container is down after an error, and Failed once the pod has ended in one.
	// Neither is set for a pod that was evicted, preempted or deleted.
	Crashing, Failed bool
	Finalizers       []string
	// DeleteBy is zero unless the pod is terminating.
	DeleteBy time.Time
	// Trouble is what Kubernetes says of a pod that is not ready.
	Trouble string

	Mirror, Critical, Finished bool
	// RunsToCompletion is set for the pods of Jobs and the like.
	RunsToCompletion bool
	// ProtectedBy is the annotation that asks for the pod not to be evicted, and ProtectedUntil is
	// zero unless that request ends at a known time. Read them through Protection.
	ProtectedBy    string
	ProtectedUntil time.Time
	// Released is set if the pod says that it is safe to evict.
	Released bool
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
		Placement: PlacementOf(pod), Priority: scheduling.PodPriority(pod),
		Claims: claimsOf(pod), HasOtherRules: hasOtherRules(&pod.Spec), SelectsType: selectsType(&pod.Spec),
		Mirror:           metav1.HasAnnotation(pod.ObjectMeta, corev1.MirrorPodAnnotationKey),
		Critical:         scheduling.PodPriority(pod) >= criticalPriority,
		Finished:         (pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed) && !awaitsCleanup(pod),
		RunsToCompletion: cmp.Or(pod.Spec.RestartPolicy, corev1.RestartPolicyAlways) != corev1.RestartPolicyAlways,
		Released:         pod.Annotations[safeToEvict] == "true",
		ResourceVersion:  pod.ResourceVersion, CreatedAt: pod.CreationTimestamp.Time, Finalizers: pod.Finalizers,
		EphemeralClaims: ephemeralClaimsOf(pod), HostPaths: hostPathsOf(&pod.Spec),
		ToleratesCordon: toleratesCordon(pod), PinnedByName: isPinnedByName(pod),
	}
	lean.Workload.Finite = lean.RunsToCompletion && !lean.Bare() && lean.Workload.Kind != Job && !lean.Workload.HasReplicas()
	lean.ProtectedBy, lean.ProtectedUntil = protectionOf(pod)
	lean.Requests.Pods = 1
	if pod.DeletionTimestamp != nil {
		lean.DeleteBy = pod.DeletionTimestamp.Time
	}
	lean.readHealth(pod)
	return lean
}

// awaitsCleanup reports a deleted pod whose finalizer may still need its Node. A Job's only counts the pod.
func awaitsCleanup(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp != nil && slices.ContainsFunc(pod.Finalizers, func(name string) bool { return name != batchv1.JobTrackingFinalizer })
}

// ShareWith saves memory: where the pod is equal to another, it takes that one's copy. No one else may hold the pod yet.
func (p *Pod) ShareWith(other *Pod) {
	share(&p.Namespace, other.Namespace)
	share(&p.Workload, other.Workload)
	share(&p.Labels, other.Labels)
	share(&p.Tolerations, other.Tolerations)
	share(&p.Affinity, other.Affinity)
	share(&p.HostPaths, other.HostPaths)
}

func share[T any](own *T, other T) {
	if reflect.DeepEqual(*own, other) {
		*own = other
	}
}

// workloadOf tells a Deployment from its ReplicaSet's name, which ends with a hash that the pods bear as a label.
func workloadOf(pod *corev1.Pod) Workload {
	owner := metav1.GetControllerOf(pod)
	if owner == nil {
		return Workload{}
	}
	workload := WorkloadNamed(owner.APIVersion, owner.Kind, pod.Namespace, owner.Name)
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
	ownScheduler := cmp.Or(spec.SchedulerName, corev1.DefaultSchedulerName) != corev1.DefaultSchedulerName
	return len(spec.SchedulingGates)+len(spec.ResourceClaims) > 0 || ownScheduler
}

func selectsType(spec *corev1.PodSpec) bool {
	isType := func(key string) bool { return key == corev1.LabelInstanceTypeStable || key == corev1.LabelInstanceType }
	required := pick.Value(pick.Value(spec.Affinity).NodeAffinity).RequiredDuringSchedulingIgnoredDuringExecution
	for _, term := range pick.Value(required).NodeSelectorTerms {
		if slices.ContainsFunc(term.MatchExpressions, func(requirement corev1.NodeSelectorRequirement) bool { return isType(requirement.Key) }) {
			return true
		}
	}
	return spec.NodeSelector[corev1.LabelInstanceTypeStable] != "" || spec.NodeSelector[corev1.LabelInstanceType] != ""
}

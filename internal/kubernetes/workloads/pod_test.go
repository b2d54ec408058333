package workloads_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling/packing"
)

// running is a ready pod of the Deployment web, as the API server gives it.
func running() *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "default", Name: "web-5d8f-x", Labels: map[string]string{"pod-template-hash": "5d8f"},
			OwnerReferences: controlledBy("apps/v1", "ReplicaSet", "web-5d8f"),
		},
		Spec: corev1.PodSpec{NodeName: "old"},
		Status: corev1.PodStatus{
			Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
		},
	}
}

func controlledBy(apiVersion, kind, name string) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: name, Controller: new(true)}}
}

func cpu(amount string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(amount)}
}

func TestAPodBelongsToItsController(t *testing.T) {
	for _, c := range []struct {
		owners                     []metav1.OwnerReference
		want                       string
		hasReplicas, belongsToNode bool
	}{
		{controlledBy("apps/v1", "ReplicaSet", "web-5d8f"), "Deployment default/web", true, false},
		{controlledBy("apps/v1", "ReplicaSet", "web-other"), "ReplicaSet default/web-other", true, false},
		{controlledBy("apps/v1", "StatefulSet", "db-5d8f"), "StatefulSet default/db-5d8f", true, false},
		{controlledBy("apps/v1", "DaemonSet", "agent"), "DaemonSet default/agent", false, true},
		{controlledBy("batch/v1", "Job", "report"), "Job default/report", false, false},
		{controlledBy("v1", "ReplicationController", "web"), "ReplicationController default/web", false, false},
		{controlledBy("apps.kruise.io/v1", "StatefulSet", "db"), "StatefulSet.apps.kruise.io default/db", false, false},
		{controlledBy("apps.kruise.io/v1", "DaemonSet", "agent"), "DaemonSet.apps.kruise.io default/agent", false, true},
	} {
		t.Run(c.want, func(t *testing.T) {
			full := running()
			full.OwnerReferences = c.owners
			got := workloads.PodOf(full)
			equal(t, "workload", got.Workload.String(), c.want)
			equal(t, "has replicas", got.Workload.HasReplicas(), c.hasReplicas)
			equal(t, "belongs to its Node", got.BelongsToNode(), c.belongsToNode)
		})
	}
}

func TestWhatKindOfPodItIs(t *testing.T) {
	type traits struct{ serves, bare, terminating, belongsToNode, finished, critical, protected bool }
	annotated := func(key, value string) func(*corev1.Pod) {
		return func(p *corev1.Pod) { p.Annotations = map[string]string{key: value} }
	}
	ended := func(phase corev1.PodPhase) func(*corev1.Pod) {
		return func(p *corev1.Pod) { p.Status = corev1.PodStatus{Phase: phase} }
	}
	const safeToEvict, doNotDisrupt = "cluster-autoscaler.kubernetes.io/safe-to-evict", "karpenter.sh/do-not-disrupt"
	for name, c := range map[string]struct {
		edit func(*corev1.Pod)
		want traits
	}{
		"ready":                          {func(*corev1.Pod) {}, traits{serves: true}},
		"unready":                        {func(p *corev1.Pod) { p.Status.Conditions[0].Status = corev1.ConditionFalse }, traits{}},
		"deleted but still ready":        {func(p *corev1.Pod) { p.DeletionTimestamp = new(metav1.NewTime(time.Unix(1, 0))) }, traits{terminating: true}},
		"an owner that is no controller": {func(p *corev1.Pod) { p.OwnerReferences[0].Controller = nil }, traits{bare: true}},
		"runs to completion":             {func(p *corev1.Pod) { p.Spec.RestartPolicy = corev1.RestartPolicyOnFailure }, traits{}},
		"static":                         {annotated(corev1.MirrorPodAnnotationKey, ""), traits{belongsToNode: true}},
		"succeeded":                      {ended(corev1.PodSucceeded), traits{finished: true}},
		"failed":                         {ended(corev1.PodFailed), traits{finished: true}},
		"critical":                       {func(p *corev1.Pod) { p.Spec.Priority = new(int32(2_000_000_000)) }, traits{serves: true, critical: true}},
		"the highest priority of a user": {func(p *corev1.Pod) { p.Spec.Priority = new(int32(1_000_000_000)) }, traits{serves: true}},
		"not safe to evict":              {annotated(safeToEvict, "false"), traits{serves: true, protected: true}},
		"safe to evict":                  {annotated(safeToEvict, "true"), traits{serves: true}},
		"do not disrupt":                 {annotated(doNotDisrupt, "true"), traits{serves: true, protected: true}},
		"may be disrupted":               {annotated(doNotDisrupt, "false"), traits{serves: true}},
	} {
		full := running()
		c.edit(full)
		p := workloads.PodOf(full)
		equal(t, name, traits{p.Serves(), p.Bare(), p.Terminating(), p.BelongsToNode(), p.Finished, p.Critical, p.ProtectedBy != ""}, c.want)
	}
}

func TestRequestsAreCountedAsTheSchedulerCountsThem(t *testing.T) {
	type containers = []corev1.Container
	container := func(amount string) corev1.Container {
		return corev1.Container{Name: "app", Resources: corev1.ResourceRequirements{Requests: cpu(amount)}}
	}
	one, sidecar := containers{container("1")}, container("500m")
	sidecar.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
	resizing := corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: "app", Resources: new(container("2").Resources)}}}
	for name, c := range map[string]struct {
		pod  corev1.Pod
		want int64
	}{
		"no request":               {corev1.Pod{}, 0},
		"containers add up":        {corev1.Pod{Spec: corev1.PodSpec{Containers: containers{container("1"), container("250m")}}}, 1250},
		"a larger init container":  {corev1.Pod{Spec: corev1.PodSpec{Containers: one, InitContainers: containers{container("3")}}}, 3000},
		"a sidecar":                {corev1.Pod{Spec: corev1.PodSpec{Containers: one, InitContainers: containers{sidecar}}}, 1500},
		"overhead":                 {corev1.Pod{Spec: corev1.PodSpec{Containers: one, Overhead: cpu("100m")}}, 1100},
		"a request of the pod":     {corev1.Pod{Spec: corev1.PodSpec{Containers: one, Resources: new(container("2").Resources)}}, 2000},
		"a pod that is to be less": {corev1.Pod{Spec: corev1.PodSpec{Containers: one}, Status: resizing}, 2000},
	} {
		equal(t, name, workloads.PodOf(&c.pod).Requests.Resources, packing.Resources{MilliCPU: c.want, Pods: 1})
	}
}

func TestEveryResourceIsKept(t *testing.T) {
	list := corev1.ResourceList{}
	for name, amount := range map[corev1.ResourceName]string{
		"cpu": "1.5", "memory": "2Gi", "ephemeral-storage": "3G", "pods": "4", "nvidia.com/gpu": "5", "hugepages-1Gi": "6Gi", dongle: "7",
	} {
		list[name] = resource.MustParse(amount)
	}
	equal(t, "resources", workloads.ResourcesOf(list), workloads.Resources{
		Resources: packing.Resources{MilliCPU: 1500, Memory: 2 * gib, Storage: 3e9, Pods: 4, GPU: 5},
		Other:     map[corev1.ResourceName]int64{"hugepages-1Gi": 6 * gib, dongle: 7},
	})
}

func TestRulesThatWeDoNotJudgeAreNoticed(t *testing.T) {
	port := []corev1.Container{{Ports: []corev1.ContainerPort{{ContainerPort: 80, HostPort: 80}}}}
	for name, c := range map[string]struct {
		spec corev1.PodSpec
		want bool
	}{
		"a rule that we judge":  {corev1.PodSpec{Containers: port}, false},
		"a scheduling gate":     {corev1.PodSpec{SchedulingGates: []corev1.PodSchedulingGate{{Name: "quota"}}}, true},
		"a resource claim":      {corev1.PodSpec{ResourceClaims: []corev1.PodResourceClaim{{Name: "gpu"}}}, true},
		"another scheduler":     {corev1.PodSpec{SchedulerName: "volcano"}, true},
		"the default scheduler": {corev1.PodSpec{SchedulerName: corev1.DefaultSchedulerName}, false},
	} {
		equal(t, name, workloads.PodOf(&corev1.Pod{Spec: c.spec}).HasOtherRules, c.want)
	}
}

func TestTheTroubleIsTheMostTellingReason(t *testing.T) {
	failing := func(kind corev1.PodConditionType, reason, message string) []corev1.PodCondition {
		return []corev1.PodCondition{{Type: kind, Status: corev1.ConditionFalse, Reason: reason, Message: message}}
	}
	waiting := func(reason string) []corev1.ContainerStatus {
		return []corev1.ContainerStatus{{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}}}}
	}
	notReady := failing(corev1.PodReady, "ContainersNotReady", "app is unready")
	for want, status := range map[string]corev1.PodStatus{
		"":                                   running().Status,
		"Pending":                            {Phase: corev1.PodPending},
		"Unschedulable: Insufficient cpu":    {Conditions: failing(corev1.PodScheduled, "Unschedulable", "Insufficient cpu")},
		"ContainersNotReady: app is unready": {Conditions: notReady},
		"CrashLoopBackOff":                   {Conditions: notReady, ContainerStatuses: waiting("CrashLoopBackOff")},
		"ErrImagePull":                       {InitContainerStatuses: waiting("ErrImagePull"), ContainerStatuses: waiting("PodInitializing")},
	} {
		equal(t, "trouble", workloads.PodOf(&corev1.Pod{Status: status}).Trouble, want)
	}
}

func TestOnlyLastingVolumesAreClaims(t *testing.T) {
	full := running()
	full.Spec.Volumes = []corev1.Volume{
		{VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
		{VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{}}},
		{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}},
	}
	equal(t, "claims", workloads.PodOf(full).Claims, []workloads.Claim{claim("data")})
}

func TestWhatIsKeptOfAVolume(t *testing.T) {
	inZone := anyOf(corev1.LabelTopologyZone + "=a")
	full := &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: "pv", Labels: map[string]string{corev1.LabelFailureDomainBetaZone: "a__b"}},
		Spec: corev1.PersistentVolumeSpec{
			ClaimRef: &corev1.ObjectReference{Namespace: "default", Name: "data"}, NodeAffinity: &corev1.VolumeNodeAffinity{Required: inZone},
		},
		Status: corev1.PersistentVolumeStatus{Phase: corev1.VolumeBound},
	}
	for mode, shared := range map[corev1.PersistentVolumeAccessMode]bool{
		corev1.ReadWriteOnce: false, corev1.ReadWriteOncePod: false, corev1.ReadWriteMany: true, corev1.ReadOnlyMany: true,
	} {
		full.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{mode}
		bound, volume := workloads.VolumeOf(full)
		equal(t, "claim", bound, claim("data"))
		equal(t, string(mode), volume, workloads.Volume{Name: "pv", Claim: bound, Affinity: inZone, Zones: []string{"a", "b"}, Shared: shared})
	}
	full.Status.Phase = corev1.VolumeReleased
	bound, _ := workloads.VolumeOf(full)
	equal(t, "the claim of a released volume", bound, workloads.Claim{})
}

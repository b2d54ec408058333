package kubeapi_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubeapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

func bare(pod *corev1.Pod) { pod.OwnerReferences = nil }

func withoutConditions(pod *corev1.Pod) { pod.Status.Conditions = nil }

func (f fixture) workload(kind, name string) workloads.Workload {
	return workloads.Workload{Kind: kind, Namespace: f.Namespace, Name: name}
}

func create[T any](t *testing.T, create func(context.Context, T, metav1.CreateOptions) (T, error), object T) T {
	t.Helper()
	created, err := create(t.Context(), object, metav1.CreateOptions{})
	must(t, err)
	return created
}

func newJob(name string, backoffLimit int32, policy corev1.RestartPolicy) *batchv1.Job {
	template := kubetest.PodTemplate(name, "1m")
	template.Spec.RestartPolicy = policy
	return &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: batchv1.JobSpec{BackoffLimit: &backoffLimit, Template: template}}
}

func (f fixture) addControllers(t *testing.T) {
	t.Helper()
	apps, template := f.Client.AppsV1(), kubetest.PodTemplate("app", "1m")
	named, selector := metav1.ObjectMeta{Name: "app"}, &metav1.LabelSelector{MatchLabels: template.Labels}
	create(t, apps.Deployments(f.Namespace).Create, &appsv1.Deployment{ObjectMeta: named, Spec: appsv1.DeploymentSpec{Selector: selector, Template: template}})
	create(t, apps.StatefulSets(f.Namespace).Create, &appsv1.StatefulSet{
		ObjectMeta: named, Spec: appsv1.StatefulSetSpec{Selector: selector, Template: template},
	})
	for _, meta := range []metav1.ObjectMeta{named, {Name: "app-5d8f", Labels: map[string]string{"pod-template-hash": "5d8f"}}} {
		create(t, apps.ReplicaSets(f.Namespace).Create, &appsv1.ReplicaSet{
			ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{Selector: selector, Template: template},
		})
	}
	create(t, f.Client.BatchV1().Jobs(f.Namespace).Create, newJob("app", 0, corev1.RestartPolicyNever))
}

// addStorage attaches a volume to the Node. The volume has the name of the namespace.
func (f fixture) addStorage(t *testing.T) {
	t.Helper()
	named := metav1.ObjectMeta{Name: f.Namespace}
	volume := create(t, f.Client.CoreV1().PersistentVolumes().Create, &corev1.PersistentVolume{ObjectMeta: named, Spec: corev1.PersistentVolumeSpec{
		Capacity: corev1.ResourceList{"storage": resource.MustParse("1Gi")}, AccessModes: []corev1.PersistentVolumeAccessMode{"ReadWriteOnce"},
		PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: "block", VolumeHandle: "1"}},
		ClaimRef:               &corev1.ObjectReference{Namespace: f.Namespace, Name: "data"},
	}})
	volume.Status.Phase = corev1.VolumeBound
	_, err := f.Client.CoreV1().PersistentVolumes().UpdateStatus(t.Context(), volume, metav1.UpdateOptions{})
	must(t, err)
	create(t, f.Client.StorageV1().VolumeAttachments().Create, &storagev1.VolumeAttachment{ObjectMeta: named, Spec: storagev1.VolumeAttachmentSpec{
		Attacher: "block", NodeName: f.node, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: &volume.Name},
	}})
	create(t, f.Client.StorageV1().CSINodes().Create, &storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: f.node}, Spec: storagev1.CSINodeSpec{
		Drivers: []storagev1.CSINodeDriver{
			{Name: "block", NodeID: "1", Allocatable: &storagev1.VolumeNodeResources{Count: new(int32(15))}}, {Name: "nfs", NodeID: "1"},
		},
	}})
}

// describe puts the test's own part of a snapshot in words.
func (f fixture) describe(s *kubeapi.Snapshot) []string {
	var lines []string
	add := func(namespace string, words ...any) {
		if namespace == f.Namespace {
			lines = append(lines, fmt.Sprintf("%v", words))
		}
	}
	add(f.Namespace, "pods", f.podsIn(s))
	for _, pod := range s.Failed {
		add(pod.Namespace, "failed", pod.Name, pod.Finalizers)
	}
	for workload, controller := range s.Controllers {
		add(workload.Namespace, workload.Kind, workload.Name, fmt.Sprintf("%+v", controller))
	}
	for _, daemon := range s.Daemons {
		add(daemon.Namespace, "daemon", daemon.Name)
	}
	for _, budget := range s.Budgets {
		add(budget.Namespace, "budget", budget.Name, budget.Allowed)
	}
	for _, service := range s.LocalServices {
		add(service.Namespace, "service", service.Name, service.Selector)
	}
	for claim, volume := range s.Volumes {
		add(claim.Namespace, "volume", claim.Name, volume.Driver, slices.Equal(s.Attachments[f.node], []string{volume.Name}))
	}
	add(s.Namespaces[f.Namespace][corev1.LabelMetadataName], "limits", s.Node(f.node).VolumeLimits)
	slices.Sort(lines)
	return lines
}

func TestAReadAndAMirrorHoldEveryCollection(t *testing.T) {
	f := setUp(t)
	mirror := watch(t, f.client)
	f.addControllers(t)
	f.addStorage(t)
	f.AddDaemonSetPod(f.node, "agent")
	f.SetBudget("quorum", 2)
	for name, policy := range map[string]corev1.ServiceExternalTrafficPolicy{"ingress": "Local", "other": "Cluster"} {
		create(t, f.Client.CoreV1().Services(f.Namespace).Create, &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.ServiceSpec{
			Type: "NodePort", ExternalTrafficPolicy: policy, Selector: map[string]string{"app": name}, Ports: []corev1.ServicePort{{Port: 80}},
		}})
	}
	failed := func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodFailed }
	f.AddPod(f.node, "of-no-job", failed)
	f.AddPod(f.node, "of-a-job", failed, func(pod *corev1.Pod) {
		pod.OwnerReferences[0].APIVersion, pod.OwnerReferences[0].Kind, pod.Finalizers = "batch/v1", "Job", []string{"example.com/hold"}
	})

	want := []string{
		"[Deployment app {Replicas:1 Surges:true Retries:0 LastTry:false}]",
		"[Job app {Replicas:1 Surges:false Retries:0 LastTry:true}]",
		"[ReplicaSet app {Replicas:1 Surges:false Retries:0 LastTry:false}]",
		"[StatefulSet app {Replicas:1 Surges:false Retries:0 LastTry:false}]",
		"[budget quorum 2]", "[daemon agent]", "[failed of-a-job [example.com/hold]]", "[limits map[block:15]]", "[pods [agent]]",
		"[service ingress app=ingress]", "[volume data block true]",
	}
	snapshot, err := f.client.Read(t.Context())
	must(t, err)
	equal(t, want, f.describe(snapshot))
	equal(t, len(snapshot.Cluster.Nodes), len(snapshot.Nodes))
	if !t.Failed() {
		until(t, mirror, func(s *kubeapi.Snapshot, err error) bool { return err == nil && slices.Equal(want, f.describe(s)) })
	}
}

// onlyPodOf waits for a workload to have a pod that is on a Node and is not terminating.
func onlyPodOf(t *testing.T, mirror *kubeapi.Mirror, workload workloads.Workload) (pod *workloads.Pod) {
	t.Helper()
	until(t, mirror, func(s *kubeapi.Snapshot, _ error) bool {
		pod = pick.First(pick.Value(s).Pods, func(p *workloads.Pod) bool { return p.Workload == workload && p.Node != "" && !p.Terminating() })
		return pod != nil
	})
	return pod
}

// withRoom leases a whole control plane, with a Node that the scheduler can use.
func withRoom(t *testing.T) (*kubetest.FullCluster, fixture) {
	t.Helper()
	t.Parallel()
	cluster := planes.Lease(t)
	f := fixture{Cluster: cluster.Cluster, client: connect(t, kubeapi.Config{ConfigRaw: cluster.Kubeconfig}), node: "node"}
	f.AddNode(f.node, "", true)
	cluster.Eventually(func(ctx context.Context) error {
		node := f.Node(f.node)
		node.Status.Allocatable[corev1.ResourceCPU] = resource.MustParse("1")
		node.Status.Allocatable[corev1.ResourceMemory] = resource.MustParse("1Gi")
		_, err := f.Client.CoreV1().Nodes().UpdateStatus(ctx, node, metav1.UpdateOptions{})
		return err
	})
	return cluster, f
}

func TestOnlyAPodThatNoSchedulerPlacedIsPinned(t *testing.T) {
	cluster, f := withRoom(t)
	mirror := watch(t, f.client)
	cluster.AddDeployment("scheduled", 1, "1m")
	cluster.AddDeployment("pinned", 1, "1m", func(spec *appsv1.DeploymentSpec) { spec.Template.Spec.NodeName = f.node })

	equal(t, false, onlyPodOf(t, mirror, f.workload("Deployment", "scheduled")).PinnedByName)
	equal(t, true, onlyPodOf(t, mirror, f.workload("Deployment", "pinned")).PinnedByName)
}

func TestAJobFailsOnTheEvictionOfItsLastTry(t *testing.T) {
	cluster, f := withRoom(t)
	mirror := watch(t, f.client)
	jobs := f.Client.BatchV1().Jobs(f.Namespace)
	for name, policy := range map[string]corev1.RestartPolicy{"never": "Never", "on-failure": "OnFailure"} {
		create(t, jobs.Create, newJob(name, 0, policy))
		create(t, jobs.Create, newJob(name+"-retried", 1, policy))
		for job, lastTry := range map[string]bool{name: true, name + "-retried": false} {
			workload := f.workload("Job", job)
			pod := onlyPodOf(t, mirror, workload)
			until(t, mirror, func(s *kubeapi.Snapshot, err error) bool {
				return err == nil && s.Controllers[workload].Replicas == 1 && s.Controllers[workload].LastTry == lastTry
			})
			equal(t, kubeapi.Evicted, f.evict(t, pod.Name).Outcome)

			cluster.Eventually(func(ctx context.Context) error {
				seen, err := jobs.Get(ctx, job, metav1.GetOptions{})
				if err != nil || seen.Status.Failed == 0 {
					return errors.Join(err, errors.New("the eviction has not been counted"))
				}
				equal(t, lastTry, slices.ContainsFunc(seen.Status.Conditions, func(c batchv1.JobCondition) bool { return c.Type == batchv1.JobFailureTarget }))
				return nil
			})
			until(t, mirror, func(s *kubeapi.Snapshot, err error) bool { return err == nil && s.Controllers[workload].LastTry })
		}
	}
}

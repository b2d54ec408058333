package kubeapi

import (
	"context"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// Snapshot is all that the rules need of a cluster, with each list in the order of namespace and name.
// Snapshots share memory, so copy a pod, a slice or a map before you change it.
type Snapshot struct {
	workloads.Cluster
	// Nodes are those of Cluster.Nodes, in the same order, with what a rollout needs besides.
	Nodes []Node
	Holds Holds
}

// Holds are the objects that bear the HoldAnnotation.
type Holds struct {
	// Cluster is the reason on kube-system, or empty if it has none.
	Cluster string
	Nodes   []Node
}

func (s *store) holds() Holds {
	system, _ := s.namespaces.get(objectKey{name: metav1.NamespaceSystem})
	holds := Holds{Cluster: system.hold}
	for _, node := range s.nodes.all {
		if node.Hold != "" {
			holds.Nodes = append(holds.Nodes, node)
		}
	}
	return holds
}

// Read lists the cluster once. If the credential lacks any verb for that, the error is a *ForbiddenError.
func (c *Client) Read(ctx context.Context) (*Snapshot, error) {
	s := newStore()
	if err := s.load(ctx, c); err != nil {
		return nil, err
	}
	return s.snapshot(), nil
}

// store has a table for each collection that a Snapshot is made from.
type store struct {
	nodes        *table[Node]
	pods         *table[*workloads.Pod]
	namespaces   *table[namespace]
	volumes      *table[workloads.Volume]
	services     *table[workloads.Service]
	daemons      *table[workloads.Daemon]
	budgets      *table[workloads.Budget]
	volumeLimits *table[map[string]int]
	attachments  *table[attachment]
	controllers  []*table[controller]
}

type controller struct {
	workload workloads.Workload
	workloads.Controller
}

type namespace struct {
	labels map[string]string
	hold   string
}

type attachment struct{ node, volume string }

func newStore() *store {
	unsucceededPods := collection{api: coreAPI, resource: "pods", fields: "status.phase!=" + string(corev1.PodSucceeded)}
	// A Deployment gives this label to its ReplicaSets, and keeps ten old ones by default.
	ownReplicaSets := collection{api: appsAPI, resource: "replicasets", labels: "!" + appsv1.DefaultDeploymentUniqueLabelKey}
	s := &store{
		nodes:        newTable[corev1.NodeList](collection{api: coreAPI, resource: "nodes"}, keepAll(summarize)),
		pods:         newTable[corev1.PodList](unsucceededPods, keepPod),
		namespaces:   newTable[corev1.NamespaceList](collection{api: coreAPI, resource: "namespaces"}, keepNamespace),
		volumes:      newTable[corev1.PersistentVolumeList](collection{api: coreAPI, resource: "persistentvolumes"}, keepVolume),
		services:     newTable[corev1.ServiceList](collection{api: coreAPI, resource: "services"}, workloads.LocalServiceOf),
		daemons:      newTable[appsv1.DaemonSetList](collection{api: appsAPI, resource: "daemonsets"}, keepDaemon),
		budgets:      newTable[policyv1.PodDisruptionBudgetList](collection{api: policyAPI, resource: "poddisruptionbudgets"}, keepAll(workloads.BudgetOf)),
		volumeLimits: newTable[storagev1.CSINodeList](collection{api: storageAPI, resource: "csinodes"}, keepVolumeLimits),
		attachments:  newTable[storagev1.VolumeAttachmentList](collection{api: storageAPI, resource: "volumeattachments"}, keepAttachment),
		controllers: []*table[controller]{
			newTable[appsv1.DeploymentList](collection{api: appsAPI, resource: "deployments"}, keepController(workloads.DeploymentOf)),
			newTable[appsv1.StatefulSetList](collection{api: appsAPI, resource: "statefulsets"}, keepController(workloads.StatefulSetOf)),
			newTable[appsv1.ReplicaSetList](ownReplicaSets, keepController(workloads.ReplicaSetOf)),
			newTable[batchv1.JobList](collection{api: batchAPI, resource: "jobs"}, keepController(workloads.JobOf)),
		},
	}
	s.pods.share = (*workloads.Pod).ShareWith
	return s
}

func (s *store) tables() []anyTable {
	tables := []anyTable{s.nodes, s.pods, s.namespaces, s.volumes, s.services, s.daemons, s.budgets, s.volumeLimits, s.attachments}
	for _, table := range s.controllers {
		tables = append(tables, table)
	}
	return tables
}

// load lists the collections side by side. It goes on past a missing verb, so as to report them all.
func (s *store) load(ctx context.Context, c *Client) error {
	tables := s.tables()
	errs := make([]error, len(tables))
	lists, ctx := errgroup.WithContext(ctx)
	for i, table := range tables {
		lists.Go(func() error {
			errs[i] = table.load(ctx, c)
			if IsForbidden(errs[i]) {
				return nil
			}
			return errs[i]
		})
	}
	if err := lists.Wait(); err != nil {
		return err
	}
	return forbidden("list", tables, errs)
}

func (s *store) snapshot() *Snapshot {
	snapshot := &Snapshot{Holds: s.holds(), Cluster: workloads.Cluster{
		Volumes: map[workloads.Claim]workloads.Volume{}, Attachments: map[string][]string{},
		Controllers: map[workloads.Workload]workloads.Controller{}, Namespaces: map[string]map[string]string{},
		Budgets: valuesOf(s.budgets), Daemons: valuesOf(s.daemons), LocalServices: valuesOf(s.services),
	}}
	for name, space := range s.namespaces.all {
		snapshot.Namespaces[name] = space.labels
	}
	limits := maps.Collect(s.volumeLimits.all)
	for name, node := range s.nodes.all {
		node.VolumeLimits = limits[name]
		snapshot.Nodes = append(snapshot.Nodes, node)
		snapshot.Cluster.Nodes = append(snapshot.Cluster.Nodes, node.Node)
	}
	for _, pod := range s.pods.all {
		if pod.Finished {
			snapshot.Failed = append(snapshot.Failed, pod)
		} else {
			snapshot.Pods = append(snapshot.Pods, pod)
		}
	}
	for _, volume := range s.volumes.all {
		snapshot.Volumes[volume.Claim] = volume
	}
	for _, attached := range s.attachments.all {
		snapshot.Attachments[attached.node] = append(snapshot.Attachments[attached.node], attached.volume)
	}
	for _, table := range s.controllers {
		for _, kept := range table.all {
			snapshot.Controllers[kept.workload] = kept.Controller
		}
	}
	return snapshot
}

func valuesOf[Value any](t *table[Value]) []Value {
	var values []Value
	for _, value := range t.all {
		values = append(values, value)
	}
	return values
}

func keepAll[Object, Value any](convert func(Object) Value) func(Object) (Value, bool) {
	return func(object Object) (Value, bool) { return convert(object), true }
}

func keepController[Object any](convert func(Object) (workloads.Workload, workloads.Controller)) func(Object) (controller, bool) {
	return func(object Object) (controller, bool) {
		workload, lean := convert(object)
		return controller{workload, lean}, true
	}
}

func keepNamespace(space *corev1.Namespace) (namespace, bool) {
	return namespace{labels: space.Labels, hold: holdOf(&space.ObjectMeta)}, true
}

func keepPod(pod *corev1.Pod) (*workloads.Pod, bool) {
	lean := workloads.PodOf(pod)
	return lean, !lean.Finished || (lean.Failed && lean.Workload.Kind == workloads.Job)
}

func keepVolume(volume *corev1.PersistentVolume) (workloads.Volume, bool) {
	claim, lean := workloads.VolumeOf(volume)
	return lean, claim != workloads.Claim{}
}

func keepDaemon(set *appsv1.DaemonSet) (workloads.Daemon, bool) {
	return workloads.DaemonOf(set), set.DeletionTimestamp == nil
}

func keepVolumeLimits(node *storagev1.CSINode) (map[string]int, bool) {
	limits := map[string]int{}
	for _, driver := range node.Spec.Drivers {
		if count := pick.Value(driver.Allocatable).Count; count != nil {
			limits[driver.Name] = int(*count)
		}
	}
	return limits, len(limits) > 0
}

func keepAttachment(attached *storagev1.VolumeAttachment) (attachment, bool) {
	volume := pick.Value(attached.Spec.Source.PersistentVolumeName)
	return attachment{node: attached.Spec.NodeName, volume: volume}, volume != ""
}

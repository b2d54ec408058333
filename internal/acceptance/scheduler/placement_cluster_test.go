package scheduler_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
)

const crowdedNodes = 6

// crowd is a small real cluster, and a Layout that is kept in step with it.
type crowd struct {
	*kubetest.FullCluster
	t          *testing.T
	draw       draws
	namespaces []string
	nodes      []workloads.Node
	layout     *workloads.Layout
}

// pinTo names a resource that only one Node has. A pod that requests it can run on no other Node, while all still count for its spread.
// Node affinity would leave the others out of that.
func pinTo(node string) corev1.ResourceName { return corev1.ResourceName("pin.example.com/" + node) }

func newCrowd(t *testing.T, draw draws) *crowd {
	c := &crowd{FullCluster: planes.Lease(t), t: t, draw: draw}
	namespaceLabels := c.addNamespaces()
	c.addPriorityClasses()
	limits := map[string]map[string]int{}
	for i := range crowdedNodes {
		name := fmt.Sprint(c.Namespace, "-node-", i)
		node := draw.crowdedNode()
		node.Labels[corev1.LabelHostname] = name
		node.Status.Allocatable[pinTo(name)] = resource.MustParse("1000")
		if draw.oneIn(8) {
			node.Spec.Unschedulable = true
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
		}
		addNode(t, c.FullCluster, fmt.Sprint("node-", i), node)
		if !draw.oneIn(4) {
			limits[name] = c.limitVolumes(name, 1+draw.IntN(3))
		}
	}
	for i := range claimCount {
		addClaim(t, c.FullCluster, fmt.Sprint("data-", i), func(*corev1.PersistentVolume) {})
	}
	c.WaitForNodes(crowdedNodes)
	awaitScheduler(t, c.FullCluster)

	snapshot := read(t, c.FullCluster)
	snapshot.Namespaces = namespaceLabels
	for i, node := range snapshot.Nodes {
		snapshot.Nodes[i].VolumeLimits = limits[node.Name]
		if node.Labels[corev1.LabelHostname] != "" {
			c.nodes = append(c.nodes, node)
		}
	}
	c.layout = snapshot.Layout()
	return c
}

// addNamespaces adds two to the test's own, and returns their labels.
func (c *crowd) addNamespaces() map[string]map[string]string {
	c.namespaces = []string{c.Namespace}
	labels := map[string]map[string]string{}
	for _, team := range []string{"0", "1"} {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: c.Namespace + "-" + team, Labels: map[string]string{"team": team}}}
		created, err := c.Client.CoreV1().Namespaces().Create(c.t.Context(), namespace, metav1.CreateOptions{})
		must(c.t, err)
		c.namespaces = append(c.namespaces, created.Name)
		labels[created.Name] = created.Labels
	}
	return labels
}

func (c *crowd) addPriorityClasses() {
	for priority := 1; priority <= priorityCount; priority++ {
		for _, policy := range []corev1.PreemptionPolicy{corev1.PreemptLowerPriority, corev1.PreemptNever} {
			name := priorityClass(c.Namespace, priority, policy != corev1.PreemptNever)
			class := &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Value: int32(priority), PreemptionPolicy: &policy}
			_, err := c.Client.SchedulingV1().PriorityClasses().Create(c.t.Context(), class, metav1.CreateOptions{})
			must(c.t, err)
		}
	}
}

func (c *crowd) limitVolumes(node string, limit int) map[string]int {
	driver := storagev1.CSINodeDriver{Name: csiDriver, NodeID: node, Allocatable: &storagev1.VolumeNodeResources{Count: new(int32(limit))}}
	csiNode := &storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: node}, Spec: storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{driver}}}
	_, err := c.Client.StorageV1().CSINodes().Create(c.t.Context(), csiNode, metav1.CreateOptions{})
	must(c.t, err)
	return map[string]int{csiDriver: limit}
}

// heartbeat keeps the Nodes ready on a slow machine, since they have no kubelet.
func (c *crowd) heartbeat() {
	patch := fmt.Appendf(nil, `{"status":{"conditions":[{"type":"Ready","lastHeartbeatTime":%q}]}}`, time.Now().UTC().Format(time.RFC3339))
	for _, node := range c.nodes {
		_, err := c.Client.CoreV1().Nodes().PatchStatus(c.t.Context(), node.Name, patch)
		must(c.t, err)
	}
}

// verdict is what the scheduler did with a pod.
type verdict struct {
	// refusal is its message, or empty if the pod was scheduled.
	refusal   string
	preempted []*workloads.Pod
}

// schedule creates a pod that is pinned to the Node, and waits until it is there or is refused with no hope of preemption.
// It returns the pod as the API server has completed it. A refused pod is deleted.
func (c *crowd) schedule(pod *corev1.Pod, node string) (*corev1.Pod, verdict) {
	ctx, cancel := context.WithTimeout(c.t.Context(), time.Minute)
	defer cancel()
	pods := c.Client.CoreV1().Pods(pod.Namespace)
	pod.Spec.Containers[0].Resources.Limits = corev1.ResourceList{pinTo(node): resource.MustParse("1")}
	created, err := pods.Create(ctx, pod, metav1.CreateOptions{})
	must(c.t, err)
	events, err := pods.Watch(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + pod.Name, ResourceVersion: created.ResourceVersion})
	must(c.t, err)
	defer events.Stop()
	for event := range events.ResultChan() {
		if event.Type == watch.Error {
			c.t.Fatalf("watching %s: %v", pod.Name, event.Object)
		}
		now := event.Object.(*corev1.Pod)
		if now.Spec.NodeName != "" {
			return created, verdict{preempted: c.goneFrom(node)}
		}
		conditions := now.Status.Conditions
		if len(conditions) > 0 && conditions[0].Reason == corev1.PodReasonUnschedulable && now.Status.NominatedNodeName == "" {
			must(c.t, pods.Delete(ctx, pod.Name, metav1.DeleteOptions{}))
			return created, verdict{refusal: conditions[0].Message, preempted: c.goneFrom(node)}
		}
	}
	c.t.Fatalf("the scheduler has not judged %s", pod.Name)
	return nil, verdict{}
}

// goneFrom returns the pods that the layout has on a Node, and the cluster no longer has.
func (c *crowd) goneFrom(node string) (gone []*workloads.Pod) {
	list, err := c.Client.CoreV1().Pods("").List(c.t.Context(), metav1.ListOptions{FieldSelector: "spec.nodeName=" + node})
	must(c.t, err)
	present := map[string]bool{}
	for _, pod := range list.Items {
		present[pod.Name] = pod.DeletionTimestamp == nil
	}
	for _, pod := range c.layout.PodsOn(node) {
		if !present[pod.Name] {
			gone = append(gone, pod)
		}
	}
	return gone
}

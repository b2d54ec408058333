package kubetest

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/util/retry"
)

// budgetLabel ties pods to the budget of that name.
const budgetLabel = "budget.kubetest/"

// AddNode registers a Node as its kubelet would. One that is not ready is as
// the node controller leaves a dead one, with its Ready condition Unknown.
func (c *Cluster) AddNode(name, providerID string, ready bool) {
	c.t.Helper()
	status := corev1.ConditionUnknown
	if ready {
		status = corev1.ConditionTrue
	}
	_, err := c.Client.CoreV1().Nodes().Create(c.ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       corev1.NodeSpec{ProviderID: providerID},
		Status: corev1.NodeStatus{
			Conditions: readyConditions(status, time.Now()), Capacity: corev1.ResourceList{corev1.ResourcePods: resource.MustParse("110")},
		},
	}, metav1.CreateOptions{})
	if c.ok(err) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.nodes = append(c.nodes, name)
	}
}

// SetReady sets a Node's Ready condition, and since when it has held.
func (c *Cluster) SetReady(name string, status corev1.ConditionStatus, since time.Time) {
	c.t.Helper()
	c.changeNode(name, func(node *corev1.Node) error {
		node.Status.Conditions = readyConditions(status, since)
		_, err := c.Client.CoreV1().Nodes().UpdateStatus(c.ctx, node, metav1.UpdateOptions{})
		return err
	})
}

// EditNode changes a Node's metadata or spec as an operator would.
func (c *Cluster) EditNode(name string, edit func(*corev1.Node)) {
	c.t.Helper()
	c.changeNode(name, func(node *corev1.Node) error {
		edit(node)
		_, err := c.Client.CoreV1().Nodes().Update(c.ctx, node, metav1.UpdateOptions{})
		return err
	})
}

func (c *Cluster) changeNode(name string, write func(*corev1.Node) error) {
	c.t.Helper()
	c.ok(retry.RetryOnConflict(retry.DefaultRetry, func() error {
		node, err := c.Client.CoreV1().Nodes().Get(c.ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		return write(node)
	}))
}

func readyConditions(status corev1.ConditionStatus, since time.Time) []corev1.NodeCondition {
	return []corev1.NodeCondition{{Type: corev1.NodeReady, Status: status, LastTransitionTime: metav1.NewTime(since)}}
}

// Node returns a Node, or nil if it is absent.
func (c *Cluster) Node(name string) *corev1.Node {
	c.t.Helper()
	node, err := c.Client.CoreV1().Nodes().Get(c.ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || !c.ok(err) {
		return nil
	}
	return node
}

// RemoveNode deletes a Node if it is there.
func (c *Cluster) RemoveNode(name string) {
	c.t.Helper()
	if err := c.Client.CoreV1().Nodes().Delete(c.ctx, name, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
		c.ok(err)
	}
}

// PodOption changes a pod, or its status, before it is created.
type PodOption func(*corev1.Pod)

// InBudget puts a pod under the budget that SetBudget makes with this name.
func InBudget(name string) PodOption {
	return func(pod *corev1.Pod) { pod.Labels[budgetLabel+name] = "true" }
}

// addEmptyReplicaSet makes the owner of AddPod's pods, unless the test has. No controller would replace them, so it asks for none.
func (c *Cluster) addEmptyReplicaSet() {
	labels := map[string]string{"replica-set": "app"}
	_, err := c.Client.AppsV1().ReplicaSets(c.Namespace).Create(c.ctx, &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Name: "app"},
		Spec: appsv1.ReplicaSetSpec{
			Replicas: new(int32(0)), Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: podSpec()},
		},
	}, metav1.CreateOptions{})
	if !apierrors.IsAlreadyExists(err) {
		c.ok(err)
	}
}

// AddPod runs a ready pod of a ReplicaSet on a Node, as if a scheduler had put it there. It gets no replacement.
func (c *Cluster) AddPod(node, name string, options ...PodOption) {
	c.t.Helper()
	c.replicaSet.Do(c.addEmptyReplicaSet)
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: name, Labels: map[string]string{},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "app", UID: "app", Controller: new(true)}},
		},
		Spec: podSpec(),
		Status: corev1.PodStatus{
			Phase:      corev1.PodRunning,
			Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
		},
	}
	pod.Spec.NodeName = node
	for _, option := range options {
		option(pod)
	}
	pods := c.Client.CoreV1().Pods(c.Namespace)
	if _, err := pods.Create(c.ctx, pod, metav1.CreateOptions{}); !c.ok(err) {
		return
	}
	// A scheduler's binding leaves spec.nodeName with no owner.
	created, err := pods.Patch(c.ctx, name, types.MergePatchType, []byte(`{"metadata":{"managedFields":[{}]}}`), metav1.PatchOptions{})
	if apierrors.IsNotFound(err) || !c.ok(err) {
		return
	}
	created.Status.Phase, created.Status.Conditions = pod.Status.Phase, pod.Status.Conditions
	// A drain in progress may already have evicted it.
	if _, err = pods.UpdateStatus(c.ctx, created, metav1.UpdateOptions{}); !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		c.ok(err)
	}
}

// AddDaemonSetPod runs a pod of a new DaemonSet with the same name.
func (c *Cluster) AddDaemonSetPod(node, name string) {
	c.t.Helper()
	labels := map[string]string{"daemon": name}
	set, err := c.Client.AppsV1().DaemonSets(c.Namespace).Create(c.ctx, &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: appsv1.DaemonSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: podSpec()},
		},
	}, metav1.CreateOptions{})
	if c.ok(err) {
		c.AddPod(node, name, func(pod *corev1.Pod) {
			pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind("DaemonSet"))}
		})
	}
}

// AddMirrorPod runs a static pod, such as those of a control plane.
func (c *Cluster) AddMirrorPod(node, name string) {
	c.t.Helper()
	c.AddPod(node, name, func(pod *corev1.Pod) {
		pod.OwnerReferences = nil
		pod.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: name}
	})
}

func podSpec() corev1.PodSpec {
	return corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}}}
}

// HoldEvictedPods leaves evicted pods terminating until FinishPod. Otherwise they end at once.
func (c *Cluster) HoldEvictedPods() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.holdPods = true
}

// FinishPod removes a pod as its kubelet does once the containers have stopped.
func (c *Cluster) FinishPod(name string) {
	c.t.Helper()
	if err := c.Client.CoreV1().Pods(c.Namespace).Delete(c.ctx, name, *metav1.NewDeleteOptions(0)); !apierrors.IsNotFound(err) {
		c.ok(err)
	}
}

// Pods returns the names of the test's pods on a Node, in order, terminating ones included.
func (c *Cluster) Pods(node string) []string {
	c.t.Helper()
	list, err := c.Client.CoreV1().Pods(c.Namespace).List(c.ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + node})
	if !c.ok(err) {
		return nil
	}
	var names []string
	for i := range list.Items {
		names = append(names, list.Items[i].Name)
	}
	return names
}

// SetBudget creates a disruption budget if need be, and lets it allow so many more evictions.
func (c *Cluster) SetBudget(name string, allowed int32) {
	c.t.Helper()
	budgets := c.Client.PolicyV1().PodDisruptionBudgets(c.Namespace)
	_, err := budgets.Create(c.ctx, &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: policyv1.PodDisruptionBudgetSpec{
			MinAvailable: new(intstr.FromInt32(1)),
			Selector:     &metav1.LabelSelector{MatchLabels: map[string]string{budgetLabel + name: "true"}},
		},
	}, metav1.CreateOptions{})
	if !apierrors.IsAlreadyExists(err) && !c.ok(err) {
		return
	}
	c.ok(retry.RetryOnConflict(retry.DefaultRetry, func() error {
		budget, err := budgets.Get(c.ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		budget.Status = policyv1.PodDisruptionBudgetStatus{
			ObservedGeneration: budget.Generation, DisruptionsAllowed: allowed,
			DesiredHealthy: 1, CurrentHealthy: 1 + allowed, ExpectedPods: 2 + allowed, // one more is on its way
		}
		_, err = budgets.UpdateStatus(c.ctx, budget, metav1.UpdateOptions{})
		return err
	}))
}

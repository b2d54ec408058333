package kubetest

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kubelets"
)

// WorkloadLabel holds the name of a pod's Workload.
const WorkloadLabel = "app"

// Workload is the pods of the test's namespace that have one value of WorkloadLabel.
type Workload struct {
	Name    string
	cluster *FullCluster
	// resource is deployments or statefulsets, if it can be scaled.
	resource string
	// operator is set if one makes its pods.
	operator *operator
}

// Workload follows pods that the test makes in its own way, such as those of a Job.
func (c *FullCluster) Workload(name string) *Workload { return &Workload{Name: name, cluster: c} }

// PodTemplate describes pods of the named Workload that ask for so much CPU, such as "900m".
func PodTemplate(name, cpu string) corev1.PodTemplateSpec {
	spec := podSpec()
	spec.Containers[0].Resources.Requests = corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse("64Mi"),
	}
	return corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{WorkloadLabel: name}}, Spec: spec}
}

func selectorOf(name string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{WorkloadLabel: name}}
}

func newDeployment(name string, replicas int, cpu string) *appsv1.Deployment {
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       appsv1.DeploymentSpec{Replicas: new(int32(replicas)), Selector: selectorOf(name), Template: PodTemplate(name, cpu)},
	}
}

// DeploymentOption changes a Deployment before it is created.
type DeploymentOption func(*appsv1.DeploymentSpec)

// Annotated gives the pods an annotation.
func Annotated(key, value string) DeploymentOption {
	return func(spec *appsv1.DeploymentSpec) { metav1.SetMetaDataAnnotation(&spec.Template.ObjectMeta, key, value) }
}

// Crashing keeps the pods from becoming ready on any Node.
func Crashing() DeploymentOption { return Annotated(kubelets.CrashAnnotation, "true") }

// Selecting lets the pods run only on Nodes with this label.
func Selecting(key, value string) DeploymentOption {
	return func(spec *appsv1.DeploymentSpec) { spec.Template.Spec.NodeSelector = map[string]string{key: value} }
}

// AddDeployment creates a Deployment, and does not wait for its pods.
func (c *FullCluster) AddDeployment(name string, replicas int, cpu string, options ...DeploymentOption) *Workload {
	c.t.Helper()
	deployment := newDeployment(name, replicas, cpu)
	for _, option := range options {
		option(&deployment.Spec)
	}
	_, err := c.Client.AppsV1().Deployments(c.Namespace).Create(c.ctx, deployment, metav1.CreateOptions{})
	c.must(err)
	return &Workload{Name: name, cluster: c, resource: "deployments"}
}

// AddDaemonSet creates a DaemonSet that tolerates every taint, as a network agent does.
func (c *FullCluster) AddDaemonSet(name, cpu string, options ...func(*appsv1.DaemonSetSpec)) *Workload {
	c.t.Helper()
	set := &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       appsv1.DaemonSetSpec{Selector: selectorOf(name), Template: PodTemplate(name, cpu)},
	}
	set.Spec.Template.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	for _, option := range options {
		option(&set.Spec)
	}
	_, err := c.Client.AppsV1().DaemonSets(c.Namespace).Create(c.ctx, set, metav1.CreateOptions{})
	c.must(err)
	return c.Workload(name)
}

// Scale sets the replicas of a Deployment or an operator's workload, or of a StatefulSet up to its number of volumes.
func (w *Workload) Scale(replicas int) {
	w.cluster.t.Helper()
	if w.operator != nil {
		w.operator.replicas.Store(int64(replicas))
		return
	}
	w.patch(fmt.Sprintf(`{"spec":{"replicas":%d}}`, replicas))
}

// ReleaseCrashingVersion updates a Deployment to pods that crash on any Node. Its rolling update stalls once its strategy allows no more.
func (w *Workload) ReleaseCrashingVersion() {
	w.cluster.t.Helper()
	w.patch(fmt.Sprintf(`{"spec":{"template":{"metadata":{"annotations":{%q:"true"}}}}}`, kubelets.CrashAnnotation))
}

func (w *Workload) patch(body string) {
	c := w.cluster
	c.t.Helper()
	request := c.Client.AppsV1().RESTClient().Patch(types.MergePatchType).Namespace(c.Namespace).Resource(w.resource).Name(w.Name)
	c.must(request.Body([]byte(body)).Do(c.ctx).Error())
}

// AnnotatePod changes one pod, and not its successors. The annotations of package kubelets take effect at once.
func (c *FullCluster) AnnotatePod(pod, key, value string) {
	c.t.Helper()
	body := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, key, value)
	_, err := c.Client.CoreV1().Pods(c.Namespace).Patch(c.ctx, pod, types.MergePatchType, body, metav1.PatchOptions{})
	c.must(err)
}

// AddLocalService creates a LoadBalancer Service for the workload, whose traffic reaches only the pods of the Node that receives it.
func (w *Workload) AddLocalService() {
	c := w.cluster
	c.t.Helper()
	_, err := c.Client.CoreV1().Services(c.Namespace).Create(c.ctx, &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: w.Name},
		Spec: corev1.ServiceSpec{
			Type: corev1.ServiceTypeLoadBalancer, ExternalTrafficPolicy: corev1.ServiceExternalTrafficPolicyLocal,
			Selector: selectorOf(w.Name).MatchLabels, Ports: []corev1.ServicePort{{Port: 443}},
		},
	}, metav1.CreateOptions{})
	c.must(err)
}

// PriorityClass returns the name of a class with this priority, and creates it if need be.
func (c *FullCluster) PriorityClass(priority int) string {
	c.t.Helper()
	class := &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("priority-%d", priority)}, Value: int32(priority)}
	_, err := c.Client.SchedulingV1().PriorityClasses().Create(c.ctx, class, metav1.CreateOptions{})
	c.must(ignoreExists(err))
	return class.Name
}

func ignoreExists(err error) error {
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// CrashRule returns a boot rule for this workload's pods alone, a DaemonSet's too. Set its After to delay the crash.
// An empty nodeType matches every machine.
func (w *Workload) CrashRule(nodeType string) kubelets.BootRule {
	return kubelets.BootRule{NodeType: nodeType, PodLabels: selectorOf(w.Name).MatchLabels, DaemonSets: true}
}

// AddBudget creates a PodDisruptionBudget with the workload's name, and waits until its controller has seen it.
func (w *Workload) AddBudget(maxUnavailable int, options ...func(*policyv1.PodDisruptionBudgetSpec)) {
	c := w.cluster
	c.t.Helper()
	budget := &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: w.Name},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: selectorOf(w.Name), MaxUnavailable: new(intstr.FromInt(maxUnavailable))},
	}
	for _, option := range options {
		option(&budget.Spec)
	}
	budgets := c.Client.PolicyV1().PodDisruptionBudgets(c.Namespace)
	_, err := budgets.Create(c.ctx, budget, metav1.CreateOptions{})
	c.must(err)
	c.Eventually(func(ctx context.Context) error {
		seen, err := budgets.Get(ctx, w.Name, metav1.GetOptions{})
		if err == nil && seen.Status.ObservedGeneration != seen.Generation {
			return fmt.Errorf("the budget %s has no status", w.Name)
		}
		return err
	})
}

// Pods lists the workload's pods, terminating ones included.
func (w *Workload) Pods() []corev1.Pod {
	c := w.cluster
	c.t.Helper()
	list, err := c.Client.CoreV1().Pods(c.Namespace).List(c.ctx, metav1.ListOptions{LabelSelector: WorkloadLabel + "=" + w.Name})
	c.must(err)
	return list.Items
}

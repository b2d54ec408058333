package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/informers"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kubelets"
)

const (
	deploymentName = "shop"
	// Four of the Deployment's pods fill a node, so they need all of the pool.
	podsPerNode = 4
	podCPU      = "900m"

	podStartTime = 10 * time.Second

	kindPod core.Kind = "pod"
)

// podWorkspace is a workspace whose nodes belong to a real control plane, and run one Deployment.
type podWorkspace struct {
	*workspace
	plane    kubetest.Standalone
	cluster  *cluster
	kubelets *kubelets.Kubelets
	pods     corelisters.PodLister
	replicas int
	// stops end what has been started, and run from last to first.
	stops []func()
}

// openWithPods returns once the pool exists and all pods are ready. The caller closes the workspace.
func (b *bench) openWithPods(ctx context.Context, pool changingPool) (*podWorkspace, error) {
	return b.openWith(ctx, pool, func(w *podWorkspace) error { return w.deploy(ctx) })
}

func (b *bench) openWith(ctx context.Context, pool changingPool, deploy func(*podWorkspace) error) (*podWorkspace, error) {
	plain, err := b.open(ctx, b.ours, pool)
	if err != nil {
		return nil, err
	}
	w := &podWorkspace{workspace: plain, replicas: podsPerNode * pool.Nodes, stops: []func(){plain.close}}
	for _, step := range []func(context.Context) error{w.setUp, w.joinControlPlane, w.watchPods, func(context.Context) error { return deploy(w) }} {
		if err := step(ctx); err != nil {
			w.close()
			return nil, err
		}
	}
	return w, nil
}

func (w *podWorkspace) close() {
	for _, stop := range slices.Backward(w.stops) {
		stop()
	}
}

// joinControlPlane connects the kubelets directly, so that the cluster's proxy counts only the provider's requests.
func (w *podWorkspace) joinControlPlane(ctx context.Context) error {
	plane, err := kubetest.StartStandalone()
	if err != nil {
		return err
	}
	w.plane, w.cluster = plane, &cluster{stop: plane.Stop}
	w.stops = append(w.stops, func() { w.cluster.stop() })
	kubeconfig, err := kubelets.ReadKubeconfig(plane.KubeconfigPath)
	if err != nil {
		return err
	}
	config, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig)
	if err != nil {
		return err
	}
	if err := w.cluster.connect(config); err != nil {
		return err
	}
	w.kubelets, err = kubelets.Join(ctx, w.cloud, kubeconfig, func(err error) { log.Printf("kubelets: %v", err) })
	if err != nil {
		return err
	}
	w.stops = append(w.stops, w.kubelets.Stop)
	w.kubelets.ServeKubeconfig(w.cluster.kubeconfig)
	return nil
}

func (w *podWorkspace) watchPods(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	factory := informers.NewSharedInformerFactory(w.cluster.client, 0)
	w.pods = factory.Core().V1().Pods().Lister()
	factory.Start(ctx.Done())
	w.stops = append(w.stops, factory.Shutdown, cancel)
	return nil
}

func (w *podWorkspace) deploy(ctx context.Context) error {
	template := kubetest.PodTemplate(deploymentName, podCPU)
	deployment := &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: deploymentName},
		Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(w.replicas)), Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template,
		},
	}
	if _, err := w.cluster.client.AppsV1().Deployments(namespace).Create(ctx, deployment, metav1.CreateOptions{}); err != nil {
		return err
	}
	var notYet error
	err := wait.PollUntilContextTimeout(ctx, time.Second, 2*time.Minute, false, func(ctx context.Context) (bool, error) {
		notYet = w.checkPods(ctx, oldType)
		return notYet == nil, nil
	})
	return errors.Join(err, notYet)
}

// slowPods ends the set-up, during which pods start almost at once.
func (w *podWorkspace) slowPods() {
	w.kubelets.Configure(func(s *kubelets.Settings) { s.PodStartTime = time.Duration(float64(podStartTime) / w.speed) })
}

// startingPods lists the pods that a kubelet is starting. One that has no Node yet waits for the rollout, so its time is not allowed for.
func (w *podWorkspace) startingPods() core.Items {
	pods, _ := w.pods.List(labels.Everything()) // Reading the cache cannot fail.
	var starting core.Items
	for _, pod := range pods {
		if pod.Spec.NodeName != "" && pod.Status.Phase == corev1.PodPending {
			starting = append(starting, core.Item{Kind: kindPod, ID: string(pod.UID), State: "starting"})
		}
	}
	return starting
}

// checkPods wants every replica to be ready on a node of the type, and none to have been lost with its machine.
func (w *podWorkspace) checkPods(ctx context.Context, nodeType string) error {
	if report := w.kubelets.Report(); len(report.KilledPods)+len(report.ForcedDrains) > 0 {
		return fmt.Errorf("the pods %v were killed, and the drains of %v forced", report.KilledPods, report.ForcedDrains)
	}
	pods, err := w.cluster.client.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	types := map[string]string{}
	for _, node := range w.cloud.Kapsule.Workers() {
		types[node.Name] = node.Hardware.Name
	}
	ready := 0
	for _, pod := range pods.Items {
		if types[pod.Spec.NodeName] == nodeType && pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, isReady) {
			ready++
		}
	}
	if ready != w.replicas {
		return fmt.Errorf("%d pods are ready on nodes of type %s, want %d", ready, nodeType, w.replicas)
	}
	return nil
}

func isReady(c corev1.PodCondition) bool {
	return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
}

package main

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

const namespace = metav1.NamespaceDefault

// populate writes what the kubelets and the controllers of a busy cluster would have.
func populate(ctx context.Context, client kubernetes.Interface, workers []kapsule.Worker, podCount int) error {
	var template corev1.Pod
	content, err := configs.ReadFile("configs/pod.yaml")
	if err := errors.Join(err, yaml.UnmarshalStrict(content, &template)); err != nil {
		return err
	}
	writes, ctx := errgroup.WithContext(ctx)
	writes.SetLimit(8)
	for _, worker := range workers {
		writes.Go(func() error { return addNode(ctx, client, worker) })
	}
	// Pods are dealt out to the Nodes in turn, so no two of a workload share one.
	dealt := 0
	for _, w := range busyWorkloads(len(workers), podCount) {
		model := w.pod(&template)
		writes.Go(func() error { return w.addController(ctx, client, model) })
		if w.hasBudget() {
			writes.Go(func() error { return addBudget(ctx, client, w) })
		}
		for i := range w.replicas {
			worker := workers[dealt%len(workers)]
			dealt++
			writes.Go(func() error { return addPod(ctx, client, w.replica(model, i), worker) })
		}
	}
	return writes.Wait()
}

func addNode(ctx context.Context, client kubernetes.Interface, worker kapsule.Worker) error {
	resources := corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewQuantity(int64(worker.Hardware.CPUs), resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(int64(worker.Hardware.RAM), resource.BinarySI),
		corev1.ResourcePods:   *resource.NewQuantity(int64(worker.MaxPods), resource.DecimalSI),
	}
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: worker.Name, Labels: labels.Merge(worker.Labels, labels.Set{corev1.LabelHostname: worker.Name})},
		Spec:       corev1.NodeSpec{ProviderID: worker.ProviderID},
		Status: corev1.NodeStatus{
			Capacity: resources, Allocatable: resources,
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
	// A kubelet lists up to 50 images, which are most of a Node's size.
	for i := range 50 {
		image := fmt.Sprint("registry.example.com/shop/image-", i)
		node.Status.Images = append(node.Status.Images, corev1.ContainerImage{Names: []string{fmt.Sprintf("%s@sha256:%064d", image, i), image}})
	}
	_, err := client.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{})
	return err
}

func addBudget(ctx context.Context, client kubernetes.Interface, w workload) error {
	budgets := client.PolicyV1().PodDisruptionBudgets(namespace)
	created, err := budgets.Create(ctx, &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: w.name},
		Spec:       policyv1.PodDisruptionBudgetSpec{MaxUnavailable: new(intstr.FromInt32(1)), Selector: w.selector()},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	pods := int32(w.replicas)
	created.Status = policyv1.PodDisruptionBudgetStatus{
		ObservedGeneration: created.Generation, ExpectedPods: pods, CurrentHealthy: pods, DesiredHealthy: pods - 1, DisruptionsAllowed: 1,
	}
	_, err = budgets.UpdateStatus(ctx, created, metav1.UpdateOptions{})
	return err
}

func addPod(ctx context.Context, client kubernetes.Interface, pod *corev1.Pod, worker kapsule.Worker) error {
	for _, volume := range pod.Spec.Volumes {
		if claim := volume.PersistentVolumeClaim; claim != nil {
			if err := addVolume(ctx, client, claim.ClaimName, worker.Labels[corev1.LabelTopologyZone]); err != nil {
				return err
			}
		}
	}
	pods := client.CoreV1().Pods(namespace)
	created, err := pods.Create(ctx, pod, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	// A pod that is created with its Node's name counts as pinned there, so bind it as the scheduler does.
	binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, Target: corev1.ObjectReference{Kind: "Node", Name: worker.Name}}
	if err := pods.Bind(ctx, binding, metav1.CreateOptions{}); err != nil {
		return err
	}
	created.ResourceVersion, created.Spec.NodeName = "", worker.Name
	pod.Status.QOSClass = created.Status.QOSClass
	created.Status = pod.Status
	_, err = pods.UpdateStatus(ctx, created, metav1.UpdateOptions{})
	return err
}

func addVolume(ctx context.Context, client kubernetes.Interface, claim, zone string) error {
	inZone := corev1.NodeSelectorRequirement{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{zone}}
	volumes := client.CoreV1().PersistentVolumes()
	created, err := volumes.Create(ctx, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: claim},
		Spec: corev1.PersistentVolumeSpec{
			Capacity:               corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("10Gi")},
			AccessModes:            []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			ClaimRef:               &corev1.ObjectReference{Namespace: namespace, Name: claim},
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: "csi.scaleway.com", VolumeHandle: claim}},
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{inZone}}},
			}},
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	created.Status.Phase = corev1.VolumeBound
	_, err = volumes.UpdateStatus(ctx, created, metav1.UpdateOptions{})
	return err
}

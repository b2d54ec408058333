package main

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

const (
	daemonSetCount     = 3
	podsPerApplication = 10

	deploymentKind  = "Deployment"
	statefulSetKind = "StatefulSet"
	daemonSetKind   = "DaemonSet"
)

// placementRule is a hard limit on which Nodes a workload's pods may share.
type placementRule int

const (
	anywhere placementRule = iota
	spreadOverNodes
	onePerNode
)

// workload is one part of a busy cluster.
type workload struct {
	name, kind string
	replicas   int
	rule       placementRule
}

// busyWorkloads gives each Node a pod of each DaemonSet and a single replica. The other pods belong to applications,
// of which every tenth is a StatefulSet. Enough of those have a rule, the two in turn, to cover half of all the pods.
func busyWorkloads(nodes, pods int) []workload {
	var all []workload
	for i := range daemonSetCount {
		all = append(all, workload{name: fmt.Sprint("agent-", i), kind: daemonSetKind, replicas: nodes})
	}
	for i := range nodes {
		all = append(all, workload{name: fmt.Sprint("single-", i), kind: deploymentKind, replicas: 1})
	}
	applications := (pods - (daemonSetCount+1)*nodes) / podsPerApplication
	wantRules, rules := pods/2/podsPerApplication, 0
	for i := range applications {
		w := workload{name: fmt.Sprint("application-", i), kind: deploymentKind, replicas: podsPerApplication}
		if i%10 == 0 {
			w.kind = statefulSetKind
		}
		if rules < (i+1)*wantRules/applications {
			w.rule = []placementRule{spreadOverNodes, onePerNode}[rules%2]
			rules++
		}
		all = append(all, w)
	}
	return all
}

func (w workload) hasBudget() bool { return w.kind != daemonSetKind && w.replicas > 1 }

func (w workload) selector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": w.name}}
}

// pod returns what all the workload's pods have in common.
func (w workload) pod(template *corev1.Pod) *corev1.Pod {
	pod := template.DeepCopy()
	pod.Labels["app"] = w.name
	owner := metav1.OwnerReference{APIVersion: "apps/v1", Kind: w.kind, Name: w.name, UID: "owner", Controller: new(true)}
	if w.kind == deploymentKind {
		owner.Kind, owner.Name = "ReplicaSet", w.name+"-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
	}
	pod.OwnerReferences = []metav1.OwnerReference{owner}
	switch w.rule {
	case spreadOverNodes:
		pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{
			{MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: w.selector()},
		}
	case onePerNode:
		pod.Spec.Affinity.PodAntiAffinity = &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: corev1.LabelHostname, LabelSelector: w.selector()}},
		}
	case anywhere:
	}
	return pod
}

// replica returns one of its pods. That of a StatefulSet has a volume of its own.
func (w workload) replica(model *corev1.Pod, number int) *corev1.Pod {
	pod := model.DeepCopy()
	pod.Name = fmt.Sprint(pod.OwnerReferences[0].Name, "-", number)
	if w.kind == statefulSetKind {
		claim := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data-" + pod.Name}
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: claim}})
	}
	return pod
}

func (w workload) addController(ctx context.Context, client kubernetes.Interface, model *corev1.Pod) (err error) {
	apps, meta, replicas := client.AppsV1(), metav1.ObjectMeta{Name: w.name}, new(int32(w.replicas))
	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: model.Labels, Annotations: model.Annotations}, Spec: model.Spec}
	switch w.kind {
	case daemonSetKind:
		spec := appsv1.DaemonSetSpec{Selector: w.selector(), Template: template}
		_, err = apps.DaemonSets(namespace).Create(ctx, &appsv1.DaemonSet{ObjectMeta: meta, Spec: spec}, metav1.CreateOptions{})
	case statefulSetKind:
		spec := appsv1.StatefulSetSpec{Replicas: replicas, Selector: w.selector(), Template: template}
		_, err = apps.StatefulSets(namespace).Create(ctx, &appsv1.StatefulSet{ObjectMeta: meta, Spec: spec}, metav1.CreateOptions{})
	default:
		spec := appsv1.DeploymentSpec{Replicas: replicas, Selector: w.selector(), Template: template}
		if w.replicas == 1 {
			// It cannot start a second pod first, so the plan has to warn of it.
			spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
		}
		_, err = apps.Deployments(namespace).Create(ctx, &appsv1.Deployment{ObjectMeta: meta, Spec: spec}, metav1.CreateOptions{})
	}
	return err
}

package workloads_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling/packing"
)

const (
	gib                        = 1 << 30
	dongle corev1.ResourceName = "example.com/dongle"
)

type (
	pods     = []*workloads.Pod
	nodes    = []workloads.Node
	podEdit  = func(*workloads.Pod)
	nodeEdit = func(*workloads.Node)
)

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

// expectPods compares the names of the pods with a list that is separated by spaces.
func expectPods(t *testing.T, what string, got pods, want string) {
	t.Helper()
	var found []string
	for _, pod := range got {
		found = append(found, pod.Name)
	}
	equal(t, what, strings.Join(found, " "), want)
}

// expectObstacle wants one obstacle with the words in its reason, or none if there are no words.
func expectObstacle(t *testing.T, got []workloads.Obstacle, words string) {
	t.Helper()
	if words == "" && len(got) > 0 || words != "" && (len(got) != 1 || !strings.Contains(got[0].Reason, words)) {
		t.Errorf("the obstacles are %v, want %q", got, words)
	}
}

func names(list ...string) workloads.Names {
	set := workloads.Names{}
	for _, name := range list {
		set[name] = true
	}
	return set
}

func anyNode(workloads.Node) bool { return true }

func deployment(name string) workloads.Workload {
	return workloads.Workload{Kind: workloads.Deployment, Namespace: "default", Name: name}
}

// node is ready, and has 4 cores and 16 GiB for pods.
func node(name string, edits ...nodeEdit) workloads.Node {
	size := workloads.Resources{Resources: packing.Resources{MilliCPU: 4000, Memory: 16 * gib, Pods: 110}}
	made := workloads.Node{Name: name, Labels: map[string]string{corev1.LabelHostname: name}, Capacity: size, Allocatable: size, Ready: true}
	for _, edit := range edits {
		edit(&made)
	}
	return made
}

func labelled(key, value string) nodeEdit { return func(n *workloads.Node) { n.Labels[key] = value } }

func tainted(key string, effect corev1.TaintEffect) nodeEdit {
	return func(n *workloads.Node) { n.Taints = append(n.Taints, corev1.Taint{Key: key, Effect: effect}) }
}

func cordoned(n *workloads.Node) { n.Cordoned = true }

func down(n *workloads.Node) { n.Ready = false }

// pod is ready, and belongs to the Deployment that its name gives before the hyphen.
func pod(name, on string, milliCPU int64, edits ...podEdit) *workloads.Pod {
	app, _, _ := strings.Cut(name, "-")
	made := &workloads.Pod{
		Namespace: "default", Name: name, UID: name, Node: on, Labels: map[string]string{"app": app}, Workload: deployment(app),
		Requests: workloads.Resources{Resources: packing.Resources{MilliCPU: milliCPU, Pods: 1}}, Ready: on != "",
	}
	for _, edit := range edits {
		edit(made)
	}
	return made
}

// replicas gives each of the Nodes so many pods of the Deployment web.
func replicas(each int, milliCPU int64, on ...string) (made pods) {
	for _, name := range on {
		for range each {
			made = append(made, pod(fmt.Sprint("web-", len(made)), name, milliCPU))
		}
	}
	return made
}

func unready(p *workloads.Pod) { p.Ready, p.Trouble = false, "CrashLoopBackOff" }

func terminating(p *workloads.Pod) { p.Ready, p.DeleteBy = false, time.Unix(1, 0) }

func bare(p *workloads.Pod) { p.Workload = workloads.Workload{} }

func job(p *workloads.Pod) { p.Workload.Kind, p.RunsToCompletion = "Job", true }

func daemon(p *workloads.Pod) { p.Workload.Kind = workloads.DaemonSet }

func mirror(p *workloads.Pod) { p.Workload.Kind, p.Mirror = "Node", true }

func protected(p *workloads.Pod) { p.ProtectedBy = "an annotation" }

func selecting(key, value string) podEdit {
	return func(p *workloads.Pod) {
		p.Affinity = nodeaffinity.NewRequiredNodeAffinity(map[string]string{key: value}, nil)
	}
}

// pinned ties a pod to its Node by name, as the DaemonSet controller does.
func pinned(p *workloads.Pod) {
	byName := []corev1.NodeSelectorRequirement{{Key: "metadata.name", Operator: corev1.NodeSelectorOpIn, Values: []string{p.Node}}}
	required := &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: byName}}}
	p.Affinity = nodeaffinity.NewRequiredNodeAffinity(nil, &corev1.Affinity{
		NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required},
	})
}

func tolerating(key string) podEdit {
	return func(p *workloads.Pod) {
		p.Tolerations = append(p.Tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists})
	}
}

func claim(name string) workloads.Claim { return workloads.Claim{Namespace: "default", Name: name} }

func claiming(name string) podEdit {
	return func(p *workloads.Pod) { p.Claims = append(p.Claims, claim(name)) }
}

// anyOf selects the Nodes that have one of the labels, each written as key=value.
func anyOf(pairs ...string) *corev1.NodeSelector {
	selector := &corev1.NodeSelector{}
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		selector.NodeSelectorTerms = append(selector.NodeSelectorTerms, corev1.NodeSelectorTerm{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}}},
		})
	}
	return selector
}

func volumes() map[workloads.Claim]workloads.Volume {
	return map[workloads.Claim]workloads.Volume{
		claim("zonal"):    {Name: "pv-zonal", Affinity: anyOf(corev1.LabelTopologyZone + "=a")},
		claim("labelled"): {Name: "pv-labelled", Zones: []string{"a", "b"}},
		claim("local"):    {Name: "pv-local", Affinity: anyOf(corev1.LabelHostname + "=old")},
		claim("shared"):   {Name: "pv-shared", Shared: true},
	}
}

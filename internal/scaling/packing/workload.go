package packing

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubemeta"
)

// The largest input that Pack takes. Its time grows with the square of the
// number of workloads, and not with their replicas.
const (
	MaxWorkloads = 1000
	MaxReplicas  = 1_000_000
)

// Resources are amounts on one node or for one pod. Memory and Storage are bytes.
type Resources struct {
	MilliCPU, Memory, Storage, GPU, Pods int64
}

// Less takes n times the other from r. Nothing goes below zero.
func (r Resources) Less(n int64, other Resources) Resources {
	return Resources{
		MilliCPU: max(0, r.MilliCPU-n*other.MilliCPU),
		Memory:   max(0, r.Memory-n*other.Memory),
		Storage:  max(0, r.Storage-n*other.Storage),
		GPU:      max(0, r.GPU-n*other.GPU),
		Pods:     max(0, r.Pods-n*other.Pods),
	}
}

// holds is how many pods with the requests fit in r. Each takes one slot.
func (r *Resources) holds(pod *Resources) int64 {
	if r.MilliCPU < pod.MilliCPU || r.Memory < pod.Memory || r.Storage < pod.Storage || r.GPU < pod.GPU {
		return 0
	}
	n := r.Pods
	for _, amounts := range [...][2]int64{{r.MilliCPU, pod.MilliCPU}, {r.Memory, pod.Memory}, {r.Storage, pod.Storage}, {r.GPU, pod.GPU}} {
		if amounts[1] > 0 {
			n = min(n, amounts[0]/amounts[1])
		}
	}
	return n
}

// Workload is a number of identical pending pods.
type Workload struct {
	// Name is unique among the workloads, and breaks ties between them.
	Name     string
	Replicas int64
	// Requests are those of one pod, which always takes one slot whatever Pods says.
	Requests     Resources
	NodeSelector map[string]string
	Tolerations  []Toleration
}

// Toleration lets a pod ignore taints. An empty Key or Effect matches any, and Exists matches any value.
type Toleration struct {
	Key, Value, Effect string
	Exists             bool
}

// Check explains a toleration that Kubernetes would refuse.
func (t Toleration) Check() error {
	switch {
	case t.Exists && t.Value != "":
		return errors.New(`the operator "Exists" takes no value; remove one of them`)
	case !t.Exists && t.Key == "":
		return errors.New(`there is no key; give one, or set operator = "Exists" to tolerate every taint`)
	}
	return nil
}

func (w Workload) selects(labels map[string]string) bool {
	for key, want := range w.NodeSelector {
		if value, ok := labels[key]; !ok || value != want {
			return false
		}
	}
	return true
}

func (w Workload) tolerates(taints []kubemeta.Taint) bool {
	for _, taint := range taints {
		matches := func(t Toleration) bool {
			return (t.Key == "" || t.Key == taint.Key) && (t.Effect == "" || t.Effect == taint.Effect) && (t.Exists || t.Value == taint.Value)
		}
		if taint.Effect != kubemeta.PreferNoSchedule && !slices.ContainsFunc(w.Tolerations, matches) {
			return false
		}
	}
	return true
}

// CheckWorkloads explains why Pack would refuse the workloads.
func CheckWorkloads(workloads []Workload) error {
	if len(workloads) > MaxWorkloads {
		return fmt.Errorf("there are %d workloads and the limit is %d; merge those with the same requests, or split the plan", len(workloads), MaxWorkloads)
	}
	names := map[string]bool{}
	var replicas int64
	for _, w := range workloads {
		r := w.Requests
		switch {
		case names[w.Name]:
			return fmt.Errorf("two workloads are named %q; give each its own name", w.Name)
		case min(w.Replicas, r.MilliCPU, r.Memory, r.Storage, r.GPU) < 0:
			return fmt.Errorf("workload %q asks for a negative amount; write 0 or more", w.Name)
		case w.Replicas > MaxReplicas-replicas:
			return fmt.Errorf("the replicas add up to more than the limit of %d; plan for a part of them and multiply", MaxReplicas)
		}
		names[w.Name] = true
		replicas += w.Replicas
	}
	return nil
}

package moves_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// world is a small cluster with controllers, a scheduler and kubelets, each of which acts after a random delay.
type world struct {
	random *rand.Rand
	now    time.Time
	nodes  []*node
	apps   []*app
	pods   []*pod
	made   int
}

type node struct {
	name, zone             string
	old, cordoned, tainted bool
	milliCPU               int64
}

// app is a workload. budget is its maxUnavailable, or 0 if it has none.
type app struct {
	name, kind       string
	replicas, budget int
	milliCPU         int64
	// spread and apart are the topology keys of a hard spread and of an anti-affinity, or empty.
	spread, apart string
	// crashAfter is negative unless its pods crash on new Nodes, after being ready for that long.
	crashAfter time.Duration
	// restarting is the old pod of a single replica that has been told to start a new one.
	restarting *pod
	// fewest is the lowest ready count so far.
	fewest   int
	template *workloads.Pod
}

type pod struct {
	*app
	id                           string
	node                         *node
	readySince                   time.Time
	ready, crashing, terminating bool
}

func (a *app) workload() workloads.Workload {
	return workloads.Workload{Kind: a.kind, Namespace: "shop", Name: a.name}
}

func (a *app) podTemplate() *workloads.Pod {
	if a.template != nil {
		return a.template
	}
	own := &metav1.LabelSelector{MatchLabels: map[string]string{"app": a.name}}
	requests := corev1.ResourceList{corev1.ResourceCPU: *resource.NewMilliQuantity(a.milliCPU, resource.DecimalSI)}
	object := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Labels: own.MatchLabels},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: requests}}}},
	}
	if a.spread != "" {
		object.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{
			{MaxSkew: 1, TopologyKey: a.spread, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: own},
		}
	}
	if a.apart != "" {
		object.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: a.apart, LabelSelector: own}},
		}}
	}
	a.template = workloads.PodOf(object)
	a.template.Workload = a.workload()
	return a.template
}

func (w *world) addNode(zone string, old bool, milliCPU int64) *node {
	w.made++
	added := &node{name: fmt.Sprintf("node-%02d", w.made), zone: zone, old: old, milliCPU: milliCPU}
	w.nodes = append(w.nodes, added)
	return added
}

func (w *world) removeNode(name string) {
	w.nodes = slices.DeleteFunc(w.nodes, func(n *node) bool { return n.name == name })
	w.pods = slices.DeleteFunc(w.pods, func(p *pod) bool { return p.node != nil && p.node.name == name })
	w.measure()
}

func (w *world) nodeNamed(name string) *node {
	return pick.First(w.nodes, func(n *node) bool { return n.name == name })
}

func (w *world) podNamed(id string) *pod {
	return pick.First(w.pods, func(p *pod) bool { return p.id == id })
}

func (w *world) ready(a *app) int {
	return pick.Count(w.pods, func(p *pod) bool { return p.app == a && p.ready })
}

func (w *world) measure() {
	for _, a := range w.apps {
		a.fewest = min(a.fewest, w.ready(a))
	}
}

func (w *world) snapshot() *workloads.Cluster {
	c := &workloads.Cluster{Controllers: map[workloads.Workload]workloads.Controller{}}
	for _, n := range w.nodes {
		room := workloads.ResourcesOf(corev1.ResourceList{
			corev1.ResourceCPU: *resource.NewMilliQuantity(n.milliCPU, resource.DecimalSI), corev1.ResourcePods: resource.MustParse("110"),
		})
		c.Nodes = append(c.Nodes, workloads.Node{
			Name: n.name, Labels: map[string]string{corev1.LabelHostname: n.name, corev1.LabelTopologyZone: n.zone},
			Capacity: room, Allocatable: room, Ready: true, Cordoned: n.cordoned,
		})
	}
	for _, p := range w.pods {
		lean := *p.podTemplate()
		lean.Name, lean.UID, lean.Node = p.id, p.id, pick.Value(p.node).name
		lean.Ready, lean.ReadySince, lean.Running, lean.Crashing = p.ready, p.readySince, p.ready, p.crashing
		if p.crashing {
			lean.Trouble = "CrashLoopBackOff"
		}
		if p.terminating {
			lean.DeleteBy = w.now.Add(time.Minute)
		}
		c.Pods = append(c.Pods, &lean)
	}
	for _, a := range w.apps {
		if a.workload().HasReplicas() {
			c.Controllers[a.workload()] = workloads.Controller{Replicas: a.replicas, Surges: a.replicas == 1 && a.kind == workloads.Deployment}
		}
		if a.budget > 0 {
			c.Budgets = append(c.Budgets, workloads.Budget{
				Namespace: "shop", Name: a.name, Selector: labels.SelectorFromSet(labels.Set{"app": a.name}),
				Expected: a.replicas, Desired: a.replicas - a.budget, Allowed: max(w.ready(a)-(a.replicas-a.budget), 0),
			})
		}
	}
	return c
}

// tick lets a second pass.
func (w *world) tick() {
	w.now = w.now.Add(time.Second)
	happens := func() bool { return w.random.IntN(2) == 0 }
	w.pods = slices.DeleteFunc(w.pods, func(p *pod) bool { return p.terminating && happens() })
	for _, a := range w.apps {
		if happens() {
			w.reconcile(a)
		}
	}
	for _, p := range w.pods {
		fails := p.node != nil && !p.node.old && p.crashAfter >= 0
		switch {
		case p.terminating || p.crashing:
		case p.ready && fails && w.now.Sub(p.readySince) >= p.crashAfter:
			p.ready, p.crashing = false, true
		case p.ready || !happens():
		case p.node == nil:
			w.schedule(p)
		case fails && p.crashAfter == 0:
			p.crashing = true
		default:
			p.ready, p.readySince = true, w.now
		}
	}
	w.measure()
}

func (w *world) reconcile(a *app) {
	if a.restarting != nil && w.ready(a) > 1 {
		a.restarting.ready, a.restarting.terminating, a.restarting = false, true, nil
	}
	// Only a Deployment makes a replacement while the old pod is still terminating.
	counts := func(p *pod) bool {
		return p.app == a && p != a.restarting && (!p.terminating || a.kind != workloads.Deployment)
	}
	for range a.replicas - pick.Count(w.pods, counts) {
		w.made++
		w.pods = append(w.pods, &pod{app: a, id: a.name + "-" + strconv.Itoa(w.made)})
	}
}

// schedule picks the emptiest Node that takes the pod, and one with our taint only if there is no other.
func (w *world) schedule(p *pod) {
	layout := w.snapshot().Layout()
	load := func(n *node) (share float64) {
		for _, other := range layout.PodsOn(n.name) {
			share += float64(other.Requests.MilliCPU) / float64(n.milliCPU)
		}
		if n.tainted {
			share += 10
		}
		return share
	}
	lean := *p.podTemplate()
	fitting := pick.Where(w.nodes, func(n *node) bool { return layout.Refusal(&lean, n.name).Rule == workloads.NoRule })
	w.random.Shuffle(len(fitting), func(i, j int) { fitting[i], fitting[j] = fitting[j], fitting[i] })
	if len(fitting) > 0 {
		p.node = slices.MinFunc(fitting, func(a, b *node) int { return cmp.Compare(load(a), load(b)) })
	}
}

// deploy starts a workload, and takes it away again unless all its pods find a place.
func (w *world) deploy(a *app) {
	w.reconcile(a)
	own := pick.Where(w.pods, func(p *pod) bool { return p.app == a })
	for _, p := range own {
		w.schedule(p)
		p.ready, p.readySince = true, w.now.Add(-time.Hour)
	}
	if slices.ContainsFunc(own, func(p *pod) bool { return p.node == nil }) {
		w.pods = slices.DeleteFunc(w.pods, func(p *pod) bool { return p.app == a })
		return
	}
	a.fewest = a.replicas
	w.apps = append(w.apps, a)
}

func randomWorld(seed uint64) (w *world, zones []string) {
	w = &world{random: rand.New(rand.NewPCG(seed, 0)), now: time.Unix(1_800_000_000, 0)}
	oneOf := func(choices ...string) string { return choices[w.random.IntN(len(choices))] }
	zones = []string{"a", "b", "c"}[:1+w.random.IntN(3)]
	count := max(2+w.random.IntN(6), len(zones))
	for i := range count {
		w.addNode(zones[i%len(zones)], true, 4000)
	}
	room := int64(count) * int64(1200+w.random.IntN(2400))
	for i := range 3 + w.random.IntN(8) {
		a := &app{
			name: "app" + strconv.Itoa(i), replicas: 1 + w.random.IntN(2*count), milliCPU: int64(100 + 100*w.random.IntN(7)), crashAfter: -1,
			kind: oneOf(workloads.Deployment, workloads.Deployment, workloads.Deployment, workloads.StatefulSet, "Cluster.example.com"),
		}
		switch w.random.IntN(4) {
		case 0:
			a.spread = oneOf(corev1.LabelHostname, corev1.LabelTopologyZone)
		case 1:
			a.apart, a.replicas = corev1.LabelHostname, min(a.replicas, count)
		}
		if a.replicas > 1 && w.random.IntN(3) == 0 {
			a.budget = 1 + w.random.IntN(a.replicas/2)
		}
		if need := a.milliCPU * int64(a.replicas); need <= room {
			room -= need
			w.deploy(a)
		}
	}
	return w, zones
}

// floor is the fewest ready pods that a good change may leave a workload.
func (a *app) floor() int {
	switch {
	case a.kind != workloads.Deployment:
		return a.replicas - 1
	case a.budget > 0:
		return a.replicas - a.budget
	}
	return a.replicas - max(a.replicas/4, 1)
}

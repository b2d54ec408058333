package scheduler_test

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// These draws are for the rules that depend on other pods. They use few labels, ports and volumes, so that pods often meet.

const (
	rack = "example.com/rack"
	// claimCount is the number of claims, named data-0 and so on, in the first namespace.
	claimCount = 5
	// priorityCount is the number of priorities above 0. Each has a class that preempts, and one that does not.
	priorityCount = 20
)

func (d draws) crowdedNode() *corev1.Node {
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"tier": d.oneOf("1", "2")}},
		Status:     readyWith(corev1.ResourceList{corev1.ResourceCPU: d.amount("4", "6"), corev1.ResourcePods: resource.MustParse("110")}),
	}
	if !d.oneIn(8) {
		node.Labels[corev1.LabelTopologyZone] = d.oneOf("a", "b", "c")
	}
	if !d.oneIn(4) {
		node.Labels[rack] = d.oneOf("1", "2")
	}
	if d.oneIn(4) {
		node.Spec.Taints = []corev1.Taint{{Key: "dedicated", Effect: d.effect()}}
	}
	return node
}

// sociablePod draws a pod for one of the namespaces, the first of which has the claims and gives the priority classes their names.
func (d draws) sociablePod(namespaces []string) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespaces[0], Labels: map[string]string{"app": d.app()}},
		Spec: corev1.PodSpec{
			// There is no kubelet to end a pod that is preempted.
			TerminationGracePeriodSeconds: new(int64(0)),
			Containers:                    []corev1.Container{{Name: "app", Image: "app"}},
			Affinity:                      &corev1.Affinity{},
		},
	}
	spec := &pod.Spec
	spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: d.amount("0", "250m", "250m", "500m", "2")}
	if d.oneIn(4) {
		pod.Namespace = d.oneOf(namespaces[1:]...)
	} else if d.oneIn(3) {
		spec.Volumes = d.volumes()
	}
	if !d.oneIn(4) {
		pod.Labels["revision"] = d.oneOf("1", "2")
	}
	if !d.oneIn(3) {
		key := d.oneOf("", "", "dedicated", corev1.TaintNodeUnschedulable)
		spec.Tolerations = []corev1.Toleration{{Key: key, Operator: corev1.TolerationOpExists}}
	}
	if !d.oneIn(10) {
		spec.PriorityClassName = priorityClass(namespaces[0], 1+d.IntN(priorityCount), d.oneIn(2))
	}
	if d.oneIn(4) {
		d.addHostPort(spec)
	}
	if d.oneIn(2) {
		spec.TopologySpreadConstraints = d.spread(pod.Labels["app"])
	}
	if d.oneIn(5) {
		spec.Affinity.PodAffinity = &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: d.terms(namespaces)}
	}
	if d.oneIn(6) {
		spec.Affinity.PodAntiAffinity = &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: d.terms(namespaces)}
	}
	return pod
}

func priorityClass(prefix string, priority int, preempts bool) string {
	return fmt.Sprintf("%s-%d-%t", prefix, priority, preempts)
}

func (d draws) app() string { return d.oneOf("web", "web", "db", "cache") }

func (d draws) volumes() (volumes []corev1.Volume) {
	for _, i := range d.Perm(claimCount)[:1+d.IntN(2)] {
		volume := volumeOf(fmt.Sprint("data-", i))
		volume.Name = fmt.Sprint("data-", i)
		volumes = append(volumes, volume)
	}
	return volumes
}

func (d draws) addHostPort(spec *corev1.PodSpec) {
	ports := []corev1.ContainerPort{{
		ContainerPort: 80, HostPort: []int32{80, 80, 80, 443}[d.IntN(4)],
		Protocol: corev1.Protocol(d.oneOf("", "TCP", "TCP", "UDP")), HostIP: d.oneOf("", "0.0.0.0", "127.0.0.1", "127.0.0.2"),
	}}
	switch d.IntN(5) {
	case 0:
		spec.InitContainers = []corev1.Container{{Name: "init", Image: "app", Ports: ports}}
	case 1:
		spec.InitContainers = []corev1.Container{{Name: "sidecar", Image: "app", Ports: ports, RestartPolicy: new(corev1.ContainerRestartPolicyAlways)}}
	default:
		spec.Containers[0].Ports = ports
	}
}

// topologyKeys returns one or two that differ.
func (d draws) topologyKeys() []string {
	keys := []string{corev1.LabelHostname, corev1.LabelTopologyZone, rack}
	d.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
	if d.oneIn(4) {
		return keys[:2]
	}
	return keys[:1]
}

// selector mostly selects the app.
func (d draws) selector(app string) *metav1.LabelSelector {
	expression := func(operator metav1.LabelSelectorOperator, values ...string) *metav1.LabelSelector {
		return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "app", Operator: operator, Values: values}}}
	}
	switch d.IntN(12) {
	case 0:
		return nil
	case 1:
		return &metav1.LabelSelector{}
	case 2:
		return expression(metav1.LabelSelectorOpIn, app, d.app())
	case 3:
		return expression(metav1.LabelSelectorOpNotIn, d.app())
	}
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}
}

func (d draws) spread(app string) (constraints []corev1.TopologySpreadConstraint) {
	policy := func() *corev1.NodeInclusionPolicy {
		return []*corev1.NodeInclusionPolicy{nil, new(corev1.NodeInclusionPolicyHonor), new(corev1.NodeInclusionPolicyIgnore)}[d.IntN(3)]
	}
	for _, key := range d.topologyKeys() {
		constraint := corev1.TopologySpreadConstraint{
			TopologyKey: key, MaxSkew: []int32{1, 1, 2}[d.IntN(3)], WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: d.selector(app),
			NodeAffinityPolicy: policy(), NodeTaintsPolicy: policy(),
		}
		if d.oneIn(10) {
			constraint.WhenUnsatisfiable = corev1.ScheduleAnyway
		} else if d.oneIn(3) {
			constraint.MinDomains = new(2 + d.Int32N(4))
		}
		if constraint.LabelSelector != nil && d.oneIn(3) {
			constraint.MatchLabelKeys = []string{"revision"}
		}
		constraints = append(constraints, constraint)
	}
	return constraints
}

func (d draws) terms(namespaces []string) (terms []corev1.PodAffinityTerm) {
	for _, key := range d.topologyKeys() {
		term := corev1.PodAffinityTerm{TopologyKey: key, LabelSelector: d.selector(d.app())}
		if d.oneIn(4) {
			term.Namespaces = []string{d.oneOf(namespaces...)}
		}
		if d.oneIn(4) {
			term.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"team": d.oneOf("0", "1")}}
		} else if d.oneIn(8) {
			term.NamespaceSelector = &metav1.LabelSelector{}
		}
		if term.LabelSelector != nil && d.oneIn(8) {
			term.MatchLabelKeys = []string{"revision"}
		} else if term.LabelSelector != nil && d.oneIn(8) {
			term.MismatchLabelKeys = []string{"revision"}
		}
		terms = append(terms, term)
	}
	return terms
}

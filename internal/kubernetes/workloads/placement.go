package workloads

import (
	"cmp"
	"encoding/json"
	"slices"
	"unique"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// Placement is the part of a pod's spec that makes its place depend on other pods. The zero value has no rules.
//
// It is one word long. The rules are kept as interned JSON, so all the pods of a workload share one copy, which a Layout parses once.
type Placement struct{ encoded unique.Handle[string] }

// placementSpec holds required rules only, since the others never keep a pod off a Node.
type placementSpec struct {
	Spread       []spreadSpec `json:",omitempty"`
	Affinity     []termSpec   `json:",omitempty"`
	AntiAffinity []termSpec   `json:",omitempty"`
	Ports        []hostPort   `json:",omitempty"`
	// Ephemeral names the generic ephemeral volumes, which count towards a Node's volume limit.
	Ephemeral     []string `json:",omitempty"`
	NeverPreempts bool     `json:",omitempty"`
}

// termSpec names some pods, and the Node label whose values are the domains in which they are counted.
type termSpec struct {
	TopologyKey string
	Pods        selectorSpec
}

// selectorSpec selects pods by their labels, in the listed namespaces and in those that NamespaceSelector matches.
type selectorSpec struct {
	Labels            *metav1.LabelSelector `json:",omitempty"`
	Namespaces        []string              `json:",omitempty"`
	NamespaceSelector *metav1.LabelSelector `json:",omitempty"`
}

type spreadSpec struct {
	termSpec
	MaxSkew, MinDomains          int
	HonorsAffinity, HonorsTaints bool
}

type hostPort struct {
	// Address is empty for all of a Node's addresses.
	Address  string
	Protocol corev1.Protocol
	Number   int32
}

func (p hostPort) clashesWith(other hostPort) bool {
	sameAddress := p.Address == other.Address || p.Address == "" || other.Address == ""
	return p.Number == other.Number && p.Protocol == other.Protocol && sameAddress
}

// PlacementOf keeps a pod's hard topology spread, required pod affinity and anti-affinity, host ports and preemption policy.
func PlacementOf(pod *corev1.Pod) Placement {
	affinity := pick.Value(pod.Spec.Affinity)
	spec := placementSpec{
		Spread:        spreadOf(pod),
		Affinity:      termsOf(pod, pick.Value(affinity.PodAffinity).RequiredDuringSchedulingIgnoredDuringExecution),
		AntiAffinity:  termsOf(pod, pick.Value(affinity.PodAntiAffinity).RequiredDuringSchedulingIgnoredDuringExecution),
		Ports:         hostPortsOf(&pod.Spec),
		NeverPreempts: pick.Value(pod.Spec.PreemptionPolicy) == corev1.PreemptNever,
	}
	for _, volume := range pod.Spec.Volumes {
		if volume.Ephemeral != nil {
			spec.Ephemeral = append(spec.Ephemeral, volume.Name)
		}
	}
	encoded := encode(spec)
	if encoded == "{}" {
		return Placement{}
	}
	return Placement{unique.Make(encoded)}
}

// encode cannot fail, since its arguments hold only strings, numbers and booleans.
func encode[T placementSpec | []selectorSpec | termSpec](spec T) string {
	encoded, _ := json.Marshal(spec)
	return string(encoded)
}

func (p Placement) decode() (spec placementSpec) {
	if p != (Placement{}) {
		_ = json.Unmarshal([]byte(p.encoded.Value()), &spec) // only encode writes this text
	}
	return spec
}

func spreadOf(pod *corev1.Pod) []spreadSpec {
	var specs []spreadSpec
	for _, constraint := range pod.Spec.TopologySpreadConstraints {
		if constraint.WhenUnsatisfiable != corev1.DoNotSchedule {
			continue
		}
		pods := selectorSpec{Labels: spreadSelectorOf(pod, constraint), Namespaces: []string{pod.Namespace}}
		specs = append(specs, spreadSpec{
			termSpec:       termSpec{TopologyKey: constraint.TopologyKey, Pods: pods},
			MaxSkew:        int(constraint.MaxSkew),
			MinDomains:     max(int(pick.Value(constraint.MinDomains)), 1),
			HonorsAffinity: pick.Value(constraint.NodeAffinityPolicy) != corev1.NodeInclusionPolicyIgnore,
			HonorsTaints:   pick.Value(constraint.NodeTaintsPolicy) == corev1.NodeInclusionPolicyHonor,
		})
	}
	return specs
}

// spreadSelectorOf adds the pod's own values of matchLabelKeys. It returns nil, which selects no pod, for an empty selector too.
func spreadSelectorOf(pod *corev1.Pod, constraint corev1.TopologySpreadConstraint) *metav1.LabelSelector {
	selector := constraint.LabelSelector.DeepCopy()
	if selector == nil {
		return nil
	}
	for _, key := range constraint.MatchLabelKeys {
		if value, has := pod.Labels[key]; has {
			own := metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{value}}
			selector.MatchExpressions = append(selector.MatchExpressions, own)
		}
	}
	if len(selector.MatchLabels)+len(selector.MatchExpressions) == 0 {
		return nil
	}
	return selector
}

// termsOf has no need of a term's matchLabelKeys and mismatchLabelKeys, which the API server has merged into its selector.
func termsOf(pod *corev1.Pod, terms []corev1.PodAffinityTerm) []termSpec {
	var specs []termSpec
	for _, term := range terms {
		pods := selectorSpec{Labels: term.LabelSelector, Namespaces: term.Namespaces, NamespaceSelector: term.NamespaceSelector}
		if len(term.Namespaces) == 0 && term.NamespaceSelector == nil {
			pods.Namespaces = []string{pod.Namespace}
		}
		specs = append(specs, termSpec{TopologyKey: term.TopologyKey, Pods: pods})
	}
	return specs
}

// hostPortsOf leaves out the init containers that end before the pod runs.
func hostPortsOf(spec *corev1.PodSpec) []hostPort {
	sidecars := pick.Where(spec.InitContainers, func(container corev1.Container) bool {
		return pick.Value(container.RestartPolicy) == corev1.ContainerRestartPolicyAlways
	})
	var ports []hostPort
	for _, container := range slices.Concat(sidecars, spec.Containers) {
		for _, port := range container.Ports {
			if port.HostIP == "0.0.0.0" {
				port.HostIP = ""
			}
			if port.HostPort > 0 {
				ports = append(ports, hostPort{Address: port.HostIP, Protocol: cmp.Or(port.Protocol, corev1.ProtocolTCP), Number: port.HostPort})
			}
		}
	}
	return ports
}

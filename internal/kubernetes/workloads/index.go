package workloads

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// podIndex knows which pods each rule selects. That does not depend on where the pods are, so a Layout shares it with its clones.
// It only grows: a pod or a rule is added when a Layout first meets it.
type podIndex struct {
	cluster *Cluster
	pods    []*indexedPod
	byPod   map[*Pod]*indexedPod
	rules   map[Placement]*podRules
	// groups and antiTerms are found by the JSON of what they select.
	groups    map[string]*podGroup
	antiTerms map[string]*antiTerm
	// byLabel files each group under a label that its pods must have, so that a new pod is held against few groups.
	// Those that need no particular label are under the zero value.
	byLabel map[label][]*podGroup
	// lowestPriority is at most that of any pod. It spares most pods the search for one to preempt.
	lowestPriority int32
}

type label struct{ key, value string }

// indexedPod is a pod with its parsed rules.
type indexedPod struct {
	*Pod
	// id is its position in podIndex.pods.
	id      int
	rules   *podRules
	groups  []*podGroup
	volumes []csiVolume
}

type csiVolume struct{ driver, name string }

// podRules is a parsed Placement.
type podRules struct {
	placementSpec
	// spreadGroups has an entry for each of Spread.
	spreadGroups []*podGroup
	// partners are the pods that match all the terms of Affinity. It is nil if there is no term.
	partners  *podGroup
	antiTerms []*antiTerm
}

// antiTerm keeps two groups of pods out of each other's domains.
type antiTerm struct {
	topologyKey      string
	owners, selected *podGroup
}

// podGroup is a set of pods, on a Node or not.
type podGroup struct {
	// selectors must all match. The owners of an antiTerm have none, and are listed as they are met.
	selectors []podSelector
	members   []*indexedPod
	// avoidedBy are the terms that select this group.
	avoidedBy []*antiTerm
}

func (g *podGroup) has(pod *indexedPod) bool { return slices.Contains(pod.groups, g) }

func (g *podGroup) add(pod *indexedPod) {
	if !g.has(pod) {
		g.members = append(g.members, pod)
		pod.groups = append(pod.groups, g)
	}
}

type podSelector struct {
	labels, namespaceLabels labels.Selector
	namespaces              []string
}

func newPodIndex(cluster *Cluster) *podIndex {
	index := &podIndex{
		cluster: cluster, byPod: make(map[*Pod]*indexedPod, len(cluster.Pods)), rules: map[Placement]*podRules{},
		groups: map[string]*podGroup{}, antiTerms: map[string]*antiTerm{}, byLabel: map[label][]*podGroup{},
	}
	// The rules come first, because a group that is added later has to look at every pod.
	for _, pod := range cluster.Pods {
		index.rulesOf(pod.Placement)
	}
	return index
}

// of returns a pod's entry, which it adds if there is none.
func (x *podIndex) of(pod *Pod) *indexedPod {
	if known := x.byPod[pod]; known != nil {
		return known
	}
	added := &indexedPod{Pod: pod, id: len(x.pods), rules: x.rulesOf(pod.Placement)}
	added.volumes = x.volumesOf(added)
	x.pods = append(x.pods, added)
	x.byPod[pod] = added
	x.lowestPriority = min(x.lowestPriority, pod.Priority)
	for _, term := range added.rules.antiTerms {
		term.owners.add(added)
	}
	for _, group := range x.byLabel[label{}] {
		x.addIfSelected(group, added)
	}
	for key, value := range pod.Labels {
		for _, group := range x.byLabel[label{key, value}] {
			x.addIfSelected(group, added)
		}
	}
	return added
}

func (x *podIndex) volumesOf(pod *indexedPod) []csiVolume {
	claims := slices.Clip(pod.Claims)
	for _, name := range pod.rules.Ephemeral {
		claims = append(claims, Claim{Namespace: pod.Namespace, Name: pod.Name + "-" + name})
	}
	var volumes []csiVolume
	for _, claim := range claims {
		bound := x.cluster.Volumes[claim]
		volume := csiVolume{driver: bound.Driver, name: bound.Name}
		if volume.driver != "" && !slices.Contains(volumes, volume) {
			volumes = append(volumes, volume)
		}
	}
	return volumes
}

func (x *podIndex) rulesOf(placement Placement) *podRules {
	if known := x.rules[placement]; known != nil {
		return known
	}
	rules := &podRules{placementSpec: placement.decode()}
	for _, spread := range rules.Spread {
		rules.spreadGroups = append(rules.spreadGroups, x.groupOf(spread.Pods))
	}
	var partners []selectorSpec
	for _, term := range rules.Affinity {
		partners = append(partners, term.Pods)
	}
	if len(partners) > 0 {
		rules.partners = x.groupOf(partners...)
	}
	for _, term := range rules.AntiAffinity {
		rules.antiTerms = append(rules.antiTerms, x.antiTermOf(term))
	}
	x.rules[placement] = rules
	return rules
}

func (x *podIndex) antiTermOf(spec termSpec) *antiTerm {
	key := encode(spec)
	if known := x.antiTerms[key]; known != nil {
		return known
	}
	term := &antiTerm{topologyKey: spec.TopologyKey, owners: &podGroup{}, selected: x.groupOf(spec.Pods)}
	term.selected.avoidedBy = append(term.selected.avoidedBy, term)
	x.antiTerms[key] = term
	return term
}

// groupOf returns the pods that all the selectors match.
func (x *podIndex) groupOf(specs ...selectorSpec) *podGroup {
	key := encode(specs)
	if known := x.groups[key]; known != nil {
		return known
	}
	group := &podGroup{}
	for _, spec := range specs {
		selector := podSelector{labels: parseSelector(spec.Labels), namespaces: spec.Namespaces}
		if spec.NamespaceSelector != nil {
			selector.namespaceLabels = parseSelector(spec.NamespaceSelector)
		}
		group.selectors = append(group.selectors, selector)
	}
	x.groups[key] = group
	needed := x.rarestLabel(group.selectors[0].labels)
	x.byLabel[needed] = append(x.byLabel[needed], group)
	for _, pod := range x.pods {
		x.addIfSelected(group, pod)
	}
	return group
}

// rarestLabel returns, of the labels that a selector insists on, the one with the fewest groups so far. It is zero if there is none.
func (x *podIndex) rarestLabel(selector labels.Selector) (rarest label) {
	requirements, _ := selector.Requirements()
	for _, requirement := range requirements {
		operator, values := requirement.Operator(), requirement.ValuesUnsorted()
		if (operator != selection.Equals && operator != selection.In) || len(values) != 1 {
			continue
		}
		needed := label{requirement.Key(), values[0]}
		if rarest == (label{}) || len(x.byLabel[needed]) < len(x.byLabel[rarest]) {
			rarest = needed
		}
	}
	return rarest
}

func parseSelector(selector *metav1.LabelSelector) labels.Selector {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return labels.Nothing()
	}
	return parsed
}

func (x *podIndex) addIfSelected(group *podGroup, pod *indexedPod) {
	for _, selector := range group.selectors {
		if !x.coversNamespace(selector, pod.Namespace) || !selector.labels.Matches(labels.Set(pod.Labels)) {
			return
		}
	}
	group.add(pod)
}

func (x *podIndex) coversNamespace(selector podSelector, namespace string) bool {
	if slices.Contains(selector.namespaces, namespace) {
		return true
	}
	if selector.namespaceLabels == nil {
		return false
	}
	known := x.cluster.Namespaces[namespace]
	if known == nil {
		known = map[string]string{corev1.LabelMetadataName: namespace} // every namespace has this label
	}
	return selector.namespaceLabels.Matches(labels.Set(known))
}

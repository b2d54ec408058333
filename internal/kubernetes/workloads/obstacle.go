package workloads

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
)

// Obstacle says why a pod cannot run on the configured machine, and what to do about it.
type Obstacle struct {
	Pod    *Pod
	Reason string
}

// Explain says why a Node refuses a lifted pod, and what to do about it. The text goes after the pod's name, as an Obstacle's Reason does.
// It is empty if the pod fits.
func (l *Layout) Explain(pod *Pod, name string) string {
	refusal, node := l.Refusal(pod, name), l.node(name)
	switch refusal.Rule {
	case NoRule:
		return ""
	case NotReadyRule:
		return fmt.Sprintf("cannot run on Node %s, which is not ready. Repair or replace that Node", name)
	case CordonRule:
		return fmt.Sprintf("cannot run on Node %s, which is cordoned or about to go. Keep that Node uncordoned, or add one", name)
	case RoomRule:
		if !node.isEmpty() {
			return fmt.Sprintf("requests more %s than is free. Add a Node, choose a larger type, or lower the request", refusal.Subject)
		}
		return fmt.Sprintf("requests more %s than an empty Node has beside its DaemonSets. Choose a larger type, or lower the request", refusal.Subject)
	case PortRule:
		return fmt.Sprintf("needs the host port %s, which another pod uses. Keep a Node for each pod with that port, or change the port", refusal.Subject)
	case VolumeLimitRule:
		if node.VolumeLimits[refusal.Subject] == 0 {
			return fmt.Sprintf("has a volume of the driver %s, which this type cannot mount. Choose a type that can", refusal.Subject)
		}
		return fmt.Sprintf("would take a Node past its limit of %s of the driver %s. Add a Node, or use fewer volumes",
			problem.Count(node.VolumeLimits[refusal.Subject], "volume"), refusal.Subject)
	case SpreadRule, PodAffinityRule, AntiAffinityRule:
		return explainDomains(node, refusal)
	default:
		return l.index.cluster.explainBar(pod, node.object, refusal)
	}
}

func explainDomains(node *layoutNode, refusal Refusal) string {
	key := refusal.Subject
	if _, has := node.Labels[key]; !has {
		return fmt.Sprintf("has a %s rule on the label %s, which the Node lacks. Give the pool that label, or change the topologyKey", refusal.Rule, key)
	}
	switch refusal.Rule {
	case SpreadRule:
		return fmt.Sprintf("would break its topology spread constraint on %s. Make room where it has the fewest pods, "+
			"set nodeTaintsPolicy: Honor if it cannot use the Nodes there, or relax maxSkew, minDomains or whenUnsatisfiable", key)
	case PodAffinityRule:
		return fmt.Sprintf("has required pod affinity on %s, and finds no room beside a pod that it selects. "+
			"Make room for both, or make the affinity preferred", key)
	default:
		return fmt.Sprintf("is kept away by required pod anti-affinity on %s, its own or another pod's. "+
			"Add a Node with another value of that label, or make the anti-affinity preferred", key)
	}
}

// explainBar puts a refusal of barredBy into words.
func (c *Cluster) explainBar(pod *Pod, node *corev1.Node, refusal Refusal) string {
	switch refusal.Rule {
	case TaintRule:
		taint, _ := untolerated(pod, node.Spec.Taints, keepsPodsOut)
		return fmt.Sprintf("does not tolerate the taint %s. Add a toleration, or remove the taint", taint.ToString())
	case SelectorRule:
		return "has a node selector or required node affinity that " + whichLabels(pod, node, c.Node(pod.Node)) + ". Change it first"
	default:
		volume := c.Volumes[Claim{Namespace: pod.Namespace, Name: refusal.Subject}]
		return fmt.Sprintf("has the volume %s (claim %s), which is tied to another zone or to one Node. Move its data first", volume.Name, refusal.Subject)
	}
}

// whichLabels finds the label of its present Node that a pod would miss.
func whichLabels(pod *Pod, next *corev1.Node, before *Node) string {
	var needed []string
	for _, key := range slices.Sorted(maps.Keys(pick.Value(before).Labels)) {
		restored := next.DeepCopy()
		metav1.SetMetaDataLabel(&restored.ObjectMeta, key, before.Labels[key])
		if selects(pod, restored) {
			needed = append(needed, key+"="+before.Labels[key])
		}
	}
	if len(needed) == 0 {
		return "the labels will not match"
	}
	return "needs the label " + strings.Join(needed, " or ") + ", which will be gone"
}

package kubelets

import (
	"cmp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// These are reasons for which a container waits.
const (
	containerCreating = "ContainerCreating"
	crashLoop         = "CrashLoopBackOff"
)

// BootRule leaves the Nodes of some machines Ready, but keeps their pods from being ready.
// A crash ends a pod that is never restarted, such as a Job's, in the phase Failed.
// A machine must match both NodeType and UserData, and an empty one matches every machine.
type BootRule struct {
	NodeType string `json:"node_type"`
	// UserData is text in the user data that the machine booted with.
	// An SKS node has none, so its kubelet-image-gc setting, in JSON, stands in.
	UserData string `json:"user_data"`
	// PodLabels limits the rule to the pods that have them all, such as those of one workload.
	PodLabels map[string]string `json:"pod_labels"`
	// After lets each pod run, and be ready, for so long first. The control route reads it from a text such as "30s".
	After time.Duration `json:"-"`
	// DaemonSets breaks their pods too.
	DaemonSets bool `json:"daemon_sets"`
	// Reason is why the containers are waiting. It defaults to CrashLoopBackOff.
	Reason string `json:"reason"`
	// Taint is the key of a NoSchedule taint that the Nodes have, as kubelet's --register-with-taints
	// would give them. A rule that has one leaves the pods alone.
	Taint string `json:"taint"`
}

// AddBootRule applies to the pods that already run, too.
func (k *Kubelets) AddBootRule(rule BootRule) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.rules = append(k.rules, rule)
}

// ClearBootRules lets the pods recover.
func (k *Kubelets) ClearBootRules() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.rules = nil
}

// failureOf returns why a pod that has run for so long cannot be ready on this machine, or nothing if it can.
func (k *Kubelets) failureOf(kubelet *kubelet, pod *corev1.Pod, age time.Duration) string {
	if _, crashes := pod.Annotations[CrashAnnotation]; crashes {
		return crashLoop
	}
	for _, rule := range k.rules {
		if rule.matches(kubelet) && rule.breaks(pod) && age >= rule.After {
			return cmp.Or(rule.Reason, crashLoop)
		}
	}
	return ""
}

func (r BootRule) breaks(pod *corev1.Pod) bool {
	spared := r.Taint != "" || (staysOnNode(pod) && !r.DaemonSets)
	return !spared && labels.SelectorFromValidatedSet(r.PodLabels).Matches(labels.Set(pod.Labels))
}

// bootTaints returns the taints that the rules give to the machine's Node.
func (k *Kubelets) bootTaints(kubelet *kubelet) []corev1.Taint {
	var taints []corev1.Taint
	for _, rule := range k.rules {
		if rule.Taint != "" && rule.matches(kubelet) {
			taints = append(taints, corev1.Taint{Key: rule.Taint, Effect: corev1.TaintEffectNoSchedule})
		}
	}
	return taints
}

// matches accepts Kapsule's spelling of a type too, which is pro2_xs for PRO2-XS.
func (r BootRule) matches(kubelet *kubelet) bool {
	sameType := r.NodeType == "" || strings.EqualFold(strings.ReplaceAll(r.NodeType, "_", "-"), kubelet.nodeType)
	return sameType && strings.Contains(kubelet.bootUserData, r.UserData)
}

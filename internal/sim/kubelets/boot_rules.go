package kubelets

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// CrashAnnotation keeps the pod that has it from becoming ready, on any machine.
const CrashAnnotation = "kubepool-sim/crash"

const crashLoop = "CrashLoopBackOff"

// BootRule leaves the Nodes of some machines Ready, but keeps their pods from being ready.
// A machine must match both NodeType and UserData, and an empty one matches every machine.
type BootRule struct {
	NodeType string `json:"node_type"`
	// UserData is text in the user data that the machine booted with.
	// An SKS node has none, so its kubelet-image-gc setting, in JSON, stands in.
	UserData string `json:"user_data"`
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

// failureOf returns why the pod cannot be ready on this machine, or nothing if it can.
func (k *Kubelets) failureOf(kubelet *kubelet, pod *corev1.Pod) string {
	if _, crashes := pod.Annotations[CrashAnnotation]; crashes {
		return crashLoop
	}
	for _, rule := range k.rules {
		if rule.Taint == "" && rule.matches(kubelet) && (rule.DaemonSets || !staysOnNode(pod)) {
			return cmp.Or(rule.Reason, crashLoop)
		}
	}
	return ""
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

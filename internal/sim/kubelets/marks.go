package kubelets

import (
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// marks are the labels and taints that the cloud puts on a Node.
type marks struct {
	labels map[string]string
	taints []corev1.Taint
}

func (k *Kubelets) wantedMarks(kubelet *kubelet) marks {
	wanted := marks{labels: map[string]string{}, taints: slices.Concat(kubelet.taints, k.bootTaints(kubelet))}
	if kubelet.keepsOldLabels {
		maps.Copy(wanted.labels, kubelet.applied.labels)
	}
	maps.Copy(wanted.labels, kubelet.labels)
	if time.Since(kubelet.joinedAt) < k.settings.StartupTaintTime {
		for _, taint := range kubelet.startupTaints {
			// A startup taint is only ever set when the Node registers.
			if !kubelet.up || slices.Contains(kubelet.applied.taints, taint) {
				wanted.taints = append(wanted.taints, taint)
			}
		}
	}
	return wanted
}

// syncMarks writes to the Node only when the cloud's own marks have changed.
func (k *Kubelets) syncMarks(ctx context.Context, kubelet *kubelet) error {
	wanted := k.wantedMarks(kubelet)
	if maps.Equal(wanted.labels, kubelet.applied.labels) && slices.Equal(wanted.taints, kubelet.applied.taints) {
		return nil
	}
	node, err := k.ownNode(ctx, kubelet)
	if err == nil && node != nil {
		wanted.applyTo(node, kubelet.applied)
		_, err = k.client.CoreV1().Nodes().Update(ctx, node, metav1.UpdateOptions{})
	}
	if err == nil {
		kubelet.applied = wanted
	}
	return err
}

// applyTo makes only the changes from previous to m, and so keeps whatever others have put on the Node.
func (m marks) applyTo(node *corev1.Node, previous marks) {
	for key, value := range previous.labels {
		if _, kept := m.labels[key]; !kept && node.Labels[key] == value {
			delete(node.Labels, key)
		}
	}
	for key, value := range m.labels {
		if old, had := previous.labels[key]; !had || old != value {
			metav1.SetMetaDataLabel(&node.ObjectMeta, key, value)
		}
	}
	for _, taint := range previous.taints {
		if !slices.Contains(m.taints, taint) {
			node.Spec.Taints = without(node.Spec.Taints, taint)
		}
	}
	for _, taint := range m.taints {
		if !slices.Contains(previous.taints, taint) {
			node.Spec.Taints = append(without(node.Spec.Taints, taint), taint)
		}
	}
}

// without removes the taint with the same key and effect.
func without(taints []corev1.Taint, removed corev1.Taint) []corev1.Taint {
	return slices.DeleteFunc(taints, func(taint corev1.Taint) bool { return taint.MatchTaint(&removed) })
}

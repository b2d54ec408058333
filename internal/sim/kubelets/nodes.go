package kubelets

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// kubelet is what we remember of a machine that has joined.
type kubelet struct {
	machine
	// name is its Node's.
	name         string
	bootUserData string
	joinedAt     time.Time
	// up is whether its Node was last reported Ready.
	up bool
	// gpusPending is whether its Node has yet to offer the machine's GPUs.
	gpusPending bool

	applied        marks
	leaseRenewedAt time.Time
	pods           map[types.UID]*podTimes
	// attachments is keyed by the name of the PersistentVolume.
	attachments               map[string]*attachment
	drainStartedAt, evictedAt time.Time
}

// syncNodes handles the machines that are gone first, because kops gives their names to new ones.
func (k *Kubelets) syncNodes(ctx context.Context, machines []machine) {
	exists := map[string]bool{}
	for _, m := range machines {
		exists[m.providerID] = true
	}
	for providerID, kubelet := range k.kubelets {
		if !exists[providerID] {
			k.check(k.removeNode(ctx, kubelet))
		}
	}
	for _, m := range machines {
		k.check(k.syncNode(ctx, m))
	}
}

func (k *Kubelets) syncNode(ctx context.Context, m machine) error {
	kubelet := k.kubelets[m.providerID]
	if kubelet == nil {
		return k.join(ctx, m)
	}
	kubelet.machine = m
	if !m.running {
		return k.powerOff(ctx, kubelet)
	}
	if !kubelet.up {
		return k.powerOn(ctx, kubelet)
	}
	k.check(k.syncMarks(ctx, kubelet))
	k.check(k.reportGPUs(ctx, kubelet))
	return k.renewLease(ctx, kubelet)
}

func (k *Kubelets) join(ctx context.Context, m machine) error {
	if !m.running {
		if m.drainingID != "" {
			// It has no Node, so there is nothing to drain.
			k.cloud.Kapsule.FinishDrain(m.drainingID)
		}
		return nil
	}
	joining := &kubelet{machine: m, name: nodeName(m.hostname), bootUserData: m.userData, attachments: map[string]*attachment{}}
	if err := k.register(ctx, joining); err != nil {
		return err
	}
	k.kubelets[m.providerID] = joining
	return nil
}

// powerOn registers the Node again if someone has deleted it. A real kubelet too does that only when it starts.
func (k *Kubelets) powerOn(ctx context.Context, kubelet *kubelet) error {
	node, err := k.ownNode(ctx, kubelet)
	if err != nil {
		return err
	}
	if node == nil {
		return k.register(ctx, kubelet)
	}
	err = k.setReady(ctx, node, corev1.ConditionTrue)
	kubelet.up = err == nil
	return err
}

// powerOff records what the machine took down with it, and does at once what the node controller does after its grace period.
func (k *Kubelets) powerOff(ctx context.Context, kubelet *kubelet) error {
	if !kubelet.up {
		return nil
	}
	pods, err := k.movablePods(ctx, kubelet)
	if err != nil {
		return err
	}
	node, err := k.ownNode(ctx, kubelet)
	if err == nil && node != nil {
		err = k.setReady(ctx, node, corev1.ConditionUnknown)
	}
	if ignoreNotFound(err) != nil {
		return err
	}
	kubelet.up = false
	for _, pod := range pods {
		if pod.Status.Phase == corev1.PodRunning {
			k.report.KilledPods = append(k.report.KilledPods, pod.Namespace+"/"+pod.Name)
		}
	}
	for volume := range kubelet.attachments {
		k.report.UndetachedVolumes = append(k.report.UndetachedVolumes, volume)
	}
	return nil
}

// removeNode does what the cloud controller manager does about a machine that is gone.
func (k *Kubelets) removeNode(ctx context.Context, kubelet *kubelet) error {
	if err := k.powerOff(ctx, kubelet); err != nil {
		return err
	}
	for volume := range kubelet.attachments {
		if err := k.detach(ctx, kubelet, volume); err != nil {
			return err
		}
	}
	node, err := k.ownNode(ctx, kubelet)
	if err == nil && node != nil {
		err = k.client.CoreV1().Nodes().Delete(ctx, node.Name, metav1.DeleteOptions{})
	}
	if ignoreNotFound(err) != nil {
		return err
	}
	delete(k.kubelets, kubelet.providerID)
	k.removedNodes[kubelet.name] = true
	for _, other := range k.kubelets {
		if other.up {
			delete(k.removedNodes, other.name)
		}
	}
	return nil
}

// ownNode returns nil if the Node has been deleted, or if its name now belongs to another machine.
func (k *Kubelets) ownNode(ctx context.Context, kubelet *kubelet) (*corev1.Node, error) {
	node, err := k.client.CoreV1().Nodes().Get(ctx, kubelet.name, metav1.GetOptions{})
	if err != nil || node.Spec.ProviderID != kubelet.providerID {
		return nil, ignoreNotFound(err)
	}
	return node, nil
}

func (k *Kubelets) setReady(ctx context.Context, node *corev1.Node, status corev1.ConditionStatus) error {
	for i, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			node.Status.Conditions[i] = readyCondition(status)
		}
	}
	_, err := k.client.CoreV1().Nodes().UpdateStatus(ctx, node, metav1.UpdateOptions{})
	return err
}

func readyCondition(status corev1.ConditionStatus) corev1.NodeCondition {
	reason := "KubeletReady"
	if status != corev1.ConditionTrue {
		reason = "NodeStatusUnknown"
	}
	now := metav1.Now()
	return corev1.NodeCondition{Type: corev1.NodeReady, Status: status, Reason: reason, LastHeartbeatTime: now, LastTransitionTime: now}
}

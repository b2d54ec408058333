package kubelets

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

// These are a real kubelet's defaults.
const (
	leaseInterval = 10 * time.Second
	leaseSeconds  = 40
)

const gpuResource = "nvidia.com/gpu"

var notInHostnames = regexp.MustCompile(`[^a-z0-9.-]`)

// nodeName makes a machine's name fit for a Node, and for the value of its hostname label.
func nodeName(hostname string) string {
	name := notInHostnames.ReplaceAllString(strings.ToLower(hostname), "-")
	return strings.Trim(name[:min(len(name), 63)], ".-")
}

func (k *Kubelets) register(ctx context.Context, kubelet *kubelet) error {
	kubelet.joinedAt = time.Now()
	capacity, allocatable := kubelet.resources()
	kubelet.gpusPending = kubelet.gpus > 0 && k.settings.GPUTime > 0
	if kubelet.gpusPending {
		delete(capacity, gpuResource)
		delete(allocatable, gpuResource)
	}
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: kubelet.name, Labels: map[string]string{corev1.LabelHostname: kubelet.name}},
		Spec:       corev1.NodeSpec{ProviderID: kubelet.providerID},
		Status: corev1.NodeStatus{
			Capacity: capacity, Allocatable: allocatable, Conditions: []corev1.NodeCondition{readyCondition(corev1.ConditionTrue)},
			NodeInfo: corev1.NodeSystemInfo{
				KubeletVersion: "v" + kubelet.version, OperatingSystem: "linux", Architecture: kubelet.labels[corev1.LabelArchStable],
			},
		},
	}
	wanted := k.wantedMarks(kubelet)
	wanted.applyTo(node, marks{})
	if _, err := k.client.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{}); err != nil {
		return fmt.Errorf("registering %s: %w", kubelet.providerID, err)
	}
	kubelet.up = true
	kubelet.applied = wanted
	delete(k.removedNodes, kubelet.name)
	return nil
}

// resources reserves on every cloud what Kapsule's autoscaler routes say, so that a Node agrees with its template.
func (m machine) resources() (capacity, allocatable corev1.ResourceList) {
	list := func(millicores, memory, disk int64) corev1.ResourceList {
		resources := corev1.ResourceList{
			corev1.ResourceCPU:              *resource.NewMilliQuantity(millicores, resource.DecimalSI),
			corev1.ResourceMemory:           *resource.NewQuantity(memory, resource.BinarySI),
			corev1.ResourceEphemeralStorage: *resource.NewQuantity(max(disk, 0), resource.DecimalSI),
			corev1.ResourcePods:             *resource.NewQuantity(m.maxPods, resource.DecimalSI),
		}
		if m.gpus > 0 {
			resources[gpuResource] = *resource.NewQuantity(m.gpus, resource.DecimalSI)
		}
		return resources
	}
	reservedMemory := min(kapsule.ReservedMemory, m.memory/2)
	capacity = list(m.cpus*1000, m.memory, m.disk)
	allocatable = list(m.cpus*1000-kapsule.ReservedMillicores, m.memory-reservedMemory, m.disk-kapsule.ReservedStorage)
	return capacity, allocatable
}

// reportGPUs plays a device plugin that starts after its Node has registered.
func (k *Kubelets) reportGPUs(ctx context.Context, kubelet *kubelet) error {
	if !kubelet.gpusPending || time.Since(kubelet.joinedAt) < k.settings.GPUTime {
		return nil
	}
	node, err := k.ownNode(ctx, kubelet)
	if err == nil && node != nil {
		node.Status.Capacity, node.Status.Allocatable = kubelet.resources()
		_, err = k.client.CoreV1().Nodes().UpdateStatus(ctx, node, metav1.UpdateOptions{})
	}
	kubelet.gpusPending = err != nil
	return err
}

// renewLease keeps the node controller from marking the Node as unreachable.
func (k *Kubelets) renewLease(ctx context.Context, kubelet *kubelet) error {
	node, err := k.nodes.Get(kubelet.name)
	if err != nil || time.Since(kubelet.leaseRenewedAt) < leaseInterval {
		return err
	}
	leases := k.client.CoordinationV1().Leases(corev1.NamespaceNodeLease)
	lease, err := leases.Get(ctx, node.Name, metav1.GetOptions{})
	absent := apierrors.IsNotFound(err)
	if err != nil && !absent {
		return err
	}
	lease.Name = node.Name
	lease.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID}}
	lease.Spec = coordinationv1.LeaseSpec{
		HolderIdentity: new(node.Name), LeaseDurationSeconds: new(int32(leaseSeconds)), RenewTime: new(metav1.NowMicro()),
	}
	if absent {
		_, err = leases.Create(ctx, lease, metav1.CreateOptions{})
	} else {
		_, err = leases.Update(ctx, lease, metav1.UpdateOptions{})
	}
	if err == nil {
		kubelet.leaseRenewedAt = time.Now()
	}
	return err
}

package kubelets

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/exoscale"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/instance"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

const (
	defaultMaxPods = 110
	// kopsDiskSize is what every kops server reports, whatever its root volume.
	kopsDiskSize = 50 * catalog.GB
)

// machine is a simulated machine of any cloud, in the terms of its Node.
type machine struct {
	providerID, hostname, version string
	nodeType, userData            string
	running                       bool

	cpus, memory, gpus, disk, maxPods int64

	labels                map[string]string
	taints, startupTaints []corev1.Taint
	// keepsOldLabels means that a label stays on the Node after the cloud has dropped it.
	keepsOldLabels bool

	// drainingID is the Kapsule node's ID while Kapsule drains it, for at most drainLimit.
	drainingID string
	drainLimit time.Duration
}

func (k *Kubelets) machines() []machine {
	return slices.Concat(k.kapsuleMachines(), k.kopsMachines(), k.exoscaleMachines())
}

func (k *Kubelets) kapsuleMachines() []machine {
	var machines []machine
	for _, w := range k.cloud.Kapsule.Workers() {
		m := machine{
			providerID: w.ProviderID, hostname: w.Name, version: w.Version, nodeType: w.Hardware.Name, userData: w.UserData, running: w.Running,
			cpus: int64(w.Hardware.CPUs), memory: int64(w.Hardware.RAM), gpus: int64(w.Hardware.GPUs),
			disk: int64(w.DiskSize), maxPods: int64(w.MaxPods),
			labels: w.Labels, taints: scalewayTaints(w.Taints), startupTaints: scalewayTaints(w.StartupTaints), drainLimit: w.DrainLimit,
		}
		if w.Draining {
			m.drainingID = w.ID
		}
		machines = append(machines, m)
	}
	return machines
}

func scalewayTaints(taints []kapsule.Taint) []corev1.Taint {
	var converted []corev1.Taint
	for _, t := range taints {
		converted = append(converted, corev1.Taint{Key: t.Key, Value: t.Value, Effect: corev1.TaintEffect(t.Effect)})
	}
	return converted
}

func (k *Kubelets) kopsMachines() []machine {
	var machines []machine
	for _, server := range k.cloud.Instance.Servers() {
		labels, taints := kapsule.ReadTags(server.Tags)
		group := labels["kops.k8s.io/instance-group"]
		if group == "" {
			continue
		}
		unlock := k.cloud.Lock()
		hardware := k.cloud.Catalog.Hardware(server.Zone, server.Type)
		unlock()

		labels["kops.k8s.io/instancegroup"] = group
		if labels["kops.k8s.io/role"] == "ControlPlane" {
			labels["node-role.kubernetes.io/control-plane"] = ""
			taints = append(taints, kapsule.Taint{Key: "node-role.kubernetes.io/control-plane", Effect: "NoSchedule"})
		}
		maps.Copy(labels, standardLabels(hardware.KubernetesArch(), server.Type, server.Zone, core.RegionOf(server.Zone)))
		machines = append(machines, machine{
			providerID: server.ProviderID(), hostname: server.Name, version: kapsule.ClusterVersion, nodeType: server.Type,
			userData: server.UserData["cloud-init"], running: server.State == instance.Running,
			cpus: int64(hardware.CPUs), memory: int64(hardware.RAM), gpus: int64(hardware.GPUs), disk: kopsDiskSize, maxPods: defaultMaxPods,
			labels: labels, taints: scalewayTaints(taints), keepsOldLabels: true,
		})
	}
	return machines
}

func (k *Kubelets) exoscaleMachines() []machine {
	snapshot := k.cloud.Exoscale.Snapshot()
	isNodepool := map[string]bool{}
	for _, pool := range snapshot.Pools {
		isNodepool[pool.ID] = pool.ClusterID != ""
	}
	var machines []machine
	for _, member := range snapshot.Instances {
		userData, _ := base64.StdEncoding.DecodeString(member.Spec.UserData) // The API has checked it.
		typeLabel := strings.ReplaceAll(strings.TrimPrefix(member.Type, "standard."), ".", "-")
		m := machine{
			providerID: member.ProviderID, hostname: member.Name, version: kapsule.ClusterVersion, nodeType: member.Type,
			userData: string(userData), running: member.State == exoscale.StateRunning,
			cpus: int64(member.Hardware.CPUs), memory: int64(member.Hardware.Memory), gpus: int64(member.Hardware.GPUs),
			disk: int64(member.Spec.DiskSize) * catalog.GiB, maxPods: defaultMaxPods,
			labels: standardLabels("amd64", typeLabel, member.Zone, member.Zone), keepsOldLabels: true,
		}
		if isNodepool[member.PoolID] {
			m.addNodepoolSettings(member)
		}
		machines = append(machines, m)
	}
	return machines
}

// addNodepoolSettings uses what the node pool held when the member was made. An instance pool's labels reach no Node.
func (m *machine) addNodepoolSettings(member exoscale.Instance) {
	spec := member.Spec
	m.version = member.Version
	m.userData = string(spec.KubeletImageGC)
	maps.Copy(m.labels, spec.Labels)
	m.labels["node.exoscale.net/nodepool-id"] = member.PoolID
	for _, key := range slices.Sorted(maps.Keys(spec.Taints)) {
		taint := spec.Taints[key]
		m.taints = append(m.taints, corev1.Taint{Key: key, Value: taint.Value, Effect: corev1.TaintEffect(taint.Effect)})
	}
	if spec.KubeletMaxPods != nil {
		m.maxPods = int64(*spec.KubeletMaxPods)
	}
}

func standardLabels(arch, nodeType, zone, region string) map[string]string {
	return map[string]string{
		corev1.LabelOSStable: "linux", corev1.LabelArchStable: arch, corev1.LabelInstanceTypeStable: nodeType,
		corev1.LabelTopologyZone: zone, corev1.LabelTopologyRegion: region,
	}
}

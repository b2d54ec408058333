package kubelets

import (
	"slices"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/exoscale"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

// Settings say how the kubelets behave. The delays are in wall time.
type Settings struct {
	PodStartTime, PodStopTime time.Duration
	// RestartTime is the first delay between the restarts of a container that crashes. Each later one is twice the last.
	RestartTime time.Duration
	// GPUTime is how long a new Node is Ready before its device plugin reports its GPUs.
	GPUTime time.Duration
	// StartupTaintTime is how long a new Node keeps its pool's startup taints.
	StartupTaintTime time.Duration
	DetachTime       time.Duration
	// HoldDetaches keeps unused volumes attached for as long as their machine exists.
	HoldDetaches bool
	// RefuseKubeconfig answers the clouds' kubeconfig routes with a 403.
	RefuseKubeconfig bool
	// DocumentedDrainsOnly has Kapsule drain no node of a deleted pool, and follow the mode shrink_drains for a lowered size.
	DocumentedDrainsOnly bool
}

func defaultSettings() Settings {
	return Settings{
		PodStartTime: 100 * time.Millisecond, PodStopTime: 50 * time.Millisecond, RestartTime: time.Second,
		StartupTaintTime: 300 * time.Millisecond, DetachTime: 300 * time.Millisecond, DocumentedDrainsOnly: true,
	}
}

// Configure changes the settings. They also apply to what is already under way.
func (k *Kubelets) Configure(edit func(*Settings)) {
	k.mu.Lock()
	defer k.mu.Unlock()
	edit(&k.settings)
	k.configureCloud()
}

// configureCloud passes on the settings that the simulated APIs act on.
func (k *Kubelets) configureCloud() {
	drains := kapsule.AllDrains
	if k.settings.DocumentedDrainsOnly {
		drains = kapsule.DocumentedDrains
	}
	k.cloud.Kapsule.SetRealDrains(drains)

	served := k.kubeconfig
	if k.settings.RefuseKubeconfig {
		served = nil
	}
	_ = k.cloud.Exoscale.SetKubeconfig(exoscale.ClusterID, served) // A test may have deleted the cluster.
	// One that leads nowhere is handed out as it is.
	if throughGateway, err := k.gateway.leadTo(served); err == nil {
		served = throughGateway
	}
	k.cloud.Kapsule.SetKubeconfig(served)
}

// Report lists the harm that removing machines has done, in order.
type Report struct {
	// ForcedDrains names the Nodes that Kapsule removed at the end of the grace period, with pods still on them.
	ForcedDrains []string `json:"forced_drains"`
	// KilledPods names, as namespace/name, the pods that were running when their machine stopped or went.
	// It leaves out the pods of DaemonSets and static pods.
	KilledPods []string `json:"killed_pods"`
	// UndetachedVolumes names the PersistentVolumes that were attached when their machine stopped or went.
	UndetachedVolumes []string `json:"undetached_volumes"`
}

// Report covers every machine that has stopped or gone by now.
func (k *Kubelets) Report() Report {
	k.Sync()
	k.mu.Lock()
	defer k.mu.Unlock()
	return Report{slices.Clone(k.report.ForcedDrains), slices.Clone(k.report.KilledPods), slices.Clone(k.report.UndetachedVolumes)}
}

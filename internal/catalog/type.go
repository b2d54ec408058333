package catalog

import (
	"slices"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
)

// Units of the API: disks are decimal and memory is binary.
const (
	GB  = 1_000_000_000
	GiB = 1 << 30
)

// Type is a node type in one zone. CPU is in cores and sizes are bytes.
type Type struct {
	// Name is spelled as the Instance API does: DEV1-M.
	Name        string
	Arch        string
	CPU, Memory int64
	GPU         int64
	GPUName     string
	GPUMemory   int64
	// MaxLocalStorage is 0 for a type with no local disk.
	MinLocalStorage, MaxLocalStorage int64
	BlockStorage, FileStorage        bool
	Offer

	altNames []string
}

// Stock is the level that the API advertises, or empty when it gives none.
type Stock string

// The stock levels.
const (
	Available Stock = "available"
	Scarce    Stock = "scarce"
	Shortage  Stock = "shortage"
)

// Is reports whether the name, in any spelling, means this type.
func (t Type) Is(name string) bool {
	same := func(other string) bool { return scaleway.SameType(name, other) }
	return same(t.Name) || slices.ContainsFunc(t.altNames, same)
}

// Capacity returns what the type offers to pods.
func (t Type) Capacity() scaling.Capacity {
	return scaling.Capacity{Arch: t.Arch, CPUs: t.CPU, Memory: t.Memory, GPUs: t.GPU}
}

// ExternalType is the type of a Kosmos pool, whose machines are not Scaleway's.
const ExternalType = "external"

// IsExternal reports ExternalType in any spelling.
func IsExternal(name string) bool { return strings.EqualFold(name, ExternalType) }

// AllowedOnKapsule reports whether a pool may use the type. Kapsule names three
// types as having too little memory; others that have no more are ruled out with them.
func (t Type) AllowedOnKapsule() bool {
	return t.Memory > 2*GiB && !refusedByKapsule(t.Name)
}

func refusedByKapsule(name string) bool {
	name = scaleway.InstanceType(name)
	return name == "DEV1-S" || name == "PLAY2-PICO" || strings.HasPrefix(name, "STARDUST")
}

// KubernetesArch is the architecture as the label kubernetes.io/arch spells it.
func (t Type) KubernetesArch() string { return kubernetesArch(t.Arch) }

const fileStorageDriver = "filestorage.csi.scaleway.com"

// Hardware describes the type to the checks of pods. It returns nil for nil.
func (t *Type) Hardware() *workloads.Hardware {
	if t == nil {
		return nil
	}
	hardware := &workloads.Hardware{Type: t.Name, Arch: t.KubernetesArch(), MilliCPU: t.CPU * 1000, Memory: t.Memory, GPU: t.GPU}
	if !t.FileStorage {
		hardware.UnusableDrivers = []string{fileStorageDriver}
	}
	return hardware
}

func kubernetesArch(arch string) string {
	if arch == "x86_64" {
		return "amd64"
	}
	return arch
}

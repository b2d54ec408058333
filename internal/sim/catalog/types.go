package catalog

import (
	_ "embed"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/wire"
)

// Units of the API: disks are decimal and memory is binary.
const (
	GB  = 1_000_000_000
	GiB = 1 << 30
)

// Availability is the stock level that the API advertises.
type Availability string

// The stock levels.
const (
	Available Availability = "available"
	Scarce    Availability = "scarce"
	Shortage  Availability = "shortage"
)

// Type is a server type in one zone. Sizes are bytes.
type Type struct {
	Name, Arch         string
	CPUs, RAM, GPUs    uint64
	LocalMin, LocalMax uint64
	// Prices are euros, spelled as the API prints them.
	HourlyPrice, MonthlyPrice json.Number
	EndOfService              bool
	// Availability is empty for a type that the availability route leaves out.
	Availability Availability

	altName, gpuName                                     string
	gpuMemory, scratch, scratchVolumes, fileSystems      uint64
	internalBandwidth, internetBandwidth, blockBandwidth uint64
	withdrawn, limited                                   bool
	stock                                                int

	// Only the product catalog shows these.
	replacements []string
	endOfLife    time.Time
	unpriced     bool
}

// KubernetesArch is the type's architecture as the label kubernetes.io/arch spells it.
func (t Type) KubernetesArch() string {
	if t.Arch == "arm64" {
		return "arm64"
	}
	return "amd64"
}

// table holds figures that Scaleway published in July and August 2026.
//
//go:embed types.csv
var table string

// gpuTable holds the GPU types of the zones that table lacks, as published in July 2026.
//
//go:embed gpu_types.csv
var gpuTable string

var (
	typesByZone    = sync.OnceValue(func() map[string][]Type { return parseTypes(table) })
	gpuTypesByZone = sync.OnceValue(func() map[string][]Type { return parseTypes(gpuTable) })
)

// retiredType is no longer sold, but the product catalog of fr-par-1 still lists it and names its successor.
// The recorded product has no hardware.
var retiredType = Type{
	Name: "ENT1-S", HourlyPrice: "0.29", MonthlyPrice: "211.7",
	withdrawn: true, replacements: []string{"POP2-8C-32G"}, endOfLife: time.Date(2025, time.September, 1, 0, 0, 0, 0, time.UTC),
}

// startingTypes lists a zone's types by name. A zone with no table of its own
// borrows that of fr-par-1, except for the GPU types, which few zones sell.
func startingTypes(zone string) []Type {
	const model = "fr-par-1"
	types := slices.Clone(typesByZone()[zone])
	if types == nil {
		types = wire.Where(typesByZone()[model], func(t Type) bool { return t.GPUs == 0 })
		types = append(types, gpuTypesByZone()[zone]...)
	}
	if zone == model {
		types = append(types, retiredType)
	}
	slices.SortFunc(types, func(a, b Type) int { return strings.Compare(a.Name, b.Name) })
	return types
}

func parseTypes(csv string) map[string][]Type {
	zones := map[string][]Type{}
	lines := strings.Fields(csv)
	columns := map[string]int{}
	for i, name := range strings.Split(lines[0], ",") {
		columns[name] = i
	}
	for _, line := range lines[1:] {
		cells := strings.Split(line, ",")
		text := func(column string) string { return cells[columns[column]] }
		number := func(column string) uint64 {
			n, err := strconv.ParseUint(text(column), 10, 64)
			if err != nil {
				panic(err)
			}
			return n
		}
		zones[text("zone")] = append(zones[text("zone")], Type{
			Name: text("name"), Arch: text("arch"), altName: text("alt_name"),
			CPUs: number("cpus"), RAM: number("ram_gib") * GiB,
			GPUs: number("gpus"), gpuName: text("gpu_name"), gpuMemory: number("gpu_gib") * GiB,
			LocalMin: number("local_min_gb") * GB, LocalMax: number("local_max_gb") * GB,
			scratch: number("scratch_gb") * GB, scratchVolumes: number("scratch_volumes"),
			fileSystems:       number("file_systems"),
			internalBandwidth: number("internal_mbps") * 1e6, internetBandwidth: number("internet_mbps") * 1e6,
			blockBandwidth: number("block_bandwidth"),
			HourlyPrice:    json.Number(text("hourly")), MonthlyPrice: json.Number(text("monthly")),
			EndOfService: text("end_of_service") == "true",
			Availability: Availability(text("availability")),
		})
	}
	return zones
}

package catalog

import (
	"encoding/json"
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

func (c *Catalog) route() {
	const products = "GET /instance/v1/zones/{zone}/products/"
	c.cloud.Handle(products+"servers", c.ifPermitted(c.listTypes))
	c.cloud.Handle(products+"servers/availability", c.ifPermitted(c.listAvailability))
	c.cloud.Handle(products+"volumes", listVolumeTypes)
	c.cloud.HandleOpen("GET /product-catalog/v2alpha1/public-catalog/products", c.listProducts)
	core.Control(c.cloud, "PATCH /_sim/catalog/{zone}/{type}", func(r *core.Request, change Change) (any, error) {
		return nil, c.Update(r.Zone(), r.PathValue("type"), change)
	})
	core.Action(c.cloud, "PATCH /_sim/catalog/parts/{id}", func(part string, body struct {
		HourlyPrice string `json:"hourly_price"`
	}) error {
		return c.SetPartPrice(Part(part), body.HourlyPrice)
	})
}

// ifPermitted stands in for a key that has Kubernetes permissions only.
func (c *Catalog) ifPermitted(h core.Handler) core.Handler {
	return func(r *core.Request) (any, error) {
		if c.cloud.World().Modes.ReadServerTypes == core.Refuse {
			return nil, core.PermissionsDenied("compute_servers", "read")
		}
		return h(r)
	}
}

type sizeRange struct {
	Min uint64 `json:"min_size"`
	Max uint64 `json:"max_size"`
}

type gpuInfo struct {
	Manufacturer string `json:"gpu_manufacturer"`
	Name         string `json:"gpu_name"`
	Memory       uint64 `json:"gpu_memory"`
}

type capabilities struct {
	BootTypes       []string `json:"boot_types"`
	PlacementGroups bool     `json:"placement_groups"`
	BlockStorage    bool     `json:"block_storage"`
	HotSnapshots    bool     `json:"hot_snapshots_local_volume"`
	PrivateNetwork  int      `json:"private_network"`
	MaxFileSystems  uint64   `json:"max_file_systems"`
}

type networkInterface struct {
	Internal uint64 `json:"internal_bandwidth"`
	Internet uint64 `json:"internet_bandwidth"`
}

type network struct {
	IPv6       bool               `json:"ipv6_support"`
	Internal   uint64             `json:"sum_internal_bandwidth"`
	Internet   uint64             `json:"sum_internet_bandwidth"`
	Interfaces []networkInterface `json:"interfaces"`
}

type wireType struct {
	AltNames       []string             `json:"alt_names"`
	Arch           string               `json:"arch"`
	CPUs           uint64               `json:"ncpus"`
	RAM            uint64               `json:"ram"`
	GPUs           uint64               `json:"gpu"`
	GPUInfo        *gpuInfo             `json:"gpu_info"`
	MIGProfile     *string              `json:"mig_profile"`
	Volumes        sizeRange            `json:"volumes_constraint"`
	PerVolume      map[string]sizeRange `json:"per_volume_constraint"`
	Scratch        uint64               `json:"scratch_storage_max_size"`
	ScratchVolumes uint64               `json:"scratch_storage_max_volumes_count"`
	MonthlyPrice   *json.Number         `json:"monthly_price"`
	HourlyPrice    *json.Number         `json:"hourly_price"`
	Capabilities   capabilities         `json:"capabilities"`
	Network        network              `json:"network"`
	BlockBandwidth uint64               `json:"block_bandwidth"`
	EndOfService   bool                 `json:"end_of_service"`
}

func (t Type) render(prices core.TypePrice) wireType {
	w := wireType{
		AltNames: []string{}, Arch: t.Arch, CPUs: t.CPUs, RAM: t.RAM, GPUs: t.GPUs,
		Volumes: sizeRange{t.LocalMin, t.LocalMax}, PerVolume: map[string]sizeRange{"l_ssd": {}},
		Scratch: t.scratch, ScratchVolumes: t.scratchVolumes,
		Capabilities: capabilities{
			BootTypes: []string{"local", "rescue"}, PlacementGroups: true, BlockStorage: true,
			HotSnapshots: t.LocalMax > 0, PrivateNetwork: 8, MaxFileSystems: t.fileSystems,
		},
		Network:        network{true, t.internalBandwidth, t.internetBandwidth, []networkInterface{{t.internalBandwidth, t.internetBandwidth}}},
		BlockBandwidth: t.blockBandwidth, EndOfService: t.EndOfService,
	}
	switch prices {
	case core.PriceListed:
		w.HourlyPrice, w.MonthlyPrice = &t.HourlyPrice, &t.MonthlyPrice
	case core.PriceZero:
		w.HourlyPrice, w.MonthlyPrice = new(json.Number("0")), new(json.Number("0"))
	}
	if t.altName != "" {
		w.AltNames = []string{t.altName}
	}
	if t.GPUs > 0 {
		w.GPUInfo = &gpuInfo{"NVIDIA", t.gpuName, t.gpuMemory}
	}
	if t.LocalMax > 0 {
		w.PerVolume["l_ssd"] = sizeRange{GB, 800 * GB}
	}
	return w
}

// serversPage answers with one page of types, as a map by name.
func serversPage[T any](r *core.Request, types []Type, entry func(Type) T) (any, error) {
	page, err := core.InstancePage(r, types)
	servers := map[string]T{}
	for _, t := range page {
		servers[t.Name] = entry(t)
	}
	return map[string]map[string]T{"servers": servers}, err
}

func (c *Catalog) listTypes(r *core.Request) (any, error) {
	prices := c.cloud.World().Modes.ServerTypePrice
	return serversPage(r, c.Types(r.Zone()), func(t Type) wireType { return t.render(prices) })
}

func (t Type) advertised() Availability {
	if t.limited && t.stock == 0 {
		return Shortage
	}
	return t.Availability
}

func (c *Catalog) listAvailability(r *core.Request) (any, error) {
	types := slices.DeleteFunc(c.Types(r.Zone()), func(t Type) bool { return t.advertised() == "" })
	return serversPage(r, types, func(t Type) map[string]Availability {
		return map[string]Availability{"availability": t.advertised()}
	})
}

func listVolumeTypes(r *core.Request) (any, error) {
	type volumeType struct {
		name         string
		DisplayName  string            `json:"display_name"`
		Capabilities map[string]bool   `json:"capabilities"`
		Constraints  map[string]uint64 `json:"constraints"`
	}
	page, err := core.InstancePage(r, []volumeType{
		{"l_ssd", "Local SSD", map[string]bool{"snapshot": true}, map[string]uint64{"min": GB, "max": 800 * GB}},
		{"scratch", "Scratch Storage", map[string]bool{"snapshot": false}, map[string]uint64{"min": GB, "max": 60_000 * GB}},
	})
	volumes := map[string]volumeType{}
	for _, v := range page {
		volumes[v.name] = v
	}
	return map[string]map[string]volumeType{"volumes": volumes}, err
}

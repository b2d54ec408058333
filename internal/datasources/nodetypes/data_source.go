// Package nodetypes is the data source kubepool_node_types.
package nodetypes

import (
	"cmp"
	"context"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/scaleway/scaleway-sdk-go/scw"
	"github.com/shopspring/decimal"

	"github.com/kubepool/terraform-provider-kubepool/internal/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/clients"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/computed"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/diags"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/sources"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

// New makes the data source.
func New() datasource.DataSource {
	return sources.New("node_types", sourceSchema, (*clients.Clients).Scaleway, read)
}

type model struct {
	Zone           types.String            `tfsdk:"zone"`
	Zones          types.Set               `tfsdk:"zones"`
	MinCPU         types.Float64           `tfsdk:"min_cpu"`
	MinMemoryGiB   types.Float64           `tfsdk:"min_memory_gib"`
	MinGPU         types.Int64             `tfsdk:"min_gpu"`
	Arch           types.String            `tfsdk:"arch"`
	MaxHourlyPrice types.Number            `tfsdk:"max_hourly_price"`
	KapsuleOnly    types.Bool              `tfsdk:"kapsule_only"`
	InStock        types.Bool              `tfsdk:"in_stock"`
	EndOfService   types.Bool              `tfsdk:"include_end_of_service"`
	AllowEmpty     types.Bool              `tfsdk:"allow_empty"`
	Prefer         types.String            `tfsdk:"prefer"`
	Types          []nodeType              `tfsdk:"types"`
	Best           *nodeType               `tfsdk:"best"`
	VolumePrices   map[string]types.Number `tfsdk:"volume_gb_hourly_prices"`
	AddressPrice   types.Number            `tfsdk:"public_ip_hourly_price"`
}

type nodeType struct {
	Name         string       `tfsdk:"name"`
	CPU          int64        `tfsdk:"cpu"`
	Memory       int64        `tfsdk:"memory"`
	MemoryGiB    float64      `tfsdk:"memory_gib"`
	GPU          int64        `tfsdk:"gpu"`
	GPUName      types.String `tfsdk:"gpu_name"`
	GPUMemory    types.Int64  `tfsdk:"gpu_memory"`
	Arch         types.String `tfsdk:"arch"`
	LocalStorage int64        `tfsdk:"local_storage"`
	BlockStorage bool         `tfsdk:"block_storage"`
	FileStorage  bool         `tfsdk:"file_storage"`
	Kapsule      bool         `tfsdk:"kapsule"`
	Stock        types.String `tfsdk:"stock"`
	HourlyPrice  types.Number `tfsdk:"hourly_price"`
	MonthlyPrice types.Number `tfsdk:"monthly_price"`
	Currency     types.String `tfsdk:"currency"`
	EndOfService bool         `tfsdk:"end_of_service"`
	Replacements types.List   `tfsdk:"recommended_replacements"`
}

func newNodeType(t catalog.Type, stock catalog.Stock) nodeType {
	out := nodeType{
		Name: t.Name, CPU: t.CPU, Memory: t.Memory, MemoryGiB: float64(t.Memory) / catalog.GiB,
		GPU: t.GPU, GPUName: values.String(t.GPUName), GPUMemory: values.Positive(t.GPUMemory), Arch: values.String(t.Arch),
		LocalStorage: t.MaxLocalStorage, BlockStorage: t.BlockStorage, FileStorage: t.FileStorage,
		Kapsule: t.AllowedOnKapsule(), Stock: values.String(string(stock)),
		HourlyPrice: computed.Decimal(t.HourlyPrice), Currency: computed.Currency(t.HourlyPrice, catalog.Currency),
		EndOfService: t.EndOfService, Replacements: values.List(t.Replacements),
	}
	if t.HourlyPrice != nil {
		out.MonthlyPrice = values.Number(t.HourlyPrice.Mul(decimal.NewFromInt(scaling.HoursPerMonth)))
	}
	return out
}

func read(ctx context.Context, account *clients.Scaleway, config *model) diag.Diagnostics {
	if names := values.Strings(config.Zones); len(names) > 0 {
		if config.Zone.ValueString() != "" {
			return diags.Problems(problem.Errorf("zones", "Both zone and zones are set", "They are two ways to say the same. Remove zone."))
		}
		return config.fill(ctx, account.Catalog, scaleway.Zones(names))
	}
	zone := cmp.Or(scw.Zone(config.Zone.ValueString()), account.Zone)
	if config.Zone.IsNull() {
		config.Zone = types.StringValue(zone.String())
	}
	return config.fill(ctx, account.Catalog, []scw.Zone{zone})
}

func (m *model) fill(ctx context.Context, c *catalog.Catalog, zones []scw.Zone) (found diag.Diagnostics) {
	// Messages name the zones where they would name one.
	zone := zones[0]
	if len(zones) > 1 {
		zone = scw.Zone("all of " + strings.Join(values.Strings(m.Zones), ", "))
	}
	listing, err := c.ListInAll(ctx, zones)
	if err != nil {
		return diags.Error("Cannot list the node types", err)
	}
	found = diags.Problems(listing.Warnings...)
	m.VolumePrices, m.AddressPrice = map[string]types.Number{}, computed.Decimal(listing.Parts().Address)
	for kind, price := range listing.Parts().Volumes {
		m.VolumePrices[kind] = values.Number(price)
	}
	stock, err := c.StockInAll(ctx, zones)
	if err != nil {
		if m.InStock.ValueBool() || ctx.Err() != nil {
			return diags.Error("Cannot read the stock", err)
		}
		found.AddWarning("Stock is left out", err.Error())
	}
	matching, err := catalog.Filter{
		MinCPU: m.MinCPU.ValueFloat64(), MinMemoryGiB: m.MinMemoryGiB.ValueFloat64(), MinGPU: m.MinGPU.ValueInt64(), Arch: m.Arch.ValueString(),
		MaxHourlyPrice: values.Decimal(m.MaxHourlyPrice), KapsuleOnly: m.KapsuleOnly.ValueBool(), InStock: m.InStock.ValueBool(),
		EndOfService: m.EndOfService.ValueBool(),
	}.Apply(zone, listing.Types, stock)
	if err != nil {
		m.Types = []nodeType{}
		for _, noMatch := range problem.From("No node type matches", err) {
			noMatch.Warning = m.AllowEmpty.ValueBool()
			found.Append(diags.Problems(noMatch)...)
		}
		return found
	}
	for _, t := range matching {
		m.Types = append(m.Types, newNodeType(t, stock[t.Name]))
	}
	prefer := m.Prefer.ValueString()
	best, chosen := catalog.Best(matching, prefer)
	if !chosen {
		found.AddWarning("No type can be called the best",
			"Scaleway gives no price for any of the matching types in "+zone.String()+", so best is null. Set prefer to the one that you want.")
		return found
	}
	m.Best = new(newNodeType(best, stock[best.Name]))
	if prefer != "" && !best.Is(prefer) {
		found.Append(diags.Problems(problem.Warnf("prefer", "The preferred type does not qualify",
			"%q %s, so best is %s. A pool that follows best will roll to it; set prefer to the type that you now want.",
			prefer, whyNot(listing.Find(prefer), zone), best.Name))...)
	}
	return found
}

func whyNot(preferred *catalog.Type, zone scw.Zone) string {
	switch {
	case preferred == nil:
		return "is not sold in " + zone.String()
	case !preferred.EndOfService:
		return "does not pass the filters"
	case len(preferred.Replacements) > 0:
		return "is at end of service (Scaleway recommends " + strings.Join(preferred.Replacements, " or ") + ")"
	}
	return "is at end of service"
}

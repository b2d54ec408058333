// Package exoscaletypes is the data source kubepool_exoscale_instance_types.
package exoscaletypes

import (
	"cmp"
	"context"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/float64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/exoscale"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/check"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/clients"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/computed"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/diags"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/exoglue"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/sources"
)

// New makes the data source.
func New() datasource.DataSource {
	return sources.New("exoscale_instance_types", sourceSchema, (*clients.Clients).Exoscale, read)
}

type model struct {
	Zone                types.String   `tfsdk:"zone"`
	Family              types.String   `tfsdk:"family"`
	MinCPU              types.Int64    `tfsdk:"min_cpu"`
	MinMemoryGiB        types.Float64  `tfsdk:"min_memory_gib"`
	MinGPU              types.Int64    `tfsdk:"min_gpu"`
	IncludeUnauthorized types.Bool     `tfsdk:"include_unauthorized"`
	Currency            types.String   `tfsdk:"currency"`
	Types               []instanceType `tfsdk:"types"`
}

type instanceType struct {
	ID          string       `tfsdk:"id"`
	Name        string       `tfsdk:"name"`
	Family      string       `tfsdk:"family"`
	Size        string       `tfsdk:"size"`
	CPU         int64        `tfsdk:"cpu"`
	Memory      int64        `tfsdk:"memory"`
	GPU         int64        `tfsdk:"gpu"`
	Authorized  bool         `tfsdk:"authorized"`
	Zones       []string     `tfsdk:"zones"`
	HourlyPrice types.Number `tfsdk:"hourly_price"`
}

func sourceSchema() schema.Schema {
	least := func(description string) schema.Attribute {
		return schema.Int64Attribute{Optional: true, Validators: []validator.Int64{int64validator.AtLeast(0)}, MarkdownDescription: description}
	}
	return schema.Schema{
		MarkdownDescription: "The instance types of an Exoscale zone, with their list prices.",
		Attributes: map[string]schema.Attribute{
			"zone":    exoglue.Zone("The zone that must offer the types."),
			"family":  schema.StringAttribute{Optional: true, MarkdownDescription: "Only this family, such as `standard`, `cpu` or `memory`."},
			"min_cpu": least("The fewest cores."),
			"min_gpu": least("The fewest GPUs."),
			"min_memory_gib": schema.Float64Attribute{
				Optional: true, Validators: []validator.Float64{float64validator.AtLeast(0)}, MarkdownDescription: "The least memory, in GiB.",
			},
			"include_unauthorized": schema.BoolAttribute{Optional: true, MarkdownDescription: "Also list the types that this organization may not use. Defaults to false."},
			"currency": schema.StringAttribute{
				Optional: true, Validators: check.Optional(exoscale.CheckCurrency), MarkdownDescription: "`CHF`, `USD` or `EUR`, the default.",
			},
			"types": computed.Objects("The types that pass the filters, the smallest first: by GPUs, cores, memory and name.", computed.Attributes{
				"id":           computed.String("The type's UUID."),
				"name":         computed.String("`family.size`, as `instance_type` takes it."),
				"family":       computed.String("Its family."),
				"size":         computed.String("Its size."),
				"cpu":          computed.Int("Cores."),
				"memory":       computed.Int("Memory in bytes."),
				"gpu":          computed.Int("GPUs."),
				"authorized":   computed.Bool("Whether this organization may use it."),
				"zones":        computed.Strings("All the zones that offer it."),
				"hourly_price": computed.Number("List price of one instance for an hour, without its disk. Null if the list has none."),
			}),
		},
	}
}

func read(ctx context.Context, client *exoscale.Client, m *model) diag.Diagnostics {
	zone := exoglue.ResolveZone(&m.Zone, client)
	all, err := client.Types(ctx, zone)
	if err != nil {
		return diags.Error("Cannot list the instance types", err)
	}
	var warnings diag.Diagnostics
	prices, err := client.Prices(ctx, cmp.Or(m.Currency.ValueString(), exoscale.DefaultCurrency))
	if err != nil {
		warnings.AddWarning("Prices could not be read", "Could not "+err.Error()+". Every price is null.")
	}
	m.Types = []instanceType{}
	for _, t := range all {
		if t.In(zone) && m.accepts(t) {
			m.Types = append(m.Types, instanceType{
				ID: t.ID, Name: t.Name(), Family: t.Family, Size: t.Size, CPU: t.CPUs, Memory: t.Memory, GPU: t.GPUs, Authorized: t.Authorized, Zones: t.Zones,
				HourlyPrice: computed.Decimal(prices.OfType(t.Name())),
			})
		}
	}
	return warnings
}

func (m *model) accepts(t exoscale.Type) bool {
	family := m.Family.ValueString()
	return (t.Authorized || m.IncludeUnauthorized.ValueBool()) && (family == "" || strings.EqualFold(family, t.Family)) &&
		t.CPUs >= m.MinCPU.ValueInt64() && t.GPUs >= m.MinGPU.ValueInt64() && float64(t.Memory) >= m.MinMemoryGiB.ValueFloat64()*catalog.GiB
}

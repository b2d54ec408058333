package nodetypes

import (
	"github.com/hashicorp/terraform-plugin-framework-validators/float64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/check"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/computed"
)

func sourceSchema() schema.Schema {
	notNegative := []validator.Float64{float64validator.AtLeast(0)}
	nodeType := computed.Attributes{
		"name":          computed.String("The type, spelled like `PRO2-XXS`. Any `node_type` argument takes it."),
		"cpu":           computed.Int("Cores."),
		"memory":        computed.Int("Memory in bytes. Pods get less than this."),
		"memory_gib":    schema.Float64Attribute{Computed: true, MarkdownDescription: "The same in GiB."},
		"gpu":           computed.Int("Number of GPUs."),
		"gpu_name":      computed.String("Model of the GPUs, such as `L4`."),
		"gpu_memory":    computed.Int("Memory of one GPU, in bytes."),
		"arch":          computed.String("`x86_64` or `arm64`."),
		"local_storage": computed.Int("The largest local (`l_ssd`) disk, in bytes; 0 for a type that has none."),
		"block_storage": computed.Bool("Whether the type takes Block Storage volumes."),
		"file_storage":  computed.Bool("Whether the type can mount File Storage."),
		"kapsule":       computed.Bool("Whether a Kapsule pool may use the type."),
		"stock":         computed.String("`available`, `scarce` or `shortage`; null when Scaleway gives no level."),
		"hourly_price":  computed.Number("List price of one machine for an hour, without volumes and addresses."),
		"monthly_price": computed.Number("The price of 730 hours."),
		"currency":      computed.String("`EUR`, or null when there is no price."),

		"end_of_service":           computed.Bool("Whether Scaleway is retiring the type."),
		"recommended_replacements": computed.Strings("The types that Scaleway recommends in place of this one."),
	}
	return schema.Schema{
		MarkdownDescription: "The Scaleway node types of a zone that meet your requirements, cheapest first. " +
			"When none matches, the error names the filter that emptied the list.",
		Attributes: map[string]schema.Attribute{
			"zone": schema.StringAttribute{
				Optional: true, Computed: true, Validators: check.Optional(scaleway.CheckZone),
				MarkdownDescription: "Types, prices and stock differ by zone. Defaults to the provider's.",
			},
			"zones": schema.SetAttribute{
				Optional: true, ElementType: types.StringType, Validators: check.Zones(),
				MarkdownDescription: "The alternative to `zone`: only the types that all of these sell. Each has its highest price and its lowest stock among them.",
			},
			"min_cpu": schema.Float64Attribute{Optional: true, Validators: notNegative, MarkdownDescription: "The fewest cores."},
			"min_memory_gib": schema.Float64Attribute{
				Optional: true, Validators: notNegative,
				MarkdownDescription: "The least memory of the machine, in GiB. The system takes part of it: to find a type that fits given pods, use `kubepool_scale_up_plan`.",
			},
			"min_gpu": schema.Int64Attribute{Optional: true, Validators: []validator.Int64{int64validator.AtLeast(0)}, MarkdownDescription: "The fewest GPUs."},
			"arch": schema.StringAttribute{
				Optional:            true,
				MarkdownDescription: "`x86_64` (or `amd64`) or `arm64`. Set it unless your images run on both: the cheapest type is often an Arm one.",
			},
			"max_hourly_price": schema.NumberAttribute{Optional: true, MarkdownDescription: "The highest list price of one machine, in euros an hour."},
			"kapsule_only":     schema.BoolAttribute{Optional: true, MarkdownDescription: "Leave out the types that have too little memory for Kapsule. Defaults to false."},
			"in_stock": schema.BoolAttribute{
				Optional:            true,
				MarkdownDescription: "Keep only the types whose stock is `available` or `scarce`. Stock changes from day to day, and `best` changes with it even under `prefer`. Defaults to false.",
			},
			"include_end_of_service": schema.BoolAttribute{
				Optional:            true,
				MarkdownDescription: "Also list the types that Scaleway is retiring. Such a type is `best` only under `prefer`, or when no other matches. Defaults to false.",
			},
			"allow_empty": schema.BoolAttribute{
				Optional:            true,
				MarkdownDescription: "When no type matches, warn instead of failing: `types` is then empty and `best` is null. Defaults to false.",
			},
			"prefer": schema.StringAttribute{
				Optional:            true,
				MarkdownDescription: "A type that stays `best` for as long as it passes the filters, so that a price move or a new type replaces no pool. When it does not pass, the plan warns.",
			},
			"volume_gb_hourly_prices": schema.MapAttribute{
				Computed: true, ElementType: types.NumberType,
				MarkdownDescription: "List price of one GB of a volume for an hour, by its type, such as `sbs_5k`. With `zones`, it is that of the first.",
			},
			"public_ip_hourly_price": computed.Number("The same for one public IPv4 address."),
			"types":                  computed.Objects("The matching types, by price and then by name. Those with no price come last.", nodeType),
			"best":                   computed.Object("The `prefer` type if it is among `types`, and otherwise the cheapest. Null when several match and none has a price, or when none matches under `allow_empty`.", nodeType),
		},
	}
}

package exoscalepool

import (
	"fmt"
	"maps"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringdefault"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/exoscale"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/check"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/exoglue"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/kube"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/pools"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

const (
	maxDiskGiB = 51200
	maxText    = 255
	maxPrefix  = 30

	resourceNotes = "Exoscale pools have no bounds of their own: pass `autoscaler_nodes_flag` to cluster-autoscaler. " +
		"No traffic of a real pool was available to check this resource against: it is tested on a simulator that follows Exoscale's SDK and documentation.\n\n" +
		pools.ClassesDescription
)

var (
	sameID = []planmodifier.String{values.IgnoreRespelling(strings.EqualFold)}
)

func atMost(length int) check.Rule {
	return func(text string) error {
		if n := utf8.RuneCountInString(text); n > length {
			return fmt.Errorf("it has %d characters; shorten it to %d", n, length)
		}
		return nil
	}
}

func oneLine(text string) error {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return fmt.Errorf("%q holds a line break or another control character; remove it, as with trimspace()", text)
	}
	return nil
}

func idSet(description string) schema.Attribute {
	return schema.SetAttribute{
		Optional: true, ElementType: types.StringType, MarkdownDescription: description,
		Validators: []validator.Set{setvalidator.ValueStringsAre(check.Optional(exoscale.CheckID)...)},
	}
}

func nameAttribute(description string, rules ...check.Rule) schema.Attribute {
	return schema.StringAttribute{
		Required: true, Validators: check.Required(append([]check.Rule{atMost(maxText), oneLine}, rules...)...),
		MarkdownDescription: pools.Live + description + " cluster-autoscaler finds the pool's bounds by it.",
	}
}

func prefixAttribute(description string) schema.Attribute {
	return schema.StringAttribute{
		Optional: true, Computed: true, Default: stringdefault.StaticString(exoscale.DefaultPrefix),
		Validators:          check.Optional(atMost(maxPrefix)),
		MarkdownDescription: pools.Live + description + " Defaults to `" + exoscale.DefaultPrefix + "`.",
	}
}

func diskAttribute(leastGiB int64) schema.Attribute {
	return schema.Int64Attribute{
		Optional: true, Computed: true, Validators: []validator.Int64{int64validator.Between(leastGiB, maxDiskGiB)},
		MarkdownDescription: pools.Rolls + fmt.Sprintf("In GiB, from %d to %d. When unset, a new pool gets %d and an existing one keeps its own.", leastGiB, maxDiskGiB, exoscale.DefaultDiskGiB),
	}
}

// attributes adds those of common to a kind's own.
func attributes(own map[string]schema.Attribute) map[string]schema.Attribute {
	all := map[string]schema.Attribute{
		"zone": schema.StringAttribute{
			Optional: true, Computed: true, Validators: check.Required(exoscale.CheckZone),
			MarkdownDescription: pools.Replace + "The pool's zone. When unset, a new pool goes to the provider's and an existing one stays where it is.",
		},
		"kubernetes": kube.ResourceAttribute(),
		"hourly_price": schema.NumberAttribute{
			Optional: true, MarkdownDescription: pools.Live + "What one instance costs for an hour, without its disk, in place of the list price.",
		},
		"currency": schema.StringAttribute{
			Optional: true, Validators: check.Optional(exoscale.CheckCurrency),
			MarkdownDescription: pools.Live + "Currency of `cost`, `monthly_budget` and `hourly_price`. Exoscale lists prices in `CHF`, `USD` and `EUR`, the default.",
		},
		"description": schema.StringAttribute{Optional: true, Validators: check.Optional(atMost(maxText)), MarkdownDescription: pools.Live + "Free text."},

		"instance_type": schema.StringAttribute{
			Required: true, Validators: check.Required(), PlanModifiers: []planmodifier.String{values.IgnoreRespelling(exoscale.SameType)},
			MarkdownDescription: pools.Rolls + "`family.size` in any case, like `standard.medium`. A bare size is of the `standard` family.",
		},
		"ipv6":                    pools.Flag(false, pools.Rolls+"Give the members IPv6 addresses too."),
		"anti_affinity_group_ids": idSet(pools.Rolls + "Anti-affinity groups of the members. They need room for a rollout's surge."),
		"deploy_target_id": schema.StringAttribute{
			Optional: true, Validators: check.Optional(exoscale.CheckID), PlanModifiers: sameID, MarkdownDescription: pools.Rolls + "A deploy target.",
		},

		"id":        pools.Computed("The pool's UUID. A rollout keeps it."),
		"state":     pools.Computed("The pool's state at the last refresh."),
		"instances": exoglue.ResourceMembers(),
		"autoscaler_nodes_flag": pools.Computed("The value for cluster-autoscaler's `--nodes`: `min:max:name`, or `size:size:name` with autoscaling off, " +
			"since it scales every pool that it has no bounds for. Null for an empty pool."),
	}
	maps.Copy(all, own)
	return pools.Attributes(all)
}

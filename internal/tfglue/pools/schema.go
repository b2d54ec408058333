// Package pools is the one Terraform resource behind every kind of pool. A kind supplies a Kind, and nothing else.
package pools

import (
	"fmt"
	"maps"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/status"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/timeout"
)

// The default timeouts. An update has to outlast a rollout.
const (
	CreateTimeout = time.Hour
	ReadTimeout   = 5 * time.Minute
	UpdateTimeout = 3 * time.Hour
	DeleteTimeout = time.Hour
)

// The classes that open each argument's description.
const (
	Live    = "*Live.* "
	Rolls   = "*Rollout.* "
	Replace = "*Replace.* "
)

// ClassesDescription explains the classes on a resource's page.
const ClassesDescription = "Each argument has a class. *Live* ones change in place. *Rollout* ones replace the members in batches, new ones first. " +
	"*Replace* ones destroy the resource and create it again, which an apply refuses if pods would have nowhere to run."

// Flag is an optional bool with a default, which its description ends with.
func Flag(fallback bool, description string) schema.Attribute {
	return schema.BoolAttribute{
		Optional: true, Computed: true, Default: booldefault.StaticBool(fallback), MarkdownDescription: fmt.Sprintf("%s Defaults to %t.", description, fallback),
	}
}

// Computed is a string that only the provider sets.
func Computed(description string) schema.Attribute {
	return schema.StringAttribute{Computed: true, MarkdownDescription: description}
}

// Attributes adds the attributes of Model to a kind's own.
func Attributes(own map[string]schema.Attribute) map[string]schema.Attribute {
	count := func(description string) schema.Attribute {
		return schema.Int64Attribute{
			Optional: true, Validators: []validator.Int64{int64validator.Between(0, scaling.MaxMembers)},
			MarkdownDescription: Live + description,
		}
	}
	attributes := map[string]schema.Attribute{
		"autoscaling": Flag(false, Live+"Whether something else owns the count, between `min_size` and `max_size`."),
		"size":        count("With autoscaling off, the count to hold. With it on, only the count that a new pool starts at."),
		"min_size":    count("The floor while autoscaling is on, and the starting count when `size` is unset. Defaults to 1."),
		"max_size":    count(fmt.Sprintf("The ceiling while autoscaling is on, and then required. At most %d.", scaling.MaxMembers)),
		"rollout":     rolloutAttribute(),
		"drain_on_destroy": schema.BoolAttribute{
			Optional: true,
			MarkdownDescription: Live + "Unset, an apply [deletes the pool](../guides/retiring-pools.md) only once its pods have moved, and `terraform destroy` moves those that have room. " +
				"`true` also makes `terraform destroy` fail if it cannot drain. `false` allows an outage when the pool is deleted. It must be applied before the deletion.",
		},
		"monthly_budget": schema.NumberAttribute{
			Optional:            true,
			MarkdownDescription: Live + "Fails a plan that takes `cost.max_monthly` above this amount, or that buys nodes with no price. A price rise alone only warns.",
		},
		"timeouts": timeout.Attribute(map[timeout.Operation]string{
			timeout.Create: "Defaults to `1h`.", timeout.Read: "Defaults to `5m`.", timeout.Delete: "Defaults to `1h`.",
			timeout.Update: "Defaults to `3h`. It covers a whole rollout, but not its time in the queue.",
		}),

		"current_size": schema.Int64Attribute{Computed: true, MarkdownDescription: "The count at the last refresh."},
		"owner_id":     Computed("The token that marks this resource's objects in the cloud."),
		"revision":     schema.Int64Attribute{Computed: true, MarkdownDescription: "Goes up by one in each plan that starts or continues a rollout, so that a policy can spot those."},
		"unfinished_work": schema.ListAttribute{
			Computed: true, ElementType: types.StringType,
			MarkdownDescription: "What a failed or interrupted apply left undone. The next apply finishes it.",
		},
		"rollout_status": statusAttribute(),
		"change":         changeAttribute(),
		"cost":           costAttribute(),
	}
	maps.Copy(attributes, own)
	return attributes
}

func statusAttribute() schema.Attribute {
	attributes := map[string]schema.Attribute{}
	for name, field := range status.Fields {
		attributes[name] = Computed(field.Description)
		if field.Type == types.Int64Type {
			attributes[name] = schema.Int64Attribute{Computed: true, MarkdownDescription: field.Description}
		}
	}
	return schema.SingleNestedAttribute{Computed: true, MarkdownDescription: status.Description, Attributes: attributes}
}

// Package kopsbalancer is the resource kubepool_kops_api_load_balancer.
package kopsbalancer

import (
	"math"

	"github.com/hashicorp/terraform-plugin-framework-validators/int32validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/check"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/kopsglue"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/pools"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

// maxPorts only catches a runaway expression.
const maxPorts = 50

var kind = kopsglue.Kind{
	Name: "kops_api_load_balancer", Noun: "API load balancer", Attributes: attributes, Identity: []string{"zone", "project_id", "cluster_name"}, Targets: targets,
	Description: "The load balancer in front of a kops cluster's control plane on Scaleway: `api.<cluster>`, with kops's frontends, backends and tags. " +
		"It can exist before any server, so that user data can hold its address. Instance groups add and remove their own servers.\n\n" +
		"If it is deleted by hand and the address that it allocated is left, the next apply makes it again at that address.\n\n" +
		"Destroying it releases the address only if this provider allocated it. Nothing shows whether the address of a balancer that kops made was reserved, " +
		"so that one is kept, with a warning.",
}

// New makes the resource.
func New() resource.Resource {
	return &kopsglue.Single[model, *model]{Kind: kind, Outage: (*model).outage}
}

// NewList makes the list resource.
func NewList() list.ListResource { return &kopsglue.Single[model, *model]{Kind: kind} }

func attributes() map[string]schema.Attribute {
	sameID := []planmodifier.String{values.IgnoreRespelling(scaleway.SameID)}
	return kopsglue.MarkedAttributes(map[string]schema.Attribute{
		"type": schema.StringAttribute{
			Optional: true, Computed: true, PlanModifiers: []planmodifier.String{values.IgnoreRespelling(scaleway.SameType)},
			MarkdownDescription: pools.Live + "The offer, such as `LB-GP-M`. Defaults to `LB-S` at creation.",
		},
		"ip_id": schema.StringAttribute{
			Optional: true, Computed: true, Validators: check.Optional(check.ScalewayID), PlanModifiers: sameID,
			MarkdownDescription: pools.Replace + "A reserved load balancer address, which is never released. Without it, an address is allocated. " +
				"Setting it to the present `address_id` replaces nothing, and hands that address over to you. Removing it keeps the address.",
		},
		"ports": schema.SetAttribute{
			Optional: true, Computed: true, ElementType: types.Int32Type,
			Validators: []validator.Set{setvalidator.SizeAtMost(maxPorts), setvalidator.NoNullValues(), setvalidator.ValueInt32sAre(int32validator.Between(1, math.MaxUint16))},
			MarkdownDescription: pools.Live + "TCP ports to forward, each with a TCP health check every second. Defaults to 443, the Kubernetes API, and 3988, kops-controller. " +
				"Frontends and backends that are not named as kops or this resource names them are left alone.",
		},
		"private_network_id": schema.StringAttribute{
			Optional: true, Validators: check.Optional(check.ScalewayID), PlanModifiers: sameID,
			MarkdownDescription: pools.Live + "The one private network to be in. Servers in it are reached at their private address.",
		},
		"tags": kopsglue.TagsAttribute("Tags beside kops's own."),

		"id":          pools.Computed("`zone/uuid`. Null if a failed creation got no further than the address."),
		"ip_address":  pools.Computed("The public IPv4 address. It changes only in a replacement."),
		"address_id":  pools.Computed("`zone/uuid` of that address, whether reserved or allocated."),
		"backend_ids": schema.MapAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: "`zone/uuid` of each port's backend, by port."},
	})
}

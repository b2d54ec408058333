package kopsgroup

import (
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringdefault"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops/group"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/check"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/kopsglue"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/kube"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/pools"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

const description = "The servers of one kops instance group on Scaleway. Its members are the servers that bear the cluster's and the group's kops tags, " +
	"except Kapsule nodes and the servers of another resource. The next apply replaces a missing member and starts a stopped one.\n\n" +
	"Nothing scales a kops group by itself, and cluster-autoscaler cannot. `autoscaling` only lets something of your own add and remove members. " +
	"With it off and no `size`, the group is held at `target_size`.\n\n" +
	"A server is torn down in this order: out of the cluster's load balancers, drained, powered off, deleted, then its root volume and its own address. " +
	"Other volumes are detached and kept.\n\n"

func groupSchema() schema.Schema {
	sameID := []planmodifier.String{values.IgnoreRespelling(scaleway.SameID)}
	id := func(description string) schema.StringAttribute {
		return schema.StringAttribute{Optional: true, Validators: check.Optional(check.ScalewayID), PlanModifiers: sameID, MarkdownDescription: description}
	}
	securityGroup := id(pools.Live + "A security group in the group's zone. When unset, a new group uses the project's default and an existing one keeps its own.")
	securityGroup.Computed = true

	return schema.Schema{
		MarkdownDescription: description + pools.ClassesDescription,
		Attributes: pools.Attributes(kopsglue.PlaceAttributes(map[string]schema.Attribute{
			"name": schema.StringAttribute{
				Required: true, Validators: check.Required(kops.CheckGroupName),
				MarkdownDescription: pools.Replace + fmt.Sprintf("The group's name in kops, of up to %d characters. Servers are named `<name>-<suffix>`, and no name is used twice.", kops.MaxGroupNameLength),
			},
			"role": schema.StringAttribute{
				Optional: true, Computed: true, Default: stringdefault.StaticString(string(kops.RoleNode)),
				Validators: check.Optional(check.OneOf(kops.Roles()...)), PlanModifiers: []planmodifier.String{values.IgnoreRespelling(kops.SameRole)},
				MarkdownDescription: pools.Replace + "`Node` (the default), `ControlPlane` (also written `Master`), `APIServer` or `Bastion`. " +
					"A `ControlPlane` group has at most one server and rolls with no surge, " +
					"one group of the cluster at a time, and only while the others are healthy. A `Bastion` is never drained.",
			},

			"node_type": schema.StringAttribute{
				Required: true, Validators: check.Required(), PlanModifiers: []planmodifier.String{values.IgnoreRespelling(scaleway.SameType)},
				MarkdownDescription: pools.Rolls + "Instance type, in any spelling (`DEV1-M`, `dev1_m`).",
			},
			"image": schema.StringAttribute{
				Required: true, Validators: check.Required(group.CheckImage), PlanModifiers: sameID,
				MarkdownDescription: pools.Rolls + "A marketplace label such as `ubuntu_noble`, or an image ID. A label is resolved once, so a newer release of it replaces nothing; give that release's ID to move to it.",
			},
			"user_data": schema.StringAttribute{
				Optional: true, Computed: true, Sensitive: true,
				MarkdownDescription: pools.Rolls + fmt.Sprintf("The `cloud-init` script that kops renders for this group, of up to %d KiB. It is stored in state. ", pools.MaxUserDataBytes>>10) +
					"An import stores only a digest of it.",
			},
			"user_data_wo":         schema.StringAttribute{Optional: true, WriteOnly: true, Sensitive: true, MarkdownDescription: pools.WriteOnlyDescription},
			"user_data_wo_version": pools.WriteOnlyVersionAttribute(),
			"root_volume_type": schema.StringAttribute{
				Optional: true, Computed: true, Validators: check.Optional(group.CheckRootType),
				MarkdownDescription: pools.Rolls + "`l_ssd`, or a Block Storage type such as `sbs_5k` or `sbs_15k`. " +
					"When unset, it follows an image ID, or a `node_type` that takes only one kind of volume; " +
					"otherwise a new group gets `sbs_5k` and an existing one keeps its own.",
			},
			"root_volume_size_in_gb": schema.Int64Attribute{
				Optional: true, Computed: true, Validators: []validator.Int64{int64validator.Between(1, kops.MaxVolumeGB)},
				MarkdownDescription: pools.Rolls + "Up to 10000, and at least the image's size. " +
					"When unset, a local root gets the size of the members' largest, or else the type's largest, and never more than the type takes. " +
					"A block root keeps the group's size, which starts at 20 on the control plane and 50 elsewhere.",
			},
			"public_ip": schema.StringAttribute{
				Optional: true, Computed: true, Default: stringdefault.StaticString(group.DynamicIP), Validators: check.Optional(check.OneOf(group.DynamicIP, group.FlexibleIP, group.NoIP)),
				MarkdownDescription: pools.Rolls + "`dynamic` (the default); `flexible`, an address that is reserved with each server and released with it; or `none`. kops nodes need one to join.",
			},
			"private_network_id": id(pools.Rolls + "A private network in the group's region."),
			"placement_group_id": id(pools.Rolls + "A placement group in the group's zone. It holds 20 servers, a rollout's surge included."),

			"security_group_id": securityGroup,
			"tags":              kopsglue.TagsAttribute("Tags of the servers, besides kops's own."),
			"labels": schema.MapAttribute{
				Optional: true, ElementType: types.StringType, Validators: check.Labels(group.NotKopsLabel),
				MarkdownDescription: pools.Live + "Node labels. They are written as `noprefix=key=value` tags, which Scaleway's cloud controller manager copies to the Nodes.",
			},
			"load_balancer_id": id(pools.Live + "The API load balancer whose backends the members join: by their private address on a network that it shares, else by their public one."),
			"delete_attached_volumes": pools.Flag(false, pools.Live+"Destroying the whole group also deletes the volumes attached to its servers, **etcd and persistent volumes included**, except those of another kubepool resource. "+
				"A resize or rollout never does. It must be applied before the destroy."),
			"kubernetes": kube.ResourceAttribute(),

			"id":       pools.Computed("`zone/cluster/name`."),
			"image_id": pools.Computed("The image that new members get."),
			"target_size": schema.Int64Attribute{
				Computed:            true,
				MarkdownDescription: "The count that the group is held at: `size`, or else the count it had when it was created, imported or last autoscaled. Null while autoscaling is on.",
			},
			"backend_addresses": schema.ListAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: "The group's addresses in the load balancer."},
			"servers": schema.ListNestedAttribute{
				Computed: true, MarkdownDescription: "The members, oldest first.",
				NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
					"id":          pools.Computed("`zone/uuid`."),
					"name":        pools.Computed("The server's name, which is its Node's too."),
					"provider_id": pools.Computed("The `spec.providerID` of its Node."),
					"node_type":   pools.Computed("Its Instance type."),
					"state":       pools.Computed("Its state, such as `running`."),
					"public_ip":   pools.Computed("Its public IPv4 address, if any."),
					"private_ip":  pools.Computed("Its IPv4 address on the private network, if any."),
					"up_to_date":  schema.BoolAttribute{Computed: true, MarkdownDescription: "Whether it is made of the machine that was last applied."},
				}},
			},
		})),
	}
}

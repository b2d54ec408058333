// Package kopsetcdvolume is the resource kubepool_kops_etcd_volume.
package kopsetcdvolume

import (
	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"

	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/check"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/kopsglue"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/pools"
)

var kind = kopsglue.Kind{
	Name: "kops_etcd_volume", Noun: "etcd volume", Attributes: attributes, Identity: []string{"zone", "id"}, Targets: targets,
	Description: "The volume of one etcd member of a kops cluster on Scaleway, with kops's name and tags. It is created detached, on Block Storage. " +
		"etcd-manager attaches it from inside a server, so its attachment is never drift, and it outlives that server. " +
		"Deleting it waits until no server holds it.\n\n" +
		"~> Stock etcd-manager is not known to support Block Storage: it looks for its volumes through the Instance API, which no longer creates them. " +
		"A new control plane needs a build that does. Volumes that kops made earlier can be imported from either API.",
}

// New makes the resource.
func New() resource.Resource { return &kopsglue.Single[model, *model]{Kind: kind} }

// NewList makes the list resource.
func NewList() list.ListResource { return &kopsglue.Single[model, *model]{Kind: kind} }

func attributes() map[string]schema.Attribute {
	return kopsglue.MarkedAttributes(map[string]schema.Attribute{
		"instance_group": schema.StringAttribute{
			Required: true, Validators: check.Required(kops.CheckGroupName),
			MarkdownDescription: pools.Live + "The control-plane group whose server is to hold the volume.",
		},
		"etcd_cluster": schema.StringAttribute{
			Required: true, Validators: check.Required(kops.CheckEtcdName),
			MarkdownDescription: pools.Replace + "The etcd cluster, such as `main` or `events`.",
		},
		"member": schema.StringAttribute{
			Required: true, Validators: check.Required(kops.CheckEtcdName),
			MarkdownDescription: pools.Replace + "The member's name in the cluster's spec, such as `etcd-1`.",
		},
		"size_in_gb": schema.Int64Attribute{
			Optional: true, Computed: true, Validators: []validator.Int64{int64validator.Between(1, kops.MaxVolumeGB)},
			MarkdownDescription: pools.Live + "It can only grow, and the file system on it is not grown with it. Defaults to 20 at creation. " +
				"A volume that was grown by hand keeps its size, with a warning.",
		},
		"iops": schema.Int64Attribute{
			Optional: true, Computed: true, Validators: []validator.Int64{iopsValidator{}},
			MarkdownDescription: pools.Live + "A speed that Block Storage offers, such as 5000 or 15000. " +
				"Defaults to 5000 at creation. A volume of the Instance API has none.",
		},
		"tags":                kopsglue.TagsAttribute("Tags beside kops's own."),
		"deletion_protection": pools.Flag(true, pools.Live+"Refuses to destroy or replace the volume. Turning it off must be applied first."),
		"id":                  pools.Computed("`zone/uuid`."),
		"name":                pools.Computed("`<member>.etcd-<etcd cluster>.<cluster>`."),
		"api":                 pools.Computed("`block`, or `instance` for an imported volume that the Instance API holds."),
	})
}

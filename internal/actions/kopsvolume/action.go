// Package kopsvolume is the action kubepool_kops_delete_volume.
package kopsvolume

import (
	"cmp"
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/action/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/check"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/clients"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/diags"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

const defaultTimeout = 10 * time.Minute

type deleteVolume struct{ clients.Action }

// NewDelete makes the action.
func NewDelete() action.Action { return &deleteVolume{} }

func (*deleteVolume) Metadata(_ context.Context, req action.MetadataRequest, resp *action.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_kops_delete_volume"
}

func (*deleteVolume) Schema(_ context.Context, _ action.SchemaRequest, resp *action.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Deletes one volume of a kops cluster, of the Block Storage or the Instance API, such as one among the `orphans` of `kubepool_kops_cluster`. " +
			"It refuses a volume that is attached, that lacks the cluster's tag, that is the root volume of a server that still exists, " +
			"or that a `kubepool_kops_etcd_volume` has marked as its own.",
		Attributes: map[string]schema.Attribute{
			"cluster_name": schema.StringAttribute{Required: true, Validators: check.Required(kops.CheckClusterName), MarkdownDescription: "The cluster that the volume must belong to."},
			"volume_id":    schema.StringAttribute{Required: true, Validators: check.Required(check.ScalewayID), MarkdownDescription: "The volume, as a UUID or `zone/uuid`."},
			"zone":         schema.StringAttribute{Optional: true, Validators: check.Optional(scaleway.CheckZone), MarkdownDescription: "The zone of a bare ID. Defaults to the provider's."},
			"allow_etcd":   schema.BoolAttribute{Optional: true, MarkdownDescription: "Whether the volume may be one with an etcd tag, whose data is then lost. Defaults to false."},
			"timeout":      schema.StringAttribute{Optional: true, Validators: check.Optional(check.Duration(time.Millisecond)), MarkdownDescription: "How long to wait. Defaults to `10m`."},
		},
	}
}

func (a *deleteVolume) Invoke(ctx context.Context, req action.InvokeRequest, resp *action.InvokeResponse) {
	var config struct {
		ClusterName types.String `tfsdk:"cluster_name"`
		VolumeID    types.String `tfsdk:"volume_id"`
		Zone        types.String `tfsdk:"zone"`
		AllowEtcd   types.Bool   `tfsdk:"allow_etcd"`
		Timeout     types.String `tfsdk:"timeout"`
	}
	resp.Diagnostics.Append(req.Config.Get(ctx, &config)...)
	account, err := a.Scaleway()
	if resp.Diagnostics.Append(diags.Error("Cannot reach Scaleway", err)...); resp.Diagnostics.HasError() {
		return
	}
	id, _ := scaleway.ParseID(config.VolumeID.ValueString())
	zone := cmp.Or(scw.Zone(config.Zone.ValueString()), id.Zone(), account.Zone)
	if resp.Diagnostics.Append(diags.Problems(scaleway.CheckInZone("volume_id", config.VolumeID.ValueString(), zone)...)...); resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, values.Duration(config.Timeout, defaultTimeout))
	defer cancel()
	resp.Diagnostics.Append(diags.Error("Cannot delete the volume", account.Kops.RemoveVolume(ctx, kops.VolumeRemoval{
		Cluster: config.ClusterName.ValueString(), Volume: kops.Ref{Zone: zone, ID: id.UUID}, AllowEtcd: config.AllowEtcd.ValueBool(),
		Progress: func(message string) { resp.SendProgress(action.InvokeProgressEvent{Message: message}) },
	}))...)
}

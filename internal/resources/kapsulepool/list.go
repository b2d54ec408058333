package kapsulepool

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/list/schema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/kapsule"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/adopt"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/check"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/diags"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/pools"
)

// NewList makes the list resource.
func NewList() list.ListResource { return &poolResource{} }

func (*poolResource) ListResourceConfigSchema(_ context.Context, _ list.ListResourceSchemaRequest, resp *list.ListResourceSchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "The pools of a Kapsule cluster, for `terraform query`. The pools of an unfinished rollout are one result.",
		Attributes: map[string]schema.Attribute{
			"cluster_id": schema.StringAttribute{Required: true, Validators: check.Required(check.ScalewayID), MarkdownDescription: "The cluster, as a UUID or `region/uuid`."},
			"region":     schema.StringAttribute{Optional: true, Validators: check.Optional(scaleway.CheckRegion), MarkdownDescription: "The region of a bare ID. Defaults to the provider's."},
		},
	}
}

func (r *poolResource) List(ctx context.Context, req list.ListRequest, stream *list.ListResultsStream) {
	var config struct {
		ClusterID types.String `tfsdk:"cluster_id"`
		Region    types.String `tfsdk:"region"`
	}
	if problems := req.Config.Get(ctx, &config); problems.HasError() {
		stream.Results = list.ListResultsStreamDiagnostics(problems)
		return
	}
	ctx, cancel := context.WithTimeout(ctx, pools.ReadTimeout)
	defer cancel()
	account, err := r.Scaleway()
	var cluster kapsule.Cluster
	var refs []kapsule.Ref
	if err == nil {
		cluster, err = account.DataSourceCluster(config.ClusterID.ValueString(), config.Region.ValueString())
	}
	if err == nil {
		refs, err = account.Kapsule.Refs(ctx, cluster)
	}
	if err != nil {
		stream.Results = adopt.Failure("Cannot list the pools", err)
		return
	}
	stream.Results = adopt.Results(ctx, req, refs, func(ref kapsule.Ref, state *tfsdk.State, identity *tfsdk.ResourceIdentity) (string, diag.Diagnostics) {
		m, problems := seed(ctx, state, identity, ref)
		_, err := r.read(ctx, account, m, &problems)
		problems.Append(diags.Error("Cannot read the pool", err)...)
		m.Version = types.StringNull() // pinned in generated configuration, it would fail every plan after an upgrade
		problems.Append(state.Set(ctx, m)...)
		return ref.Name, problems
	})
}

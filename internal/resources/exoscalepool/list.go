package exoscalepool

import (
	"cmp"
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/list"
	listschema "github.com/hashicorp/terraform-plugin-framework/list/schema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"

	"github.com/kubepool/terraform-provider-kubepool/internal/exoscale"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/adopt"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/check"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/pools"
)

// NewNodepoolList makes the list resource of node pools.
func NewNodepoolList() list.ListResource { return &poolResource{kind: nodepools} }

// NewInstancePoolList makes the list resource of instance pools.
func NewInstancePoolList() list.ListResource { return &poolResource{kind: instancePools} }

func (r *poolResource) ListResourceConfigSchema(_ context.Context, _ list.ListResourceSchemaRequest, resp *list.ListResourceSchemaResponse) {
	resp.Schema = listschema.Schema{
		MarkdownDescription: "The instance pools of a zone, for `terraform query`. Those behind SKS node pools are left out.",
		Attributes: map[string]listschema.Attribute{
			"zone": listschema.StringAttribute{Optional: true, Validators: check.Optional(exoscale.CheckZone), MarkdownDescription: "The zone. Defaults to the provider's."},
		},
	}
	if r.nodepool {
		resp.Schema.MarkdownDescription = "The SKS node pools of a zone or of one cluster, for `terraform query`."
		resp.Schema.Attributes["cluster_id"] = listschema.StringAttribute{
			Optional: true, Validators: check.Optional(exoscale.CheckID), MarkdownDescription: "List only this cluster's node pools.",
		}
	}
}

func (r *poolResource) List(ctx context.Context, req list.ListRequest, stream *list.ListResultsStream) {
	var problems diag.Diagnostics
	var clusterID string
	zone := text(ctx, req.Config.GetAttribute, "zone", &problems)
	if r.nodepool {
		clusterID = text(ctx, req.Config.GetAttribute, "cluster_id", &problems)
	}
	if problems.HasError() {
		stream.Results = list.ListResultsStreamDiagnostics(problems)
		return
	}
	ctx, cancel := context.WithTimeout(ctx, pools.ReadTimeout)
	defer cancel()
	client, err := r.Exoscale()
	var found []*exoscale.Pool
	switch {
	case err != nil:
	case r.nodepool:
		found, err = client.Nodepools(ctx, cmp.Or(zone, client.Zone), clusterID)
	default:
		found, err = client.InstancePools(ctx, cmp.Or(zone, client.Zone))
	}
	if err != nil {
		stream.Results = adopt.Failure("Cannot list the pools", err)
		return
	}
	stream.Results = adopt.Results(ctx, req, found, func(pool *exoscale.Pool, state *tfsdk.State, identity *tfsdk.ResourceIdentity) (string, diag.Diagnostics) {
		problems := seed(ctx, pool.Ref, pool.Marks, state, identity)
		m := r.get(ctx, state, &problems)
		m.refresh(pool)
		problems.Append(state.Set(ctx, m)...)
		return pool.Name, problems
	})
}

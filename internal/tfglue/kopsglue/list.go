package kopsglue

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"

	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/adopt"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/pools"
)

// ListResourceConfigSchema implements list.ListResource.
func (k Kind) ListResourceConfigSchema(_ context.Context, _ list.ListResourceSchemaRequest, resp *list.ListResourceSchemaResponse) {
	resp.Schema = pools.ListSchema(fmt.Sprintf("The %ss of kops clusters, for `terraform query`, whether kops or this provider made them.", k.Noun), k.filters())
}

func (k Kind) filters() []pools.Field {
	filters := []pools.Field{{Name: "cluster_name", Rule: kops.CheckClusterName, Description: "List only this cluster's."}, fields["project_id"]}
	if k.has("zone") {
		filters = append(filters, fields["zone"])
	}
	return filters
}

// List implements list.ListResource.
func (r *Single[M, P]) List(ctx context.Context, req list.ListRequest, stream *list.ListResultsStream) {
	filters, problems := pools.ReadFields(ctx, req.Config, r.filters())
	if problems.HasError() {
		stream.Results = list.ListResultsStreamDiagnostics(problems)
		return
	}
	ctx, cancel := context.WithTimeout(ctx, pools.ReadTimeout)
	defer cancel()
	targets, err := r.targets(ctx, PlaceOf(filters))
	if err != nil {
		stream.Results = adopt.Failure("Cannot list the "+r.Noun+"s", err)
		return
	}
	stream.Results = adopt.Results(ctx, req, targets, func(target Target, state *tfsdk.State, identity *tfsdk.ResourceIdentity) (string, diag.Diagnostics) {
		return target.Title, r.take(ctx, target, state, identity, nil)
	})
}

func (r *Single[M, P]) targets(ctx context.Context, place Place) ([]Target, error) {
	account, err := r.Scaleway()
	if err != nil {
		return nil, err
	}
	cluster, err := place.Cluster(account.Defaults)
	if err != nil {
		return nil, err
	}
	targets, err := r.Targets(ctx, account.Kops, cluster.Scope)
	targets = slices.DeleteFunc(targets, func(t Target) bool { return cluster.Name != "" && t.ClusterName != cluster.Name })
	slices.SortFunc(targets, func(a, b Target) int { return cmp.Or(cmp.Compare(a.Title, b.Title), cmp.Compare(a.ID, b.ID)) })
	return targets, err
}

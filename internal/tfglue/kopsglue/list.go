package kopsglue

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/list"
	listschema "github.com/hashicorp/terraform-plugin-framework/list/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"

	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/adopt"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/check"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/pools"
)

// ListResourceConfigSchema implements list.ListResource.
func (k Kind) ListResourceConfigSchema(_ context.Context, _ list.ListResourceSchemaRequest, resp *list.ListResourceSchemaResponse) {
	optional := func(name, description string) listschema.Attribute {
		return listschema.StringAttribute{Optional: true, Validators: check.Optional(identityFields[name].rule), MarkdownDescription: description}
	}
	resp.Schema = listschema.Schema{
		MarkdownDescription: fmt.Sprintf("The %ss of kops clusters, for `terraform query`, whether kops or this provider made them.", k.Noun),
		Attributes: map[string]listschema.Attribute{
			"cluster_name": optional("cluster_name", "List only this cluster's."),
			"project_id":   optional("project_id", "Defaults to the provider's."),
		},
	}
	if k.has("zone") {
		resp.Schema.Attributes["zone"] = optional("zone", "Defaults to the provider's.")
	}
}

// List implements list.ListResource.
func (r *Single[M, P]) List(ctx context.Context, req list.ListRequest, stream *list.ListResultsStream) {
	var place Place
	problems := req.Config.GetAttribute(ctx, path.Root("cluster_name"), &place.ClusterName)
	problems.Append(req.Config.GetAttribute(ctx, path.Root("project_id"), &place.ProjectID)...)
	if r.has("zone") {
		problems.Append(req.Config.GetAttribute(ctx, path.Root("zone"), &place.Zone)...)
	}
	if problems.HasError() {
		stream.Results = list.ListResultsStreamDiagnostics(problems)
		return
	}
	ctx, cancel := context.WithTimeout(ctx, pools.ReadTimeout)
	defer cancel()
	targets, err := r.targets(ctx, place)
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

package exoscalepool

import (
	"cmp"
	"context"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/exoscale"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/diags"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/pools"
)

func (r *poolResource) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, resp *resource.IdentitySchemaResponse) {
	attributes := map[string]identityschema.Attribute{
		"zone": identityschema.StringAttribute{OptionalForImport: true, Description: "The pool's zone. Defaults to the provider's."},
		"id":   identityschema.StringAttribute{RequiredForImport: true, Description: "The pool's UUID."},
	}
	if r.nodepool {
		attributes["cluster_id"] = identityschema.StringAttribute{RequiredForImport: true, Description: "The SKS cluster's UUID."}
	}
	resp.IdentitySchema = identityschema.Schema{Attributes: attributes}
}

// locators maps the attributes that locate a pool, in state and identity alike, to the fields of a Ref.
func locators(ref *exoscale.Ref, nodepool bool) map[string]*string {
	fields := map[string]*string{"zone": &ref.Zone, "id": &ref.ID}
	if nodepool {
		fields["cluster_id"] = &ref.ClusterID
	}
	return fields
}

func setIdentity(ctx context.Context, ref exoscale.Ref, identity *tfsdk.ResourceIdentity) (problems diag.Diagnostics) {
	if identity == nil {
		return nil
	}
	for name, value := range locators(&ref, ref.IsNodepool()) {
		problems.Append(identity.SetAttribute(ctx, path.Root(name), *value)...)
	}
	return problems
}

// text reads a string attribute of an identity or a configuration, in lower case.
func text(ctx context.Context, get func(context.Context, path.Path, any) diag.Diagnostics, name string, problems *diag.Diagnostics) string {
	var value types.String
	problems.Append(get(ctx, path.Root(name), &value)...)
	return strings.ToLower(value.ValueString())
}

// seed writes as much state as Read needs to fill in the rest.
func seed(ctx context.Context, ref exoscale.Ref, marks ownership.Marks, state *tfsdk.State, identity *tfsdk.ResourceIdentity) diag.Diagnostics {
	problems := setIdentity(ctx, ref, identity)
	problems.Append(state.SetAttribute(ctx, path.Root("owner_id"), marks.OwnerOrNew())...)
	for name, value := range locators(&ref, ref.IsNodepool()) {
		problems.Append(state.SetAttribute(ctx, path.Root(name), *value)...)
	}
	return problems
}

func (r *poolResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	var ref exoscale.Ref
	var err error
	if req.ID != "" {
		ref, err = exoscale.ParseImportID(req.ID, r.nodepool)
	} else {
		for name, field := range locators(&ref, r.nodepool) {
			*field = text(ctx, req.Identity.GetAttribute, name, &resp.Diagnostics)
		}
		err = ref.Check(r.nodepool)
	}
	var pool *exoscale.Pool
	if err == nil {
		pool, err = r.find(ctx, ref)
	}
	if resp.Diagnostics.Append(diags.Error("Cannot import the pool", err)...); !resp.Diagnostics.HasError() {
		resp.Diagnostics.Append(seed(ctx, pool.Ref, pool.Marks, &resp.State, resp.Identity)...)
	}
}

func (r *poolResource) find(ctx context.Context, ref exoscale.Ref) (*exoscale.Pool, error) {
	client, err := r.Exoscale()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, pools.ReadTimeout)
	defer cancel()
	ref.Zone = cmp.Or(ref.Zone, client.Zone)
	return client.Find(ctx, ref)
}

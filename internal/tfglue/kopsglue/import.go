package kopsglue

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/check"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/diags"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/pools"
)

// Target names an existing object, by its ID or else by its cluster.
type Target struct {
	Zone, ProjectID, ClusterName, ID string
	// Title names it in a list's results.
	Title string
}

// Ref locates a target that has an ID.
func (t Target) Ref() kops.Ref { return kops.Ref{Zone: scw.Zone(t.Zone), ID: t.ID} }

// Cluster locates a target that has none.
func (t Target) Cluster() (kops.Cluster, error) {
	place := Place{ClusterName: types.StringValue(t.ClusterName), Zone: types.StringValue(t.Zone), ProjectID: types.StringValue(t.ProjectID)}
	return place.Cluster(scaleway.Defaults{})
}

type identityField struct {
	of          func(*Target) *string
	rule        check.Rule
	required    bool
	description string
}

var identityFields = map[string]identityField{
	"id":           {func(t *Target) *string { return &t.ID }, check.ScalewayID, true, "The object's UUID."},
	"cluster_name": {func(t *Target) *string { return &t.ClusterName }, kops.CheckClusterName, true, "The kops cluster's name."},
	"zone":         {func(t *Target) *string { return &t.Zone }, scaleway.CheckZone, false, "Defaults to the provider's."},
	"project_id":   {func(t *Target) *string { return &t.ProjectID }, scaleway.CheckProjectID, false, "Defaults to the provider's."},
}

func (k Kind) has(field string) bool { return slices.Contains(k.Identity, field) }

// IdentitySchema implements resource.ResourceWithIdentity.
func (k Kind) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, resp *resource.IdentitySchemaResponse) {
	resp.IdentitySchema.Attributes = map[string]identityschema.Attribute{}
	for _, name := range k.Identity {
		field := identityFields[name]
		resp.IdentitySchema.Attributes[name] = identityschema.StringAttribute{RequiredForImport: field.required, OptionalForImport: !field.required, Description: field.description}
	}
}

func (r *Single[M, P]) setIdentity(ctx context.Context, identity *tfsdk.ResourceIdentity, m P, cluster kops.Cluster) (problems diag.Diagnostics) {
	if identity == nil {
		return nil
	}
	target := Target{Zone: string(cluster.Zone), ProjectID: cluster.ProjectID, ClusterName: cluster.Name, ID: m.Base().UUID()}
	for _, name := range r.Identity {
		problems.Append(identity.SetAttribute(ctx, path.Root(name), *identityFields[name].of(&target))...)
	}
	return problems
}

// parseImportID reads "<uuid>" and "<zone>/<uuid>", and "<zone>/<cluster>" for a kind that a cluster has one of.
func (k Kind) parseImportID(text string) (Target, error) {
	text = strings.TrimSpace(text)
	if id, err := scaleway.ParseID(text); err == nil && id.Locality == string(id.Zone()) {
		return Target{Zone: id.Locality, ID: id.UUID}, nil
	}
	forms := "<uuid>"
	if k.has("zone") {
		forms = "<zone>/<uuid>"
	}
	if k.has("cluster_name") {
		if zone, cluster, _ := strings.Cut(text, "/"); scaleway.CheckZone(zone) == nil && kops.CheckClusterName(cluster) == nil {
			return Target{Zone: zone, ClusterName: cluster}, nil
		}
		forms += ", or <zone>/<cluster name>"
	}
	return Target{}, fmt.Errorf("%q is not an import ID; write %s", text, forms)
}

func (k Kind) importTarget(ctx context.Context, req resource.ImportStateRequest) (target Target, err error) {
	if req.ID != "" || req.Identity == nil {
		return k.parseImportID(req.ID)
	}
	for _, name := range k.Identity {
		var given types.String
		field, problems := identityFields[name], req.Identity.GetAttribute(ctx, path.Root(name), &given)
		if problems.HasError() {
			return target, fmt.Errorf("the identity's %s: %s", name, problems.Errors()[0].Detail())
		}
		if *field.of(&target) = given.ValueString(); given.ValueString() != "" || field.required {
			if err := field.rule(given.ValueString()); err != nil {
				return target, fmt.Errorf("the identity's %s: %w", name, err)
			}
		}
	}
	id, _ := scaleway.ParseID(target.ID)
	target.ID, target.Zone = id.UUID, cmp.Or(target.Zone, string(id.Zone()))
	return target, nil
}

// ImportState implements resource.ResourceWithImportState.
func (r *Single[M, P]) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	target, err := r.importTarget(ctx, req)
	if resp.Diagnostics.Append(diags.Error("Cannot import the "+r.Noun, err)...); err != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, pools.ReadTimeout)
	defer cancel()
	resp.Diagnostics.Append(r.take(ctx, target, &resp.State, resp.Identity, resp.Private)...)
}

// take writes the whole state of an existing object, and nothing to the cloud.
func (r *Single[M, P]) take(ctx context.Context, target Target, state *tfsdk.State, identity *tfsdk.ResourceIdentity, private pools.Private) diag.Diagnostics {
	summary := "Cannot import the " + r.Noun
	account, err := r.Scaleway()
	if err != nil {
		return diags.Error(summary, err)
	}
	// Setting one attribute gives all the others their typed nulls.
	m, problems := P(new(M)), state.SetAttribute(ctx, path.Root("id"), "")
	if problems.Append(state.Get(ctx, m)...); problems.HasError() {
		return problems
	}
	target.Zone, target.ProjectID = cmp.Or(target.Zone, string(account.Zone)), cmp.Or(target.ProjectID, account.ProjectID)
	env := Env{Service: account.Kops, Home: &Home{Imported: true}}
	if env.Cluster, err = m.Seed(ctx, account.Kops, target); err != nil {
		return diags.Error(summary, err)
	}
	if _, err := m.Read(ctx, env); err != nil {
		return diags.Error(summary, err)
	}
	return r.save(ctx, m, *env.Home, state, identity, private)
}

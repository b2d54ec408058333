package kopsglue

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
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
	return PlaceOf(map[string]string{"cluster_name": t.ClusterName, "zone": t.Zone, "project_id": t.ProjectID}).Cluster(scaleway.Defaults{})
}

var fields = map[string]pools.Field{
	"id":           {Name: "id", Required: true, Rule: check.ScalewayID, Description: "The object's UUID."},
	"cluster_name": {Name: "cluster_name", Required: true, Rule: kops.CheckClusterName, Description: "The kops cluster's name."},
	"zone":         {Name: "zone", Rule: scaleway.CheckZone, Description: "Defaults to the provider's."},
	"project_id":   {Name: "project_id", Rule: scaleway.CheckProjectID, Description: "Defaults to the provider's."},
}

func (k Kind) identityFields() (all []pools.Field) {
	for _, name := range k.Identity {
		all = append(all, fields[name])
	}
	return all
}

func (k Kind) has(field string) bool { return slices.Contains(k.Identity, field) }

// IdentitySchema implements resource.ResourceWithIdentity.
func (k Kind) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, resp *resource.IdentitySchemaResponse) {
	resp.IdentitySchema = pools.IdentitySchema(k.identityFields())
}

func (r *Single[M, P]) setIdentity(ctx context.Context, identity *tfsdk.ResourceIdentity, m P, cluster kops.Cluster) diag.Diagnostics {
	texts := map[string]string{"zone": string(cluster.Zone), "project_id": cluster.ProjectID, "cluster_name": cluster.Name, "id": m.Base().UUID()}
	maps.DeleteFunc(texts, func(name, _ string) bool { return !r.has(name) })
	return pools.SetIdentity(ctx, identity, texts)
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
	given, _ := pools.ReadFields(ctx, req.Identity, k.identityFields())
	for _, field := range k.identityFields() {
		if err := field.Rule(given[field.Name]); err != nil && (field.Required || given[field.Name] != "") {
			return target, fmt.Errorf("the identity's %s: %w", field.Name, err)
		}
	}
	id, _ := scaleway.ParseID(given["id"])
	return Target{ID: id.UUID, Zone: cmp.Or(given["zone"], string(id.Zone())), ProjectID: given["project_id"], ClusterName: given["cluster_name"]}, nil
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

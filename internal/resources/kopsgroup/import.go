package kopsgroup

import (
	"context"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/kops/group"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/clients"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/diags"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/kopsglue"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/pools"
)

const importFailed = "Cannot import the instance group"

type identity struct {
	kopsglue.Place
	Name types.String `tfsdk:"name"`
}

func (*groupResource) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, resp *resource.IdentitySchemaResponse) {
	resp.IdentitySchema = identityschema.Schema{Attributes: map[string]identityschema.Attribute{
		"zone":         identityschema.StringAttribute{OptionalForImport: true, Description: "The cluster's zone. Defaults to the provider's."},
		"project_id":   identityschema.StringAttribute{OptionalForImport: true, Description: "The cluster's project. Defaults to the provider's."},
		"cluster_name": identityschema.StringAttribute{RequiredForImport: true, Description: "The kops cluster's name."},
		"name":         identityschema.StringAttribute{RequiredForImport: true, Description: "The group's name."},
	}}
}

func identityOf(zone, project, cluster, name string) identity {
	return identity{
		Place: kopsglue.Place{Zone: types.StringValue(zone), ProjectID: types.StringValue(project), ClusterName: types.StringValue(cluster)},
		Name:  types.StringValue(name),
	}
}

func setIdentity(ctx context.Context, target *tfsdk.ResourceIdentity, ref group.Ref) diag.Diagnostics {
	if target == nil {
		return nil
	}
	return target.Set(ctx, identityOf(string(ref.Cluster.Zone), ref.Cluster.ProjectID, ref.Cluster.Name, ref.Name))
}

func parseImportID(text string) (identity, error) {
	parts := strings.Split(strings.TrimSpace(text), "/")
	if len(parts) == 3 {
		parts = append(parts, "")
	}
	if len(parts) != 4 || scaleway.CheckZone(parts[0]) != nil || parts[1] == "" || parts[2] == "" || parts[3] != "" && !scaleway.IsUUID(parts[3]) {
		return identity{}, fmt.Errorf("%q is not an import ID; write <zone>/<cluster name>/<group name>, and then /<project uuid> if that is not the provider's", text)
	}
	return identityOf(parts[0], parts[3], parts[1], parts[2]), nil
}

func (r *groupResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	var target identity
	var err error
	if req.ID != "" {
		target, err = parseImportID(req.ID)
	} else if resp.Diagnostics.Append(req.Identity.Get(ctx, &target)...); target.Zone.ValueString() != "" {
		err = scaleway.CheckZone(target.Zone.ValueString())
	}
	if resp.Diagnostics.Append(diags.Error(importFailed, err)...); resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, pools.ReadTimeout)
	defer cancel()
	account, refs, err := r.find(ctx, target.Place)
	if resp.Diagnostics.Append(diags.Error(importFailed, err)...); err != nil {
		return
	}
	var names []string
	for _, ref := range refs {
		if names = append(names, ref.Name); ref.Name == target.Name.ValueString() {
			layout, problems := r.adopt(ctx, account, ref, &resp.State, resp.Identity)
			resp.Diagnostics.Append(problems...)
			resp.Diagnostics.Append(pools.SaveLayout(ctx, resp.Private, layout)...)
			return
		}
	}
	resp.Diagnostics.AddError(importFailed, fmt.Sprintf("No server is tagged as a member of group %s of cluster %s, whose groups are %q. "+
		"Check the names, the zone and the project. A group with no servers needs no import.", target.Name, target.ClusterName, names))
}

func (r *groupResource) find(ctx context.Context, place kopsglue.Place) (*clients.Scaleway, []group.Ref, error) {
	account, err := r.Scaleway()
	if err != nil {
		return nil, nil, err
	}
	cluster, err := place.Cluster(account.Defaults)
	if err != nil {
		return nil, nil, err
	}
	refs, err := account.Groups.Refs(ctx, cluster)
	return account, refs, err
}

// adopt writes the whole state of a group that was made elsewhere.
func (r *groupResource) adopt(ctx context.Context, account *clients.Scaleway, ref group.Ref, state *tfsdk.State, identity *tfsdk.ResourceIdentity) (group.Layout, diag.Diagnostics) {
	g, err := account.Groups.Import(ctx, ref)
	if err != nil {
		return group.Layout{}, diags.Error(importFailed, err)
	}
	// Setting one attribute makes the others typed nulls.
	problems := state.SetAttribute(ctx, path.Root("id"), ref.ID())
	var m model
	problems.Append(state.Get(ctx, &m)...)
	m.Name, m.OwnerID = types.StringValue(ref.Name), types.StringValue(ref.Owner)
	m.adopt(g)
	price, warnings := r.RefreshScalewayPrice(ctx, ref.Cluster.Zone, m.NodeType.ValueString(), nil)
	problems.Append(warnings...)
	m.refresh(ref, g, price)
	problems.Append(state.Set(ctx, &m)...)
	problems.Append(setIdentity(ctx, identity, ref)...)
	return g.Layout(ref.Cluster.ProjectID), problems
}

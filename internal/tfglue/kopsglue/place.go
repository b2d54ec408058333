// Package kopsglue is the part of schema, state and plan that the kops resources share.
package kopsglue

import (
	"cmp"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/check"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/clients"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/pools"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

// ErrNoProject is the error when neither the block nor the provider names a project.
var ErrNoProject error = problem.Errorf("project_id", "Missing project",
	"The objects of a kops cluster are looked up within one Scaleway project. Set project_id here, or scaleway.project_id on the provider, "+
		"or SCW_DEFAULT_PROJECT_ID, or default_project_id in the Scaleway profile.")

// Place is embedded in the model of a zonal kops resource.
type Place struct {
	ClusterName types.String `tfsdk:"cluster_name"`
	Zone        types.String `tfsdk:"zone"`
	ProjectID   types.String `tfsdk:"project_id"`
}

// PlaceOf reads the fields of an identity or of a list resource.
func PlaceOf(fields map[string]string) Place {
	return Place{values.String(fields["cluster_name"]), values.String(fields["zone"]), values.String(fields["project_id"])}
}

// PlaceAttributes adds the attributes of Place to a resource's own.
func PlaceAttributes(own map[string]schema.Attribute) map[string]schema.Attribute {
	own["cluster_name"] = schema.StringAttribute{
		Required: true, Validators: check.Required(kops.CheckClusterName),
		MarkdownDescription: pools.Replace + "The kops cluster's name, such as `prod.k8s.local`.",
	}
	own["zone"] = schema.StringAttribute{
		Optional: true, Computed: true, Validators: check.Optional(scaleway.CheckZone),
		MarkdownDescription: pools.Replace + "The cluster's zone. Defaults to the provider's at creation.",
	}
	own["project_id"] = schema.StringAttribute{
		Optional: true, Computed: true, Validators: check.Optional(scaleway.CheckProjectID),
		MarkdownDescription: pools.Replace + "The cluster's project. Defaults to the provider's at creation; one of the two must be set.",
	}
	return own
}

// TagsAttribute is `tags`, which holds neither kops's tags nor ours.
func TagsAttribute(description string) schema.Attribute {
	return schema.SetAttribute{
		Optional: true, ElementType: types.StringType, Validators: check.Tags(kops.NotKopsTag),
		MarkdownDescription: pools.Live + description,
	}
}

// Cluster fills what is unset from the defaults. A zone or project that was configured as ""
// stays so in state; for an existing resource, pass the values that it was made with.
func (p Place) Cluster(defaults scaleway.Defaults) (kops.Cluster, error) {
	cluster := kops.Cluster{Name: p.ClusterName.ValueString(), Scope: kops.Scope{
		Zone:      cmp.Or(scw.Zone(p.Zone.ValueString()), defaults.Zone),
		ProjectID: strings.ToLower(cmp.Or(p.ProjectID.ValueString(), defaults.ProjectID)),
	}}
	if cluster.ProjectID == "" {
		return cluster, ErrNoProject
	}
	return cluster, nil
}

// Refresh takes in where the resource is, and keeps the state's spelling.
func (p *Place) Refresh(cluster kops.Cluster) {
	p.ClusterName = types.StringValue(cluster.Name)
	p.Zone = values.KeepComputed(p.Zone, string(cluster.Zone), values.Exact)
	p.ProjectID = values.KeepComputed(p.ProjectID, cluster.ProjectID, strings.EqualFold)
}

// PlanCreate plans the defaults of a new resource, and gives its cluster. What is not known
// yet is empty there. account is nil while the provider's settings are unknown.
func (p *Place) PlanCreate(config Place, account *clients.Scaleway) (kops.Cluster, error) {
	var defaults scaleway.Defaults
	if account != nil && !config.Zone.IsUnknown() {
		defaults.Zone = account.Zone
	}
	if account != nil && !config.ProjectID.IsUnknown() {
		defaults.ProjectID = account.ProjectID
	}
	cluster, err := config.Cluster(defaults)
	if account == nil || config.ProjectID.IsUnknown() {
		err = nil
	}
	if cluster.Zone != "" {
		values.IfUnset(config.Zone, &p.Zone, types.StringValue(string(cluster.Zone)))
	}
	if cluster.ProjectID != "" {
		values.IfUnset(config.ProjectID, &p.ProjectID, types.StringValue(cluster.ProjectID))
	}
	return cluster, err
}

// PlanUpdate keeps what the configuration leaves out, and calls replace for each
// attribute that would move the resource away from where it is now.
func (p *Place) PlanUpdate(config, state Place, now kops.Cluster, replace func(attribute string, unknown bool)) {
	values.IfUnset(config.Zone, &p.Zone, state.Zone)
	values.IfUnset(config.ProjectID, &p.ProjectID, state.ProjectID)
	moves := func(attribute string, configured types.String, current string) {
		if text := configured.ValueString(); configured.IsUnknown() || text != "" && !strings.EqualFold(text, current) {
			replace(attribute, configured.IsUnknown())
		}
	}
	moves("cluster_name", config.ClusterName, now.Name)
	moves("zone", config.Zone, string(now.Zone))
	moves("project_id", config.ProjectID, now.ProjectID)
}

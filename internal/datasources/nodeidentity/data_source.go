// Package nodeidentity is the data source kubepool_node_identity.
package nodeidentity

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/providerid"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/check"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/clients"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/computed"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/diags"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/sources"
)

// identitySource connects to a cloud only once the provider ID has said which.
type identitySource struct{ *clients.Clients }

// New makes the data source.
func New() datasource.DataSource {
	connect := func(c *clients.Clients) (*identitySource, error) { return &identitySource{c}, nil }
	return sources.New("node_identity", sourceSchema, connect, read)
}

type model struct {
	ProviderID   types.String `tfsdk:"provider_id"`
	Zone         types.String `tfsdk:"zone"`
	AllowStopped types.Bool   `tfsdk:"allow_stopped"`

	Cloud    types.String `tfsdk:"cloud"`
	ServerID types.String `tfsdk:"server_id"`
	Name     types.String `tfsdk:"name"`
	NodeType types.String `tfsdk:"node_type"`
	State    types.String `tfsdk:"state"`
	PublicIP types.String `tfsdk:"public_ip"`

	ClusterName   types.String      `tfsdk:"cluster_name"`
	InstanceGroup types.String      `tfsdk:"instance_group"`
	Role          types.String      `tfsdk:"role"`
	Labels        map[string]string `tfsdk:"labels"`

	ClusterID types.String `tfsdk:"cluster_id"`
	PoolID    types.String `tfsdk:"pool_id"`
	PoolName  types.String `tfsdk:"pool_name"`
	NodeID    types.String `tfsdk:"node_id"`
}

func sourceSchema() schema.Schema {
	parses := func(text string) error {
		_, err := providerid.Parse(text)
		return err
	}
	return schema.Schema{
		MarkdownDescription: "The server behind a Kubernetes Node, and either its kops cluster, group and role, or its pool. What does not apply is null.",
		Attributes: map[string]schema.Attribute{
			"provider_id": schema.StringAttribute{
				Required: true, Validators: check.Required(parses),
				MarkdownDescription: "The Node's `spec.providerID`: `scaleway://instance/<zone>/<uuid>`, `scaleway://<uuid>` or `exoscale://<uuid>`.",
			},
			"zone": schema.StringAttribute{
				Optional: true, Computed: true,
				MarkdownDescription: "The server's zone, for a provider ID that names none. On Scaleway, leaving it out searches the provider's zone and then all others; on Exoscale it defaults to the provider's.",
			},
			"allow_stopped": schema.BoolAttribute{Optional: true, MarkdownDescription: "Accept a server that is neither running nor starting. Defaults to false."},

			"cloud":     computed.String("The cloud that the provider ID names."),
			"server_id": computed.String("The server's ID; `zone/uuid` on Scaleway."),
			"name":      computed.String("The server's name."),
			"node_type": computed.String("The server's type."),
			"state":     computed.String("The server's state, such as `running`."),
			"public_ip": computed.String("The server's public IPv4 address."),

			"cluster_name":   computed.String("Its kops cluster, under either tag scheme."),
			"instance_group": computed.String("Its kops instance group."),
			"role":           computed.String("Its kops role. A server with no role tag is a `Node`, unless it has the name that kops 1.26 gave the control plane."),
			"labels":         computed.StringMap("The Node labels of its kops role. A bastion has none."),

			"cluster_id": computed.String("The managed cluster of its pool; `region/uuid` on Kapsule."),
			"pool_id":    computed.String("Its pool; `region/uuid` on Kapsule."),
			"pool_name":  computed.String("Its pool's name in the cloud."),
			"node_id":    computed.String("`region/uuid` of its Kapsule node, as the node actions take it."),
		},
	}
}

func read(ctx context.Context, d *identitySource, m *model) diag.Diagnostics {
	id, err := providerid.Parse(m.ProviderID.ValueString())
	m.Cloud = types.StringValue(id.Cloud)
	switch {
	case err != nil:
	case id.Cloud == providerid.Scaleway:
		err = d.identifyOnScaleway(ctx, id, m)
	default:
		err = d.identifyOnExoscale(ctx, id, m)
	}
	return diags.Error("Cannot identify the node", err)
}

// checkState refuses a server that cannot be a working Node, as kops-controller does.
func (m *model) checkState() error {
	if state := m.State.ValueString(); state != "running" && state != "starting" && !m.AllowStopped.ValueBool() {
		return problem.Errorf("provider_id", "The server is not running",
			"Server %s is %s. To read it all the same, set allow_stopped = true.", m.Name, state)
	}
	return nil
}

// Package kapsulenodes is the data source kubepool_kapsule_nodes.
package kapsulenodes

import (
	"cmp"
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kapsule"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/check"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/clients"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/computed"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/diags"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/sources"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

// New makes the data source.
func New() datasource.DataSource {
	return sources.New("kapsule_nodes", sourceSchema, (*clients.Clients).Scaleway, read)
}

type model struct {
	ClusterID types.String `tfsdk:"cluster_id"`
	PoolID    types.String `tfsdk:"pool_id"`
	Region    types.String `tfsdk:"region"`
	Nodes     []node       `tfsdk:"nodes"`
}

type node struct {
	ID               types.String `tfsdk:"id"`
	Name             types.String `tfsdk:"name"`
	ProviderID       types.String `tfsdk:"provider_id"`
	PoolID           types.String `tfsdk:"pool_id"`
	PoolName         types.String `tfsdk:"pool_name"`
	Status           types.String `tfsdk:"status"`
	AutoscalerStatus types.String `tfsdk:"autoscaler_status"`
	ErrorMessage     types.String `tfsdk:"error_message"`
	PublicIP         types.String `tfsdk:"public_ip"`
	PublicIPv6       types.String `tfsdk:"public_ip_v6"`
	PrivateIP        types.String `tfsdk:"private_ip"`
	CreatedAt        types.String `tfsdk:"created_at"`
	UpdatedAt        types.String `tfsdk:"updated_at"`
}

func sourceSchema() schema.Schema {
	return schema.Schema{
		MarkdownDescription: "The nodes of a Kapsule cluster, or of one of its pools. What the API does not tell is null.",
		Attributes: map[string]schema.Attribute{
			"cluster_id": schema.StringAttribute{
				Optional: true, Validators: check.Optional(check.ScalewayID),
				MarkdownDescription: "The cluster, as a UUID or `region/uuid`. Defaults to the pool's, else to `CLUSTER_ID` or the provider's cloud-config file. Giving it with `pool_id` saves a request.",
			},
			"pool_id": schema.StringAttribute{Optional: true, Validators: check.Optional(check.ScalewayID), MarkdownDescription: "List only this pool's nodes."},
			"region":  schema.StringAttribute{Optional: true, Validators: check.Optional(scaleway.CheckRegion), MarkdownDescription: "The region of a bare ID. Defaults to the provider's."},
			"nodes": computed.Objects("The nodes, oldest first.", computed.Attributes{
				"id":                computed.String("`region/uuid` of the node."),
				"name":              computed.String("Its name, in Kubernetes too."),
				"provider_id":       computed.String("`scaleway://instance/<zone>/<server uuid>`, once it has a server."),
				"pool_id":           computed.String("`region/uuid` of its pool."),
				"pool_name":         computed.String("Its pool's name."),
				"status":            computed.String("Kapsule's status, such as `creating`, `ready` or `creation_error`."),
				"autoscaler_status": computed.String("How cluster-autoscaler 1.36 classes that status: `creating`, `running`, `deleting`, or null for one that it treats as an error."),
				"error_message":     computed.String("Kapsule's last error for the node."),
				"public_ip":         computed.String("Public IPv4 address."),
				"public_ip_v6":      computed.String("Public IPv6 address."),
				"private_ip":        computed.String("IPv4 address on the private network. It needs read access to IPAM; without that it is null, with a warning."),
				"created_at":        computed.String("When it was created."),
				"updated_at":        computed.String("When it last changed."),
			}),
		},
	}
}

func read(ctx context.Context, account *clients.Scaleway, config *model) (warnings diag.Diagnostics) {
	cluster, nodes, err := list(ctx, account, *config)
	if err != nil {
		return diags.Error("Cannot list the nodes", err)
	}
	config.Nodes = make([]node, 0, len(nodes))
	denied := false
	for _, n := range nodes {
		var privateIP string
		if !denied {
			privateIP, err = account.Kapsule.PrivateAddress(ctx, cluster, n)
			denied = cloudapi.HasType(err, "permissions_denied")
			if denied {
				warnings.AddWarning("Private addresses are left out", err.Error()+"\n\nGive the key read access to IPAM to get them.")
			} else if err != nil {
				return diags.Error("Cannot list the nodes' private addresses", err)
			}
		}
		region := string(cluster.Region) + "/"
		config.Nodes = append(config.Nodes, node{
			ID: types.StringValue(region + n.ID), Name: values.String(n.Name), ProviderID: values.String(n.ProviderID),
			PoolID: types.StringValue(region + n.Pool.ID), PoolName: values.String(n.Pool.PoolName),
			Status: values.String(string(n.Status)), AutoscalerStatus: values.String(n.AutoscalerStatus()), ErrorMessage: values.String(n.ErrorMessage),
			PublicIP: values.String(n.PublicIPv4), PublicIPv6: values.String(n.PublicIPv6), PrivateIP: values.String(privateIP),
			CreatedAt: values.Time(n.CreatedAt), UpdatedAt: values.Time(n.UpdatedAt),
		})
	}
	return warnings
}

func list(ctx context.Context, account *clients.Scaleway, config model) (kapsule.Cluster, []kapsule.Node, error) {
	pool, _ := scaleway.ParseID(config.PoolID.ValueString())
	clusterID, region := config.ClusterID.ValueString(), cmp.Or(config.Region.ValueString(), string(pool.Region()))
	if clusterID == "" && pool.UUID != "" {
		ref, err := account.Kapsule.RefByID(ctx, cmp.Or(scw.Region(region), account.Region), pool.UUID)
		if err != nil {
			return kapsule.Cluster{}, nil, err
		}
		clusterID = ref.Cluster.String()
	}
	cluster, err := account.DataSourceCluster(clusterID, region)
	if err != nil {
		return cluster, nil, err
	}
	nodes, err := account.Kapsule.Nodes(ctx, cluster, pool.UUID)
	return cluster, nodes, err
}

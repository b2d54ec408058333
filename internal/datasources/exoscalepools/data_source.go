// Package exoscalepools is the data source kubepool_exoscale_pools.
package exoscalepools

import (
	"context"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/exoscale"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/check"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/clients"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/computed"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/diags"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/exoglue"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/sources"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/status"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

// New makes the data source.
func New() datasource.DataSource {
	return sources.New("exoscale_pools", sourceSchema, (*clients.Clients).Exoscale, read)
}

type model struct {
	Zone      types.String `tfsdk:"zone"`
	ClusterID types.String `tfsdk:"cluster_id"`
	Pools     []pool       `tfsdk:"pools"`
}

type pool struct {
	ID             string            `tfsdk:"id"`
	Name           string            `tfsdk:"name"`
	Manager        types.String      `tfsdk:"manager"`
	ClusterID      types.String      `tfsdk:"cluster_id"`
	InstancePoolID types.String      `tfsdk:"instance_pool_id"`
	ImportID       string            `tfsdk:"import_id"`
	InstanceType   types.String      `tfsdk:"instance_type"`
	DiskSize       types.Int64       `tfsdk:"disk_size"`
	Size           int64             `tfsdk:"size"`
	State          types.String      `tfsdk:"state"`
	Version        types.String      `tfsdk:"version"`
	Labels         map[string]string `tfsdk:"labels"`
	Taints         map[string]string `tfsdk:"taints"`
	Instances      types.List        `tfsdk:"instances"`
	RolloutStatus  types.Object      `tfsdk:"rollout_status"`
}

func sourceSchema() schema.Schema {
	return schema.Schema{
		MarkdownDescription: "The SKS node pools and instance pools of an Exoscale zone, with their members. A node pool and the instance pool behind it are one entry.",
		Attributes: map[string]schema.Attribute{
			"zone":       exoglue.Zone("The zone."),
			"cluster_id": schema.StringAttribute{Optional: true, Validators: check.Optional(exoscale.CheckID), MarkdownDescription: "List only this SKS cluster's node pools."},
			"pools": computed.Objects("The node pools, then the instance pools, each by name.", computed.Attributes{
				"id":               computed.String("The UUID of the node pool, or of the instance pool."),
				"name":             computed.String("The name that cluster-autoscaler's `--nodes` takes."),
				"manager":          computed.String("`sks-nodepool` for a node pool; else null."),
				"cluster_id":       computed.String("A node pool's SKS cluster."),
				"instance_pool_id": computed.String("The instance pool that holds the members, which is cluster-autoscaler's ID for the group."),
				"import_id":        computed.String("The ID to import the pool by."),
				"instance_type":    computed.String("The type of new members."),
				"disk_size":        computed.Int("The disk of new members, in GiB."),
				"size":             computed.Int("The count that the pool has been asked for."),
				"state":            computed.String("The pool's state, such as `running`."),
				"version":          computed.String("A node pool's Kubernetes version."),
				"labels":           computed.StringMap("Its labels, without the provider's own."),
				"taints":           computed.StringMap("A node pool's taints, as `value:Effect` by key."),
				"rollout_status":   status.ForDataSource(),
				"instances":        exoglue.DataSourceMembers(),
			}),
		},
	}
}

func read(ctx context.Context, client *exoscale.Client, m *model) diag.Diagnostics {
	zone, clusterID := exoglue.ResolveZone(&m.Zone, client), strings.ToLower(m.ClusterID.ValueString())
	found, err := client.Nodepools(ctx, zone, clusterID)
	if err == nil && clusterID == "" {
		var plain []*exoscale.Pool
		plain, err = client.InstancePools(ctx, zone)
		found = append(found, plain...)
	}
	if err != nil {
		return diags.Error("Cannot list the pools", err)
	}
	m.Pools = make([]pool, len(found))
	for i, p := range found {
		m.Pools[i] = pool{
			ID: p.ID, Name: p.Name, ClusterID: values.String(p.ClusterID), InstancePoolID: values.String(p.InstancePoolID), ImportID: p.String(),
			InstanceType: values.String(p.Machine.Type), DiskSize: values.Positive(p.Machine.DiskGiB), Size: int64(p.Size),
			State: values.String(p.State), Version: values.String(p.Version), Labels: p.Labels, Taints: p.Taints, Instances: exoglue.Members(p),
			RolloutStatus: status.Value(p.Marks.Progress),
		}
		if p.IsNodepool() {
			m.Pools[i].Manager = types.StringValue("sks-nodepool")
		}
	}
	return nil
}

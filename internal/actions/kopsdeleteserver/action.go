// Package kopsdeleteserver is the action kubepool_kops_delete_server.
package kopsdeleteserver

import (
	"cmp"
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/action/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops/group"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/check"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/clients"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/diags"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/kopsglue"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

const (
	defaultTimeout = time.Hour
	failed         = "Cannot delete the server"
)

type deleteServer struct{ clients.Action }

// New makes the action.
func New() action.Action { return &deleteServer{} }

type model struct {
	kopsglue.Place
	ServerID     types.String `tfsdk:"server_id"`
	CloudOnly    types.Bool   `tfsdk:"cloud_only"`
	AllowOutage  types.Bool   `tfsdk:"allow_outage"`
	DrainTimeout types.String `tfsdk:"drain_timeout"`
	Timeout      types.String `tfsdk:"timeout"`
}

func (*deleteServer) Metadata(_ context.Context, req action.MetadataRequest, resp *action.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_kops_delete_server"
}

func (*deleteServer) Schema(_ context.Context, _ action.SchemaRequest, resp *action.SchemaResponse) {
	text := func(rule check.Rule, description string) schema.Attribute {
		return schema.StringAttribute{Optional: true, Validators: check.Optional(rule), MarkdownDescription: description}
	}
	resp.Schema = schema.Schema{
		MarkdownDescription: "Removes one server of a kops cluster as a rollout would: out of the load balancers, drained through the provider's `kubernetes`, powered off and deleted, " +
			"with its root volume, its own address and its Node. Other volumes are kept. A control-plane server goes only while the others are healthy. " +
			"It refuses to take an autoscaled group below `min_size`; any other group gets a new server at the next apply.",
		Attributes: map[string]schema.Attribute{
			"cluster_name":  schema.StringAttribute{Required: true, Validators: check.Required(kops.CheckClusterName), MarkdownDescription: "The cluster that the server must belong to."},
			"server_id":     schema.StringAttribute{Required: true, Validators: check.Required(check.ScalewayIDOrNodeName), MarkdownDescription: "The server, as its Node's name, a UUID or `zone/uuid`."},
			"zone":          text(scaleway.CheckZone, "The zone of a name or a bare ID. Defaults to the provider's."),
			"project_id":    text(scaleway.CheckProjectID, "The cluster's project. Defaults to the provider's."),
			"cloud_only":    schema.BoolAttribute{Optional: true, MarkdownDescription: "Delete with no drain and no Node check. Defaults to false."},
			"allow_outage":  schema.BoolAttribute{Optional: true, MarkdownDescription: "Go on even if this is the cluster's only control-plane server, or pods would have nowhere to run. The provider's `allow_outage` does the same. Defaults to false."},
			"drain_timeout": text(check.Duration(time.Millisecond), "How long the drain may take before the action fails and names the pods. Defaults to `15m`."),
			"timeout":       text(check.Duration(time.Millisecond), "How long it may all take. Defaults to `1h`."),
		},
	}
}

func (a *deleteServer) Invoke(ctx context.Context, req action.InvokeRequest, resp *action.InvokeResponse) {
	var config model
	resp.Diagnostics.Append(req.Config.Get(ctx, &config)...)
	account, err := a.Scaleway()
	if resp.Diagnostics.Append(diags.Error("Cannot reach Scaleway", err)...); resp.Diagnostics.HasError() {
		return
	}
	cluster, err := config.Cluster(account.Defaults)
	if resp.Diagnostics.Append(diags.Error(failed, err)...); err != nil {
		return
	}
	server, _ := scaleway.ParseID(config.ServerID.ValueString())
	cluster.Zone, server.UUID = cmp.Or(server.Zone(), cluster.Zone), cmp.Or(server.UUID, config.ServerID.ValueString())
	leave, err := a.Lifecycle.Queue.Enter(ctx, group.ClusterKey(cluster), "server "+server.UUID)
	if resp.Diagnostics.Append(diags.Error(failed, err)...); err != nil {
		return
	}
	defer leave(nil)
	ctx, cancel := context.WithTimeout(ctx, values.Duration(config.Timeout, defaultTimeout))
	defer cancel()

	policy := scaling.DefaultPolicy()
	policy.CloudOnly, policy.DrainTimeout = config.CloudOnly.ValueBool(), values.Duration(config.DrainTimeout, policy.DrainTimeout)
	err = account.Groups.DeleteServer(ctx, group.ServerDeletion{
		Cluster: cluster, ServerID: server.UUID, Policy: policy, AllowOutage: config.AllowOutage.ValueBool(), Connect: a.Kubernetes.Connect(a.Options),
		Lifecycle: a.Lifecycle, Warn: func(warning problem.Problem) { resp.Diagnostics.Append(diags.Problems(warning)...) },
		Progress: func(message string) { resp.SendProgress(action.InvokeProgressEvent{Message: message}) },
	})
	resp.Diagnostics.Append(diags.Error(failed, err)...)
}

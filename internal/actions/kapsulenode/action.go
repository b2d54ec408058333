// Package kapsulenode is the actions kubepool_kapsule_delete_node, _replace_node and _reboot_node.
package kapsulenode

import (
	"cmp"
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/action/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/kapsule"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/check"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/clients"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/diags"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/kube"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

// defaultTimeout outlasts Kapsule's longest drain and a boot.
const defaultTimeout = 90 * time.Minute

type nodeAction struct {
	clients.Action
	verb, description string
	run               func(*kapsule.Service, context.Context, kapsule.NodeAction) error
}

// NewDelete makes kubepool_kapsule_delete_node.
func NewDelete() action.Action {
	return &nodeAction{
		verb: "delete", run: (*kapsule.Service).DeleteNode,
		description: "Drains a Kapsule node and deletes it, which shrinks its pool by one. It refuses to take the pool below its floor. A pool with a fixed `size` grows back at the next apply.",
	}
}

// NewReplace makes kubepool_kapsule_replace_node.
func NewReplace() action.Action {
	return &nodeAction{
		verb: "replace", run: (*kapsule.Service).ReplaceNode,
		description: "Adds a node to the pool, waits until it is ready, and then drains and deletes the old one. The pool has one node more meanwhile, even above its ceiling.",
	}
}

// NewReboot makes kubepool_kapsule_reboot_node.
func NewReboot() action.Action {
	return &nodeAction{verb: "reboot", run: (*kapsule.Service).RebootNode, description: "Drains a Kapsule node, reboots it and waits until it is ready."}
}

func (a *nodeAction) Metadata(_ context.Context, req action.MetadataRequest, resp *action.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_kapsule_" + a.verb + "_node"
}

func (a *nodeAction) Schema(_ context.Context, _ action.SchemaRequest, resp *action.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: a.description + " It refuses if pods would have nowhere to run, unless the provider's `allow_outage` names the pool. It takes a turn among the cluster's rollouts, and refuses a pool whose rollout is unfinished.",
		Attributes: map[string]schema.Attribute{
			"cluster_id": schema.StringAttribute{Required: true, Validators: check.Required(check.ScalewayID), MarkdownDescription: "The cluster that the node must belong to, as a UUID or `region/uuid`."},
			"node_id":    schema.StringAttribute{Required: true, Validators: check.Required(check.ScalewayIDOrNodeName), MarkdownDescription: "The node, as the name that `kubectl` shows, a UUID or `region/uuid`."},
			"cloud_only": schema.BoolAttribute{Optional: true, MarkdownDescription: "Leave the drain to Kapsule, and ask nothing of Kubernetes. Pods then do not keep their workloads' pace. Defaults to false."},
			"timeout":    schema.StringAttribute{Optional: true, Validators: check.Optional(check.Duration(time.Millisecond)), MarkdownDescription: "How long to wait. Defaults to `90m`."},
		},
	}
}

func (a *nodeAction) Invoke(ctx context.Context, req action.InvokeRequest, resp *action.InvokeResponse) {
	var config struct {
		ClusterID types.String `tfsdk:"cluster_id"`
		NodeID    types.String `tfsdk:"node_id"`
		CloudOnly types.Bool   `tfsdk:"cloud_only"`
		Timeout   types.String `tfsdk:"timeout"`
	}
	resp.Diagnostics.Append(req.Config.Get(ctx, &config)...)
	account, err := a.Scaleway()
	if resp.Diagnostics.Append(diags.Error("Cannot reach Scaleway", err)...); resp.Diagnostics.HasError() {
		return
	}
	summary := "Cannot " + a.verb + " the node"
	node, _ := scaleway.ParseID(config.NodeID.ValueString())
	node.UUID = cmp.Or(node.UUID, config.NodeID.ValueString())
	cluster, err := kapsule.ParseCluster(config.ClusterID.ValueString(), cmp.Or(node.Region(), account.Region))
	if resp.Diagnostics.Append(diags.Error(summary, err)...); err != nil {
		return
	}
	leave, err := a.Lifecycle.Queue.Enter(ctx, cluster.String(), "node "+node.UUID)
	if resp.Diagnostics.Append(diags.Error(summary, err)...); err != nil {
		return
	}
	defer leave(nil)
	ctx, cancel := context.WithTimeout(ctx, values.Duration(config.Timeout, defaultTimeout))
	defer cancel()
	order := kapsule.NodeAction{
		Cluster: cluster, NodeID: node.UUID, CloudOnly: config.CloudOnly.ValueBool(), Lifecycle: a.Lifecycle,
		Access:   kapsule.Access{Providers: a.Kubernetes.Connect(a.Options), Options: kube.Options(a.Options)},
		Progress: func(message string) { resp.SendProgress(action.InvokeProgressEvent{Message: message}) },
		Warn:     func(warning problem.Problem) { resp.Diagnostics.Append(diags.Problems(warning)...) },
	}
	err = a.run(account.Kapsule, ctx, order)
	resp.Diagnostics.Append(diags.Error(summary, err)...)
}

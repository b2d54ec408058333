// Package exoscaleevict is the action kubepool_exoscale_evict.
package exoscaleevict

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/action/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/exoscale"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/check"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/clients"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/diags"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

const defaultTimeout = time.Hour

type evict struct{ clients.Action }

// New makes the action.
func New() action.Action { return &evict{} }

type model struct {
	Zone         types.String `tfsdk:"zone"`
	ClusterID    types.String `tfsdk:"cluster_id"`
	PoolID       types.String `tfsdk:"pool_id"`
	Instances    types.Set    `tfsdk:"instances"`
	MinSize      types.Int64  `tfsdk:"min_size"`
	CloudOnly    types.Bool   `tfsdk:"cloud_only"`
	DrainTimeout types.String `tfsdk:"drain_timeout"`
	Timeout      types.String `tfsdk:"timeout"`
}

func (*evict) Metadata(_ context.Context, req action.MetadataRequest, resp *action.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_exoscale_evict"
}

func (*evict) Schema(_ context.Context, _ action.SchemaRequest, resp *action.SchemaResponse) {
	duration := check.Optional(check.Duration(time.Millisecond))
	resp.Schema = schema.Schema{
		MarkdownDescription: "Drains named members of an Exoscale pool, evicts them and deletes their Nodes. The pool shrinks: if it is held at a size, the next apply adds new members. " +
			"It uses the provider's `kubernetes`, or for a node pool a short-lived kubeconfig from SKS, and refuses to go on with neither unless `cloud_only` is set. " +
			"It also refuses if pods would have nowhere to run, unless the provider's `allow_outage` names the pool.",
		Attributes: map[string]schema.Attribute{
			"zone":       schema.StringAttribute{Optional: true, Validators: check.Optional(exoscale.CheckZone), MarkdownDescription: "The pool's zone. Defaults to the provider's."},
			"cluster_id": schema.StringAttribute{Optional: true, Validators: check.Optional(exoscale.CheckID), MarkdownDescription: "The SKS cluster, when the pool is a node pool."},
			"pool_id":    schema.StringAttribute{Required: true, Validators: check.Required(exoscale.CheckID), MarkdownDescription: "The node pool or instance pool."},
			"instances": schema.SetAttribute{
				Required: true, ElementType: types.StringType, MarkdownDescription: "IDs of the members, or their names, which their Nodes have too.",
				Validators: []validator.Set{setvalidator.SizeAtLeast(1), setvalidator.NoNullValues(), setvalidator.ValueStringsAre(check.Required()...)},
			},
			"min_size": schema.Int64Attribute{
				Optional: true, Validators: []validator.Int64{int64validator.AtLeast(0)},
				MarkdownDescription: "The fewest members that must remain. Exoscale does not store a pool's bounds, so pass the resource's `min_size`. Defaults to 1.",
			},
			"cloud_only":    schema.BoolAttribute{Optional: true, MarkdownDescription: "Evict with no drain. Defaults to false."},
			"drain_timeout": schema.StringAttribute{Optional: true, Validators: duration, MarkdownDescription: "How long the drain may take before the action fails and names the pods. Defaults to `15m`."},
			"timeout":       schema.StringAttribute{Optional: true, Validators: duration, MarkdownDescription: "How long the whole action may take. Defaults to `1h`."},
		},
	}
}

func (a *evict) Invoke(ctx context.Context, req action.InvokeRequest, resp *action.InvokeResponse) {
	var config model
	resp.Diagnostics.Append(req.Config.Get(ctx, &config)...)
	client, err := a.Exoscale()
	if resp.Diagnostics.Append(diags.Error("Cannot reach Exoscale", err)...); resp.Diagnostics.HasError() {
		return
	}
	eviction := exoscale.Eviction{
		Pool: exoscale.Ref{
			Zone: cmp.Or(config.Zone.ValueString(), client.Zone), ClusterID: strings.ToLower(config.ClusterID.ValueString()), ID: strings.ToLower(config.PoolID.ValueString()),
		},
		Instances: values.Strings(config.Instances), Floor: scaling.Size{Min: values.Int(config.MinSize)}.Floor(), Policy: scaling.DefaultPolicy(),
		Lifecycle: a.Lifecycle, Warn: func(warning problem.Problem) { resp.Diagnostics.Append(diags.Problems(warning)...) },
	}
	eviction.Policy.CloudOnly, eviction.Policy.DrainTimeout = config.CloudOnly.ValueBool(), values.Duration(config.DrainTimeout, eviction.Policy.DrainTimeout)

	// The queue keeps two evictions, or one and a rollout, from each counting on the other's members.
	leave, err := a.Lifecycle.Queue.Enter(ctx, eviction.Pool.Scope(), "pool "+eviction.Pool.ID)
	if resp.Diagnostics.Append(diags.Error("The eviction did not start", err)...); err != nil {
		return
	}
	defer leave(nil) // a failed eviction says nothing of the rollouts that follow
	ctx, cancel := context.WithTimeout(ctx, values.Duration(config.Timeout, defaultTimeout))
	defer cancel()
	err = client.Evict(ctx, eviction, exoscale.Access{Connect: a.Kubernetes.Connect(a.Options)}, func(message string) {
		resp.SendProgress(action.InvokeProgressEvent{Message: message})
	})
	resp.Diagnostics.Append(diags.Error("Cannot evict", err)...)
}

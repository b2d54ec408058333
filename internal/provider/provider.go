// Package provider is the provider's own schema and configuration, and the list of all that it offers.
package provider

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/exoscale"
	"github.com/kubepool/terraform-provider-kubepool/internal/lifecycle"
	"github.com/kubepool/terraform-provider-kubepool/internal/rollout"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/check"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/clients"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/command"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/kube"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

// Address is the provider's source address.
const Address = "registry.terraform.io/kubepool/kubepool"

const (
	defaultConcurrentRollouts = 1
)

var checkPollInterval = check.Duration(time.Millisecond)

type kubepool struct {
	version string
	getenv  func(string) string
}

// New gives the provider's factory. It reads its environment through getenv alone.
func New(version string, getenv func(string) string) func() provider.Provider {
	return func() provider.Provider { return &kubepool{version: version, getenv: getenv} }
}

type model struct {
	Scaleway              types.Object `tfsdk:"scaleway"`
	Exoscale              types.Object `tfsdk:"exoscale"`
	Kubernetes            types.Object `tfsdk:"kubernetes"`
	AllowOutage           types.Set    `tfsdk:"allow_outage"`
	MaxRequestsPerSecond  types.Int64  `tfsdk:"max_requests_per_second"`
	MaxConcurrentRollouts types.Int64  `tfsdk:"max_concurrent_rollouts"`
	MaxRolloutTime        types.String `tfsdk:"max_rollout_time"`
	PollInterval          types.String `tfsdk:"poll_interval"`
	SkipCatalogChecks     types.Bool   `tfsdk:"skip_catalog_checks"`
}

func (p *kubepool) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName, resp.Version = "kubepool", p.version
}

func (p *kubepool) Schema(_ context.Context, _ provider.SchemaRequest, resp *provider.SchemaResponse) {
	positive := []validator.Int64{int64validator.AtLeast(1)}
	resp.Schema = schema.Schema{
		MarkdownDescription: "Manages the machines under a Kubernetes cluster: Scaleway Kapsule pools, kops instance groups on Scaleway, and Exoscale pools.",
		Attributes: map[string]schema.Attribute{
			"scaleway":   scalewayAttribute(),
			"exoscale":   exoscaleAttribute(),
			"kubernetes": kube.ProviderAttribute(),
			"allow_outage": schema.SetAttribute{
				Optional: true, ElementType: types.StringType,
				Validators: []validator.Set{setvalidator.NoNullValues(), setvalidator.ValueStringsAre(check.Required()...)},
				MarkdownDescription: "Names of the pools, instance groups or kops clusters whose workloads [an apply may take down](guides/retiring-pools.md), or `*` for all. " +
					"`KUBEPOOL_ALLOW_OUTAGE` adds more, separated by commas. Pods that can move are still moved first.",
			},
			"max_requests_per_second": schema.Int64Attribute{
				Optional: true, Validators: positive,
				MarkdownDescription: "The most requests sent to each cloud in a second, retries included. At least 1. " +
					"Each product is also held to the rate limit that it announces. Unset, one that announces none is held to 50.",
			},
			"max_concurrent_rollouts": schema.Int64Attribute{
				Optional: true, Validators: positive,
				MarkdownDescription: fmt.Sprintf("How many pools of one cluster may roll at once. Time in the queue is not charged to a timeout. Defaults to %d.", defaultConcurrentRollouts),
			},
			"max_rollout_time": schema.StringAttribute{
				Optional: true, Validators: check.Optional(check.Duration(time.Millisecond)),
				MarkdownDescription: "How long all the rollouts of one apply may take, like `50m`. No batch starts that is unlikely to end in time. " +
					"The apply then succeeds with a warning, and the next plan shows the rest. Unset by default.",
			},
			"poll_interval": schema.StringAttribute{
				Optional: true, Validators: check.Optional(checkPollInterval),
				MarkdownDescription: "Time between polls, or `KUBEPOOL_POLL_INTERVAL`. When unset it is 1 second for the first minute of a wait, then 2, then 4.",
			},
			"skip_catalog_checks": schema.BoolAttribute{
				Optional:            true,
				MarkdownDescription: "Do not read the catalogs of types, versions and prices. A plan checks nothing against them, and `cost` is null. Defaults to false.",
			},
		},
	}
}

func (p *kubepool) Configure(ctx context.Context, req provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	var config model
	if resp.Diagnostics.Append(req.Config.Get(ctx, &config)...); resp.Diagnostics.HasError() {
		return
	}
	interval := cmp.Or(config.PollInterval.ValueString(), p.getenv("KUBEPOOL_POLL_INTERVAL"))
	if err := checkPollInterval(interval); interval != "" && err != nil {
		resp.Diagnostics.AddAttributeError(path.Root("poll_interval"), "Invalid KUBEPOOL_POLL_INTERVAL", err.Error()+".")
		return
	}
	options := cloudapi.Options{
		UserAgent:         fmt.Sprintf("terraform-provider-kubepool/%s terraform/%s", p.version, req.TerraformVersion),
		RequestsPerSecond: int(config.MaxRequestsPerSecond.ValueInt64()),
		Waiter:            cloudapi.Waiter{Interval: values.Duration(types.StringValue(interval), 0)},
	}
	configured := &clients.Clients{
		ConnectScaleway: sync.OnceValues(func() (*clients.Scaleway, error) { return p.scaleway(ctx, config, options) }),
		ConnectExoscale: sync.OnceValues(func() (*exoscale.Client, error) { return p.exoscale(ctx, config, options) }),

		Kubernetes: kube.Parse(ctx, config.Kubernetes),
		Options:    options,
		Lifecycle: &lifecycle.Shared{
			Queue:     rollout.NewQueue(int(cmp.Or(config.MaxConcurrentRollouts.ValueInt64(), defaultConcurrentRollouts))),
			TimeLimit: rollout.NewTimeLimit(values.Duration(config.MaxRolloutTime, 0)),
			Outages:   p.outages(config),
		},
		Signature:         command.NewSignature(),
		SkipCatalogChecks: config.SkipCatalogChecks.ValueBool(),
	}
	resp.ResourceData, resp.DataSourceData, resp.ActionData, resp.ListResourceData = configured, configured, configured, configured
}

func (p *kubepool) outages(config model) scaling.Outages {
	names := values.Strings(config.AllowOutage)
	for name := range strings.SplitSeq(p.getenv("KUBEPOOL_ALLOW_OUTAGE"), ",") {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// Package exoscalequota is the data source kubepool_exoscale_quota.
package exoscalequota

import (
	"cmp"
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/exoscale"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/clients"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/computed"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/diags"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/exoglue"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/sources"
)

// New makes the data source.
func New() datasource.DataSource {
	return sources.New("exoscale_quota", sourceSchema, (*clients.Clients).Exoscale, read)
}

type model struct {
	Zone     types.String `tfsdk:"zone"`
	Resource types.String `tfsdk:"resource"`
	Limit    types.Int64  `tfsdk:"limit"`
	Usage    types.Int64  `tfsdk:"usage"`
	Headroom types.Int64  `tfsdk:"headroom"`
}

func sourceSchema() schema.Schema {
	return schema.Schema{
		MarkdownDescription: "One of an Exoscale organization's quotas. A quota covers all zones.",
		Attributes: map[string]schema.Attribute{
			"zone":     exoglue.Zone("The zone whose API is asked."),
			"resource": schema.StringAttribute{Optional: true, MarkdownDescription: "The quota's name. Defaults to `instance`."},
			"limit":    computed.Int("The limit, or null when there is none. 0 allows nothing."),
			"usage":    computed.Int("How much is in use."),
			"headroom": computed.Int("How much more may be used, or null when there is no limit."),
		},
	}
}

func read(ctx context.Context, client *exoscale.Client, m *model) diag.Diagnostics {
	quotas, err := client.Quotas(ctx, exoglue.ResolveZone(&m.Zone, client))
	if err != nil {
		return diags.Error("Cannot read the quota", err)
	}
	name := cmp.Or(m.Resource.ValueString(), exoscale.InstanceQuota)
	names := make([]string, len(quotas))
	for i, quota := range quotas {
		names[i] = quota.Resource
	}
	i := slices.Index(names, name)
	if i < 0 {
		return diags.Problems(problem.Errorf("resource", "No such quota", "There is no quota %q. Choose one of %q.", name, names))
	}
	m.Usage = types.Int64Value(quotas[i].Usage)
	if room, limited := quotas[i].Headroom(); limited {
		m.Limit, m.Headroom = types.Int64Value(quotas[i].Limit), types.Int64Value(room)
	}
	return nil
}

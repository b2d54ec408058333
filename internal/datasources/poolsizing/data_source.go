// Package poolsizing is the data source kubepool_pool_sizing.
package poolsizing

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubeapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/sizing"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/clients"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/computed"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/diags"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/sources"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

// New makes the data source. Which cloud it needs is known only once it has seen the Nodes.
func New() datasource.DataSource {
	return sources.New("pool_sizing", sourceSchema, func(c *clients.Clients) (*clients.Clients, error) { return c, nil }, read)
}

func read(ctx context.Context, c *clients.Clients, m *model) diag.Diagnostics {
	client, err := connect(ctx, c, m.ClusterID.ValueString(), m.Zone.ValueString())
	if err != nil {
		return diags.Error("Cannot reach Kubernetes", err)
	}
	snapshot, err := client.Read(ctx)
	if err != nil {
		return diags.Error("Cannot read the cluster", err)
	}
	selected, err := sizing.Select(snapshot.Cluster.Nodes, values.StringMap(m.NodeSelector))
	if err != nil {
		return diags.Error("Cannot size the Nodes", err)
	}
	request := sizing.Request{Cluster: &snapshot.Cluster, Nodes: selected, Survive: cmp.Or(sizing.Loss(m.Survive.ValueString()), sizing.NodeLoss)}
	request.MinSaving, _ = sizing.ParseSaving(cmp.Or(m.MinSaving.ValueString(), defaultSaving)) // the schema has checked it

	shop := market{clients: c, request: &request, nodes: snapshot.Nodes, wanted: m.wantedTypes(), currency: m.Currency.ValueString()}
	if err := shop.addTypes(ctx); err != nil {
		return diags.Error("Cannot list the node types", err)
	}
	problems := shop.problems
	request.MaxReplicas, err = client.MaxReplicas(ctx)
	if kubeapi.IsForbidden(err) {
		problems = append(problems, problem.Warnf("", "max_nodes is not known", "Let the Kubernetes credential list horizontalpodautoscalers."))
	} else if err != nil {
		return diags.Error("Cannot read the cluster", err)
	}

	advice := sizing.Advise(request)
	m.fill(advice)
	if m.Currency.IsNull() && shop.currency != "" {
		m.Currency = types.StringValue(shop.currency)
	}
	return diags.Problems(slices.Concat(problems, advice.Warnings)...)
}

// wantedTypes is nil if node_types is not set.
func (m *model) wantedTypes() []string {
	if m.NodeTypes.IsNull() {
		return nil
	}
	names := []string{}
	for _, element := range m.NodeTypes.Elements() {
		if name, isText := element.(types.String); isText {
			names = append(names, name.ValueString())
		}
	}
	return names
}

func (m *model) fill(advice sizing.Advice) {
	now := advice.Current
	share := func(exact float64) *float64 { return new(math.Round(exact*1000) / 1000) }
	m.Current = &current{
		NodeType: unlessZero(now.Type), Nodes: now.Nodes, NodesNeeded: unlessZero(now.NodesNeeded), Monthly: computed.Decimal(now.Monthly),
		CPU: share(now.CPU), Memory: share(now.Memory), Pods: now.Pods, PendingPods: now.PendingPods, PodsWithoutRequests: now.PodsWithoutRequests,
		SurvivesNodeLoss: now.Survives(sizing.NodeLoss), SurvivesZoneLoss: now.Survives(sizing.ZoneLoss), AtRisk: []risk{},
	}
	for _, found := range now.AtRisk {
		m.Current.AtRisk = append(m.Current.AtRisk, risk{Workload: found.Workload, Loss: string(found.Loss), Reason: found.Reason})
	}
	m.Options = []option{}
	for _, found := range advice.Options {
		shown := option{
			NodeType: found.Type, Fits: found.Fits(), Nodes: unlessZero(found.Nodes), MaxNodes: unlessZero(found.MaxNodes), Reason: unlessZero(found.Reason),
			Monthly: computed.Decimal(found.Monthly), LimitedBy: string(found.LimitedBy), IsEstimated: found.IsEstimated,
		}
		if found.Monthly != nil && now.Monthly != nil {
			shown.MonthlySaving = computed.Decimal(new(now.Monthly.Sub(pick.Value(found.Monthly))))
		}
		m.Options = append(m.Options, shown)
		if found == advice.Best {
			m.Best = &shown
		}
	}
}

// unlessZero makes null of a zero value.
func unlessZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

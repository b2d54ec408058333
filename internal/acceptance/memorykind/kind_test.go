// Package memorykind is the smallest kind of pool: a schema, a model and a driver. It shows
// what a new kind has to supply, and that the shared lifecycle needs nothing more.
package memorykind

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/shopspring/decimal"

	"github.com/kubepool/terraform-provider-kubepool/internal/lifecycle"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/clients"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/pools"
)

const typeName = "kubepool_memory_pool"

func newResource(c cloud) resource.Resource {
	return pools.NewResource(pools.Kind[*model, pool, snapshot]{
		TypeName: typeName, CloudName: "memory", Noun: "pool", Member: "server", MachineArguments: []string{"machine"},
		Identity: []pools.Field{{Name: "name", Required: true}},
		NewModel: func() *model { return &model{} },
		Connect:  func(*clients.Clients) (pools.Cloud[*model, pool, snapshot], error) { return c, nil },
		Schema: func() schema.Schema {
			return schema.Schema{Attributes: pools.Attributes(map[string]schema.Attribute{
				"name": schema.StringAttribute{Required: true}, "machine": schema.StringAttribute{Required: true},
			})}
		},
	})
}

// model implements pools.Pool.
type model struct {
	pools.Model
	Name    types.String `tfsdk:"name"`
	Machine types.String `tfsdk:"machine"`
}

func (m *model) Key() pools.Key { return pools.Key{Type: typeName, Name: m.Name.ValueString()} }
func (m *model) Identity(snapshot) map[string]string {
	return map[string]string{"name": m.Name.ValueString()}
}
func (m *model) Refresh(p *pool) { m.Machine = types.StringValue(p.machine) }
func (*model) Applied(*pool)     {}

func (m *model) Validate(ctx context.Context) []problem.Problem {
	return m.CheckArguments(ctx, scaling.DefaultPolicy())
}

func (m *model) AssumedSnapshot() snapshot {
	return scaling.Uniform(m.Machine.ValueString(), int(m.CurrentSize.ValueInt64()))
}

func (*model) Snapshot(p *pool) (seen snapshot) {
	if p.marks.Progress != nil {
		seen.Unfinished = []string{"a rollout is under way"}
	}
	for _, s := range p.servers {
		seen.Add(s.machine, scaling.Member{Machine: s.machine, State: scaling.Ready})
	}
	seen.Sum(len(p.servers), p.marks.Progress, seen.Unfinished)
	return seen
}

// cloud implements pools.Cloud. It holds the pools by name.
type cloud map[string]*pool

// priceOf charges 1 an hour for each letter of a machine's name.
func priceOf(machine types.String) *scaling.Price {
	return &scaling.Price{Currency: "EUR", Hourly: decimal.NewFromInt(int64(len(machine.ValueString())))}
}

func (c cloud) Read(_ context.Context, state pools.Stored[*model, snapshot]) (reading pools.Reading[pool], _ error) {
	if p := c[state.Model.Name.ValueString()]; p != nil {
		reading.Live = p
	}
	return reading, nil
}

func (cloud) Price(_ context.Context, _ *model, p *pool) (*scaling.Price, []problem.Problem, error) {
	return priceOf(types.StringValue(p.machine)), nil, nil
}

func (c cloud) Driver(_ context.Context, change pools.Change[*model, snapshot]) (lifecycle.Driver[pool], error) {
	config := change.Config
	return &driver{
		pools: c, name: config.Name.ValueString(), owner: change.Plan.OwnerID.ValueString(), machine: config.Machine.ValueString(),
		goal: scaling.Goal{Size: config.SizeRule(), Intent: change.Intent(config.Policy(scaling.DefaultPolicy()))},
	}, nil
}

func (c cloud) Import(_ context.Context, name string, _ map[string]string) (found pools.Found[*model], _ error) {
	if c[name] == nil {
		return found, fmt.Errorf("there is no pool %q", name)
	}
	found.Seed = func(_ context.Context, m *model) error {
		m.Name, m.OwnerID = types.StringValue(name), types.StringValue(c[name].marks.OwnerOrNew())
		return nil
	}
	return found, nil
}

// List is never called, since the test's provider offers no list resource.
func (cloud) List(context.Context, map[string]string) ([]pools.Found[*model], error) { return nil, nil }

func (cloud) Plan(planner *pools.Planner, change pools.Change[*model, snapshot]) pools.PlanSteps {
	return planning{planner, change}
}

// planning implements pools.PlanSteps.
type planning struct {
	*pools.Planner
	pools.Change[*model, snapshot]
}

func (p planning) Locate(context.Context) {
	if p.Prior != nil && !p.Config.Name.Equal(p.Prior.Model.Name) {
		p.Replace("name", p.Config.Name.IsUnknown())
	}
}

func (p planning) Compare(context.Context) scaling.Machines {
	policy := p.Config.Policy(scaling.DefaultPolicy())
	comparison := p.Prior.Snapshot.Compare(policy, func(machine string) bool { return machine != p.Config.Machine.ValueString() })
	return scaling.Machines{Comparison: comparison, Policy: policy, Unknown: p.Config.Machine.IsUnknown()}
}

func (p planning) Price(context.Context) (clients.PriceLookup, bool) {
	return func(context.Context) (*scaling.Price, error) { return priceOf(p.Config.Machine), nil }, true
}

func (planning) Check(context.Context) {}
func (planning) MarkUnknown()          {}

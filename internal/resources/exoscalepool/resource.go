// Package exoscalepool is the resources kubepool_exoscale_sks_nodepool and
// kubepool_exoscale_instance_pool: one implementation, and a schema for each.
package exoscalepool

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/exoscale"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/clients"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/diags"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/kube"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/pools"
)

type kind struct {
	typeName, officialType string
	nodepool               bool
	// noun names a member.
	noun     string
	schema   func(context.Context) schema.Schema
	newModel func() model
}

type poolResource struct {
	clients.Resource
	kind
}

// NewNodepool makes kubepool_exoscale_sks_nodepool.
func NewNodepool() resource.Resource { return &poolResource{kind: nodepools} }

// NewInstancePool makes kubepool_exoscale_instance_pool.
func NewInstancePool() resource.Resource { return &poolResource{kind: instancePools} }

func (r *poolResource) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = r.typeName
}

func (r *poolResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = r.schema(ctx)
}

// source is a configuration, a plan or a state.
type source interface {
	Get(ctx context.Context, target any) diag.Diagnostics
}

func (k kind) get(ctx context.Context, from source, problems *diag.Diagnostics) model {
	m := k.newModel()
	problems.Append(from.Get(ctx, m)...)
	return m
}

func (k kind) key(m model) pools.Key {
	return pools.Key{Type: k.typeName, Cluster: m.ref().ClusterID, Name: m.base().Name.ValueString()}
}

func (r *poolResource) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	if config := r.get(ctx, req.Config, &resp.Diagnostics); !resp.Diagnostics.HasError() {
		resp.Diagnostics.Append(diags.Problems(config.validate(ctx)...)...)
	}
}

// connect gives what a write needs, and reports to problems.
func (r *poolResource) connect(ctx context.Context, m model, problems *diag.Diagnostics) (*exoscale.Client, exoscale.Access) {
	client, err := r.Exoscale()
	problems.Append(diags.Error("Cannot reach Exoscale", err)...)
	access := kube.Parse(ctx, m.base().Kubernetes).Or(r.Kubernetes)
	return client, exoscale.Access{
		Connect: access.Connect(r.Options),
		Refused: func(err error) {
			problems.AddWarning("SKS gave no kubeconfig", err.Error()+
				"\n\nWith no access to Kubernetes, nodes that a shrink or a destroy removes are not drained, and running ones are not replaced. "+
				"Allow this key to generate a kubeconfig, or set `kubernetes`.")
		},
	}
}

func (r *poolResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	config, plan := r.get(ctx, req.Config, &resp.Diagnostics), r.get(ctx, req.Plan, &resp.Diagnostics)
	client, access := r.connect(ctx, config, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	timed, cancel := pools.Deadline(ctx, plan.base().Timeouts.Create, pools.CreateTimeout)
	defer cancel()

	plan.base().OwnerID = types.StringValue(ownership.NewToken())
	ref, spec := plan.ref(), config.spec()
	ref.Zone = cmp.Or(ref.Zone, client.Zone)
	pool, err := client.Create(timed, ref, spec, access)
	if pool == nil {
		resp.Diagnostics.Append(diags.Error("Cannot create the pool", err)...)
		return
	}
	plan.applied(pool)
	plan.base().Applied(plan.base().facts(pool), nil)
	if err != nil {
		plan.refresh(pool)
		resp.Diagnostics.Append(diags.IncompleteCreate(ref.Describe(spec.Name), err)...)
	} else {
		warnIfRefilled(pool, spec, &resp.Diagnostics)
	}
	resp.Diagnostics.Append(save(ctx, plan, pool, &resp.State, resp.Identity, resp.Private)...)
	resp.Diagnostics.Append(historyAfterApply(plan, pool).save(ctx, resp.Private)...)
}

func (r *poolResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	state := r.get(ctx, req.State, &resp.Diagnostics)
	resp.Diagnostics.Append(setIdentity(ctx, state.ref(), resp.Identity)...)
	client, err := r.Exoscale()
	if errors.Is(err, clients.ErrUnknown) {
		return
	}
	if resp.Diagnostics.Append(diags.Error("Cannot reach Exoscale", err)...); resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := pools.Deadline(ctx, state.base().Timeouts.Read, pools.ReadTimeout)
	defer cancel()

	resp.Diagnostics.Append(state.base().RememberApplied(ctx, resp.Private)...)
	pool, err := client.Read(ctx, state.ref())
	if state.base().TakesToken(err) {
		pool, err = client.Read(ctx, state.ref())
	}
	if pool != nil {
		err = client.NameWithdrawnType(ctx, pool, exoscale.TypeName(state.base().InstanceType.ValueString()))
	}
	r.Ledger.NoteRefresh(r.key(state), pool != nil)
	switch resp.Diagnostics.Append(diags.Refresh("Cannot read the pool", err)...); {
	case resp.Diagnostics.HasError():
	case pool == nil:
		resp.State.RemoveResource(ctx)
	default:
		if state.base().imported() {
			resp.Diagnostics.Append(history{Adopted: true}.save(ctx, resp.Private)...)
		}
		state.refresh(pool)
		resp.Diagnostics.Append(save(ctx, state, pool, &resp.State, resp.Identity, resp.Private)...)
	}
}

func (r *poolResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	config, plan, state := r.get(ctx, req.Config, &resp.Diagnostics), r.get(ctx, req.Plan, &resp.Diagnostics), r.get(ctx, req.State, &resp.Diagnostics)
	resp.Diagnostics.Append(setIdentity(ctx, state.ref(), resp.Identity)...)
	client, access := r.connect(ctx, config, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	config.inherit(state)
	mayRoll := pools.Rolling(&plan.base().Model, &state.base().Model) || len(state.base().UnfinishedWork.Elements()) > 0
	if mayRoll {
		leave, err := r.Rollouts.Enter(ctx, state.ref().Scope())
		if resp.Diagnostics.Append(diags.Error("The rollout did not start", err)...); err != nil {
			return
		}
		defer leave()
	}
	timed, cancel := pools.Deadline(ctx, plan.base().Timeouts.Update, pools.UpdateTimeout)
	defer cancel()

	spec := config.spec()
	spec.SkipCatalogChecks = r.SkipCatalogChecks
	pool, err := client.Update(timed, state.ref(), spec, access, mayRoll)
	if err == nil {
		warnIfRefilled(pool, spec, &resp.Diagnostics)
		plan.applied(pool)
		plan.base().Applied(plan.base().facts(pool), &state.base().Model)
		resp.Diagnostics.Append(save(ctx, plan, pool, &resp.State, resp.Identity, resp.Private)...)
		resp.Diagnostics.Append(historyAfterApply(plan, pool).save(ctx, resp.Private)...)
		return
	}
	resp.Diagnostics.Append(diags.Error("The update of the pool did not finish", err)...)
	if pool != nil {
		state.refresh(pool)
		resp.Diagnostics.Append(save(ctx, state, pool, &resp.State, resp.Identity, resp.Private)...)
	}
}

func (r *poolResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	state := r.get(ctx, req.State, &resp.Diagnostics)
	client, access := r.connect(ctx, state, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := pools.Deadline(ctx, state.base().Timeouts.Delete, pools.DeleteTimeout)
	defer cancel()

	pools.NoteDestroyed(ctx, r.Clients, req.Private)
	err := client.Delete(ctx, state.ref(), state.spec(), access, state.base().DrainOnDestroy.ValueBool())
	resp.Diagnostics.Append(diags.Error("Cannot delete the pool", err)...)
}

func warnIfRefilled(pool *exoscale.Pool, spec exoscale.Spec, problems *diag.Diagnostics) {
	if most := spec.Size.Target(pool.Size); pool.Size > most {
		problems.AddWarning("Something else is growing the pool", fmt.Sprintf(
			"It took %s to %d during the apply, above the configured %d, and the new members were left alone. "+
				"Once cluster-autoscaler has the new autoscaler_nodes_flag, apply again to remove them.", pool.Describe(pool.Name), pool.Size, most))
	}
}

func save(ctx context.Context, m model, pool *exoscale.Pool, state *tfsdk.State, identity *tfsdk.ResourceIdentity, private pools.Private) diag.Diagnostics {
	problems := state.Set(ctx, m)
	problems.Append(setIdentity(ctx, m.ref(), identity)...)
	problems.Append(pools.SaveLayout(ctx, private, pool.Layout())...)
	return problems
}

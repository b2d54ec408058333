// Package kapsulepool is the resource kubepool_kapsule_pool.
package kapsulepool

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/kapsule"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/clients"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/diags"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/pools"
)

const typeName = "kubepool_kapsule_pool"

type poolResource struct{ clients.Resource }

// New makes the resource.
func New() resource.Resource { return &poolResource{} }

func (*poolResource) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = typeName
	resp.ResourceBehavior.MutableIdentity = true // a rollout can rename the pool
}

func (r *poolResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	var config, plan model
	resp.Diagnostics.Append(req.Config.Get(ctx, &config)...)
	resp.Diagnostics.Append(req.Plan.Get(ctx, &plan)...)
	scaleway, err := r.Scaleway()
	if resp.Diagnostics.Append(diags.Error("Cannot reach Scaleway", err)...); resp.Diagnostics.HasError() {
		return
	}
	timed, cancel := pools.Deadline(ctx, plan.Timeouts.Create, pools.CreateTimeout)
	defer cancel()

	cluster, zone := config.place(scaleway.Defaults)
	plan.OwnerID = types.StringValue(ownership.NewToken())
	price := plan.PriceAtCreation(timed, r.ScalewayPriceLookup(zone, config.NodeType))
	owned, err := scaleway.Kapsule.Create(timed, cluster, plan.OwnerID.ValueString(), config.spec(zone))
	if len(owned) == 0 {
		resp.Diagnostics.Append(diags.Error("Cannot create the pool", err)...)
		return
	}
	plan.applied(owned, price, nil)
	if err != nil {
		plan.refresh(owned, price)
		resp.Diagnostics.Append(diags.IncompleteCreate(fmt.Sprintf("pool %q", config.Name.ValueString()), err)...)
	}
	resp.Diagnostics.Append(plan.save(ctx, owned, &resp.State, resp.Identity, resp.Private)...)
}

func (r *poolResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	var state model
	if resp.Diagnostics.Append(req.State.Get(ctx, &state)...); resp.Diagnostics.HasError() {
		return
	}
	resp.Diagnostics.Append(state.setIdentity(ctx, resp.Identity)...)
	scaleway, err := r.Scaleway()
	if errors.Is(err, clients.ErrUnknown) {
		return
	}
	if resp.Diagnostics.Append(diags.Error("Cannot reach Scaleway", err)...); resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := pools.Deadline(ctx, state.Timeouts.Read, pools.ReadTimeout)
	defer cancel()

	if state.Crashed(ctx, req.Private) {
		resp.Diagnostics.Append(diags.Error("Cannot read the pool", scaleway.Kapsule.AwaitLate(ctx, state.ref()))...)
	}
	resp.Diagnostics.Append(state.RememberApplied(ctx, resp.Private)...)
	owned, err := r.read(ctx, scaleway, &state, &resp.Diagnostics)
	if state.TakesToken(err) {
		owned, err = r.read(ctx, scaleway, &state, &resp.Diagnostics)
	}
	switch resp.Diagnostics.Append(diags.Refresh("Cannot read the pool", err)...); {
	case resp.Diagnostics.HasError():
	case len(owned) == 0:
		resp.State.RemoveResource(ctx)
	default:
		state.NoteRefreshed(r.Clients)
		resp.Diagnostics.Append(state.save(ctx, owned, &resp.State, resp.Identity, resp.Private)...)
	}
}

// read refreshes the model. It gives no pools when the resource is gone.
func (r *poolResource) read(ctx context.Context, scaleway *clients.Scaleway, m *model, warnings *diag.Diagnostics) (kapsule.Owned, error) {
	r.PrefetchScalewayPrices(ctx, scw.Zone(m.Zone.ValueString()), m.NodeType.ValueString())
	owned, err := scaleway.Kapsule.Read(ctx, m.ref())
	if err != nil || len(owned) == 0 {
		return nil, err
	}
	pool := owned[0]
	price, priceWarnings := r.RefreshScalewayPrice(ctx, pool.Zone, pool.NodeType, m.Price())
	warnings.Append(priceWarnings...)
	if !r.SkipCatalogChecks {
		warnings.Append(diags.Problems(scaleway.Kapsule.WarnOfVersion(ctx, pool.Cluster.Region, pool.Name, pool.Version)...)...)
	}
	m.refresh(owned, price)
	return owned, nil
}

func (r *poolResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	var config, plan, state model
	resp.Diagnostics.Append(req.Config.Get(ctx, &config)...)
	resp.Diagnostics.Append(req.Plan.Get(ctx, &plan)...)
	resp.Diagnostics.Append(req.State.Get(ctx, &state)...)
	resp.Diagnostics.Append(state.setIdentity(ctx, resp.Identity)...)
	scaleway, err := r.Scaleway()
	if resp.Diagnostics.Append(diags.Error("Cannot reach Scaleway", err)...); resp.Diagnostics.HasError() {
		return
	}
	ref, mayRoll := state.ref(), plan.ID.IsUnknown()
	upgrades := !plan.Version.IsUnknown() && !kapsule.SameVersion(plan.Version.ValueString(), state.Version.ValueString())
	if mayRoll || upgrades || pools.Rolling(&plan.Model, &state.Model) {
		leave, err := r.Rollouts.Enter(ctx, ref.Cluster.String())
		if resp.Diagnostics.Append(diags.Error("The rollout did not start", err)...); err != nil {
			return
		}
		defer leave()
	}
	timed, cancel := pools.Deadline(ctx, plan.Timeouts.Update, pools.UpdateTimeout)
	defer cancel()

	owned, err := scaleway.Kapsule.Update(timed, ref, config.spec(state.layout(ctx, req.Private).Zone), mayRoll)
	if err == nil {
		plan.applied(owned, plan.Price(), &state.Model)
		resp.Diagnostics.Append(plan.save(ctx, owned, &resp.State, resp.Identity, resp.Private)...)
		return
	}
	resp.Diagnostics.Append(diags.Error("The update of the pool did not finish", err)...)
	if len(owned) > 0 {
		state.refresh(owned, state.Price())
		resp.Diagnostics.Append(state.save(ctx, owned, &resp.State, resp.Identity, resp.Private)...)
	}
}

func (r *poolResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	var state model
	resp.Diagnostics.Append(req.State.Get(ctx, &state)...)
	scaleway, err := r.Scaleway()
	if resp.Diagnostics.Append(diags.Error("Cannot reach Scaleway", err)...); resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := pools.Deadline(ctx, state.Timeouts.Delete, pools.DeleteTimeout)
	defer cancel()

	state.key().NoteDestroyed(r.Clients)
	err = scaleway.Kapsule.Delete(ctx, state.ref(), state.spec(""), state.DrainOnDestroy.ValueBool())
	resp.Diagnostics.Append(diags.Error("Cannot delete the pool", err)...)
}

func (m *model) save(ctx context.Context, owned kapsule.Owned, state *tfsdk.State, identity *tfsdk.ResourceIdentity, private pools.Private) diag.Diagnostics {
	problems := state.Set(ctx, m)
	problems.Append(m.setIdentity(ctx, identity)...)
	problems.Append(pools.SaveLayout(ctx, private, owned.Layout())...)
	return problems
}

// Package kopsgroup is the resource kubepool_kops_instance_group.
package kopsgroup

import (
	"context"
	"errors"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops/group"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubenodes"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/clients"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/diags"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/kopsglue"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/kube"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/pools"
)

type groupResource struct{ clients.Resource }

// New makes the resource.
func New() resource.Resource { return &groupResource{} }

func (*groupResource) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = group.TypeName
}

func (r *groupResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	var config, plan model
	resp.Diagnostics.Append(req.Config.Get(ctx, &config)...)
	resp.Diagnostics.Append(req.Plan.Get(ctx, &plan)...)
	account, err := r.Scaleway()
	if resp.Diagnostics.Append(diags.Error("Cannot reach Scaleway", err)...); resp.Diagnostics.HasError() {
		return
	}
	cluster, err := plan.Cluster(account.Defaults)
	if resp.Diagnostics.Append(diags.Error("Cannot create the instance group", err)...); err != nil {
		return
	}
	timed, cancel := pools.Deadline(ctx, plan.Timeouts.Create, pools.CreateTimeout)
	defer cancel()

	ref := group.Ref{Cluster: cluster, Name: plan.Name.ValueString(), Owner: ownership.NewToken(), Balancer: config.balancer(cluster.Zone)}
	plan.OwnerID = types.StringValue(ref.Owner)
	price := plan.PriceAtCreation(timed, r.ScalewayPriceLookup(cluster.Zone, config.NodeType))
	spec := config.spec(&plan, cluster.Zone)
	spec.Types = serverTypes(r.Clients, account)
	g, err := account.Groups.Create(timed, ref, spec)
	if g == nil {
		resp.Diagnostics.Append(diags.Error("Cannot create the instance group", err)...)
		return
	}
	plan.applied(ref, g, price, nil)
	if err != nil {
		plan.refresh(ref, g, price)
		resp.Diagnostics.Append(diags.IncompleteCreate(group.Describe(ref.Name), err)...)
	}
	resp.Diagnostics.Append(plan.save(ctx, ref, g, &resp.State, resp.Identity, resp.Private)...)
}

// Read never removes the resource, since a group may be empty.
func (r *groupResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	var state model
	if resp.Diagnostics.Append(req.State.Get(ctx, &state)...); resp.Diagnostics.HasError() {
		return
	}
	layout := state.layout(ctx, req.Private)
	account, err := r.Scaleway()
	if errors.Is(err, clients.ErrUnknown) {
		resp.Diagnostics.Append(setIdentity(ctx, resp.Identity, state.ref(layout, scaleway.Defaults{}))...)
		return
	}
	if resp.Diagnostics.Append(diags.Error("Cannot reach Scaleway", err)...); resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := pools.Deadline(ctx, state.Timeouts.Read, pools.ReadTimeout)
	defer cancel()

	ref := state.ref(layout, account.Defaults)
	r.PrefetchScalewayPrices(ctx, ref.Cluster.Zone, state.NodeType.ValueString())
	resp.Diagnostics.Append(state.RememberApplied(ctx, resp.Private)...)
	g, err := readGroup(ctx, account, ref, state.Crashed(ctx, req.Private))
	if denied := kopsglue.RefreshDenied(group.Describe(ref.Name), err); denied != nil {
		resp.Diagnostics.Append(denied...)
		resp.Diagnostics.Append(setIdentity(ctx, resp.Identity, ref)...)
		r.Ledger.NoteRefresh(state.key(), true)
		return
	}
	if resp.Diagnostics.Append(diags.Error("Cannot read the instance group", err)...); err != nil {
		return
	}
	price, warnings := r.RefreshScalewayPrice(ctx, ref.Cluster.Zone, state.NodeType.ValueString(), state.Price())
	resp.Diagnostics.Append(warnings...)
	if len(g.Taken) > 0 {
		resp.Diagnostics.Append(diags.Problems(g.TakenOver(ref).Warning())...)
	}
	if state.DeleteAttachedVolumes.ValueBool() {
		account.Kops.Exposures.GroupRefreshed(ref.Key())
	}
	state.refresh(ref, g, price)
	r.Ledger.NoteRefresh(state.key(), true)
	resp.Diagnostics.Append(state.save(ctx, ref, g, &resp.State, resp.Identity, resp.Private)...)
}

func readGroup(ctx context.Context, account *clients.Scaleway, ref group.Ref, afterCrash bool) (*group.Group, error) {
	if afterCrash {
		if err := account.Groups.AwaitLate(ctx, ref); err != nil {
			return nil, err
		}
	}
	return account.Groups.Read(ctx, ref)
}

func serverTypes(c *clients.Clients, account *clients.Scaleway) group.Types {
	return group.Types{Catalog: account.Catalog, SkipChecks: c.SkipCatalogChecks}
}

func (r *groupResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	var config, plan, state model
	resp.Diagnostics.Append(req.Config.Get(ctx, &config)...)
	resp.Diagnostics.Append(req.Plan.Get(ctx, &plan)...)
	resp.Diagnostics.Append(req.State.Get(ctx, &state)...)
	account, err := r.Scaleway()
	if resp.Diagnostics.Append(diags.Error("Cannot reach Scaleway", err)...); resp.Diagnostics.HasError() {
		return
	}
	layout := state.layout(ctx, req.Private)
	ref, mayRoll := state.ref(layout, account.Defaults), pools.Rolling(&plan.Model, &state.Model)
	resp.Diagnostics.Append(setIdentity(ctx, resp.Identity, ref)...)
	spec := config.spec(&plan, ref.Cluster.Zone)
	spec.Types = serverTypes(r.Clients, account)
	spec.KeptSecurityGroupID, spec.Connect = scaleway.UUID(state.SecurityGroupID.ValueString()), r.connect(ctx, &config)

	// A group with nothing running is under repair, which others in the queue may be waiting for.
	// So may a control-plane group with unfinished work; those take turns at their own gate.
	unfinishedPlane := spec.Role == kops.RoleControlPlane && len(state.UnfinishedWork.Elements()) > 0
	if mayRoll && !unfinishedPlane && slices.ContainsFunc(layout.Parts, func(part group.Part) bool { return part.Running > 0 }) {
		leave, err := r.Rollouts.Enter(ctx, group.ClusterKey(ref.Cluster))
		if resp.Diagnostics.Append(diags.Error("The rollout did not start", err)...); err != nil {
			return
		}
		defer leave()
	}
	timed, cancel := pools.Deadline(ctx, plan.Timeouts.Update, pools.UpdateTimeout)
	defer cancel()

	g, err := account.Groups.Update(timed, ref, spec, mayRoll)
	if err == nil {
		plan.applied(ref, g, plan.Price(), &state.Model)
		resp.Diagnostics.Append(plan.save(ctx, ref, g, &resp.State, resp.Identity, resp.Private)...)
		return
	}
	resp.Diagnostics.Append(diags.Error("The update of the instance group did not finish", err)...)
	if g != nil {
		state.refresh(ref, g, state.Price())
		resp.Diagnostics.Append(state.save(ctx, ref, g, &resp.State, resp.Identity, resp.Private)...)
	}
}

func (r *groupResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	var state model
	resp.Diagnostics.Append(req.State.Get(ctx, &state)...)
	account, err := r.Scaleway()
	if resp.Diagnostics.Append(diags.Error("Cannot reach Scaleway", err)...); resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := pools.Deadline(ctx, state.Timeouts.Delete, pools.DeleteTimeout)
	defer cancel()

	pools.NoteDestroyed(ctx, r.Clients, req.Private)
	ref := state.ref(state.layout(ctx, req.Private), account.Defaults)
	spec := state.spec(&state, ref.Cluster.Zone)
	spec.Connect = r.connect(ctx, &state)
	err = account.Groups.Delete(ctx, ref, spec, group.Destroy{Drain: state.DrainOnDestroy.ValueBool(), WithVolumes: state.DeleteAttachedVolumes.ValueBool()})
	resp.Diagnostics.Append(diags.Error("Cannot delete the instance group", err)...)
}

func (r *groupResource) connect(ctx context.Context, m *model) kubenodes.Connect {
	return kube.Parse(ctx, m.Kubernetes).Or(r.Kubernetes).Connect(r.Options)
}

func (m *model) save(ctx context.Context, ref group.Ref, g *group.Group, state *tfsdk.State, identity *tfsdk.ResourceIdentity, private pools.Private) diag.Diagnostics {
	problems := state.Set(ctx, m)
	problems.Append(setIdentity(ctx, identity, ref)...)
	problems.Append(pools.SaveLayout(ctx, private, g.Layout(ref.Cluster.ProjectID))...)
	return problems
}

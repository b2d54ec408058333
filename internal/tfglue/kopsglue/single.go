package kopsglue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/clients"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/command"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/diags"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/pools"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/timeout"
)

// writeTimeout also has to outlast a server's teardown, for a volume that it holds.
const writeTimeout = 20 * time.Minute

// Common is embedded in the model of a Single.
type Common struct {
	ID       types.String `tfsdk:"id"`
	Timeouts types.Object `tfsdk:"timeouts"`
}

// Base implements Model.
func (c *Common) Base() *Common { return c }

// UUID is the bare form of the ID, or "" while there is none.
func (c *Common) UUID() string { return scaleway.UUID(c.ID.ValueString()) }

// Location implements Model.
func (p *Place) Location() Place { return *p }

// SetLocation implements Model.
func (p *Place) SetLocation(place Place) { *p = place }

// Marked is embedded in the model of a Single whose object can bear tags.
type Marked struct {
	OwnerID        types.String `tfsdk:"owner_id"`
	UnfinishedWork types.List   `tfsdk:"unfinished_work"`
}

// MarkedAttributes adds the attributes of Marked and of Place to a resource's own.
func MarkedAttributes(own map[string]schema.Attribute) map[string]schema.Attribute {
	own["owner_id"] = pools.Computed("The token that marks this resource's objects in the cloud.")
	own["unfinished_work"] = schema.ListAttribute{
		Computed: true, ElementType: types.StringType,
		MarkdownDescription: "What a failed apply left undone, or what was changed by hand and no argument shows. The next apply sees to it.",
	}
	return PlaceAttributes(own)
}

// Env is where a resource is, and the means to reach it.
type Env struct {
	*kops.Service
	// Home is saved after each operation, with any change that the operation makes to it.
	*Home
	SkipCatalogChecks bool
	Outages           scaling.Outages
}

// Home is kept in private state, since a zone or project that is configured as "" stays so in state.
type Home struct {
	Cluster  kops.Cluster
	Imported bool
	// GrownFromGB is the size that a volume had before someone grew it by hand, or 0.
	GrownFromGB int64 `json:",omitempty"`
}

// Model is the state of a Single, with the operations that fill it in.
type Model[M any] interface {
	*M
	Base() *Common
	Location() Place
	SetLocation(Place)

	// Plan completes a planned model. state is nil for a create.
	Plan(ctx context.Context, p *Planning, config, state *M)
	// Create leaves in the model what is true, and reports whether anything exists.
	Create(ctx context.Context, env Env) (bool, error)
	// Read reports whether anything exists. Its error may be an ownership.TakenOver.
	Read(ctx context.Context, env Env) (bool, error)
	// Update is called on the plan. If it fails, it leaves what is true in state.
	Update(ctx context.Context, env Env, state *M) error
	// Delete may give a problem that is only a warning.
	Delete(ctx context.Context, env Env) error
	// Seed sets as much as Read needs of an existing object, and gives the object's cluster.
	Seed(ctx context.Context, service *kops.Service, target Target) (kops.Cluster, error)
}

// Kind describes a Single.
type Kind struct {
	// Name follows the provider's in the type's name, and Noun is for messages.
	Name, Noun  string
	Description string
	// Attributes gives all but `timeouts`.
	Attributes func() map[string]schema.Attribute
	// Identity names the attributes of the resource identity, among those of Target.
	Identity []string
	// Disposable is set if a needless replacement does no harm.
	Disposable bool
	// Targets finds the objects of all clusters in a scope, each with its ClusterName.
	Targets func(ctx context.Context, service *kops.Service, scope kops.Scope) ([]Target, error)
}

// Single is a resource that stands for one object of a kops cluster, and its list resource.
type Single[M any, P Model[M]] struct {
	clients.Resource
	Kind
	// Outage, if set, explains why an apply must not delete the object. It returns nil if it may.
	Outage func(*M, context.Context, Env, cloudapi.Freshness) (*problem.Problem, error)
}

// Metadata implements resource.Resource.
func (r *Single[M, P]) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_" + r.Name
}

// Schema implements resource.Resource.
func (r *Single[M, P]) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	attributes := r.Attributes()
	const write = "Defaults to `20m`."
	attributes["timeouts"] = timeout.Attribute(map[timeout.Operation]string{
		timeout.Create: write, timeout.Read: "Defaults to `5m`.", timeout.Update: write, timeout.Delete: write,
	})
	resp.Schema = schema.Schema{
		Attributes:          attributes,
		MarkdownDescription: r.Description + "\n\nEach argument has a class. *Live* ones change in place. *Replace* ones destroy the resource and create it again.",
	}
}

// home falls back on the attributes when there is no private state.
func home[M any, P Model[M]](ctx context.Context, m P, private pools.Private, account *clients.Scaleway) (Home, error) {
	if saved, ok := pools.LoadSnapshot[Home](ctx, private); ok {
		return saved, nil
	}
	var defaults scaleway.Defaults
	if account != nil {
		defaults = account.Defaults
	}
	id, _ := scaleway.ParseID(m.Base().ID.ValueString())
	defaults.Zone = cmp.Or(id.Zone(), defaults.Zone)
	cluster, err := new(m.Location()).Cluster(defaults)
	return Home{Cluster: cluster}, err
}

func (r *Single[M, P]) env(ctx context.Context, m P, private pools.Private) (Env, error) {
	account, err := r.Scaleway()
	if err != nil {
		return Env{}, err
	}
	at, err := home(ctx, m, private, account)
	return Env{Service: account.Kops, Home: &at, SkipCatalogChecks: r.SkipCatalogChecks, Outages: r.Lifecycle.Outages}, err
}

func (r *Single[M, P]) save(ctx context.Context, m P, at Home, state *tfsdk.State, identity *tfsdk.ResourceIdentity, private pools.Private) diag.Diagnostics {
	place := m.Location()
	place.Refresh(at.Cluster)
	m.SetLocation(place)
	problems := state.Set(ctx, m)
	problems.Append(r.setIdentity(ctx, identity, m, at.Cluster)...)
	if private != nil {
		problems.Append(pools.SaveSnapshot(ctx, private, at)...)
		problems.Append(r.Signature.Sign(ctx, private)...)
	}
	return problems
}

// Create implements resource.Resource.
func (r *Single[M, P]) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	plan := P(new(M))
	if resp.Diagnostics.Append(req.Plan.Get(ctx, plan)...); resp.Diagnostics.HasError() {
		return
	}
	env, err := r.env(ctx, plan, resp.Private)
	exists := false
	if err == nil {
		timed, cancel := timeout.Start(ctx, plan.Base().Timeouts, timeout.Create, writeTimeout)
		defer cancel()
		exists, err = plan.Create(timed, env)
	}
	if !exists {
		resp.Diagnostics.Append(diags.Error("Cannot create the "+r.Noun, err)...)
		return
	}
	if err != nil {
		resp.Diagnostics.Append(diags.IncompleteCreate(fmt.Sprintf("the %s of cluster %q", r.Noun, env.Cluster.Name), err)...)
	}
	resp.Diagnostics.Append(r.save(ctx, plan, *env.Home, &resp.State, resp.Identity, resp.Private)...)
}

// Read implements resource.Resource.
func (r *Single[M, P]) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	state := P(new(M))
	if resp.Diagnostics.Append(req.State.Get(ctx, state)...); resp.Diagnostics.HasError() {
		return
	}
	resp.Diagnostics.Append(r.Signature.Sign(ctx, resp.Private)...)
	r.Names.Note(state.Location().ClusterName.ValueString())
	env, err := r.env(ctx, state, req.Private)
	if errors.Is(err, clients.ErrUnknown) {
		at, _ := home(ctx, state, req.Private, nil) // the identity must be given even so
		resp.Diagnostics.Append(r.setIdentity(ctx, resp.Identity, state, at.Cluster)...)
		return
	}
	exists := false
	if err == nil {
		timed, cancel := timeout.Start(ctx, state.Base().Timeouts, timeout.Read, pools.ReadTimeout)
		defer cancel()
		exists, err = state.Read(timed, env)
	}
	if resp.Diagnostics.Append(diags.Refresh("Cannot read the "+r.Noun, err)...); resp.Diagnostics.HasError() {
		return
	}
	resp.Diagnostics.Append(r.save(ctx, state, *env.Home, &resp.State, resp.Identity, resp.Private)...)
	if !exists {
		resp.State.RemoveResource(ctx)
	}
}

// Update implements resource.Resource.
func (r *Single[M, P]) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	plan, state := P(new(M)), P(new(M))
	resp.Diagnostics.Append(req.Plan.Get(ctx, plan)...)
	resp.Diagnostics.Append(req.State.Get(ctx, state)...)
	env, err := r.env(ctx, state, req.Private)
	if resp.Diagnostics.Append(diags.Error("Cannot update the "+r.Noun, err)...); resp.Diagnostics.HasError() {
		return
	}
	timed, cancel := timeout.Start(ctx, plan.Base().Timeouts, timeout.Update, writeTimeout)
	defer cancel()
	saved := plan
	if err := plan.Update(timed, env, state); err != nil {
		resp.Diagnostics.Append(diags.Error("The update of the "+r.Noun+" did not finish", err)...)
		saved = state
	}
	resp.Diagnostics.Append(r.save(ctx, saved, *env.Home, &resp.State, resp.Identity, resp.Private)...)
}

// Delete implements resource.Resource.
func (r *Single[M, P]) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	state := P(new(M))
	if resp.Diagnostics.Append(req.State.Get(ctx, state)...); resp.Diagnostics.HasError() {
		return
	}
	running, forgotten := command.Take(ctx, resp.Private)
	resp.Diagnostics.Append(forgotten...)
	timed, cancel := timeout.Start(ctx, state.Base().Timeouts, timeout.Delete, writeTimeout)
	defer cancel()
	summary := "Cannot delete the " + r.Noun
	env, err := r.env(ctx, state, req.Private)
	if err == nil && r.Outage != nil && running != command.Destroy {
		warning, refusal := r.checkOutage(timed, env, state, cloudapi.Fresh)
		resp.Diagnostics.Append(diags.Problems(warning...)...)
		resp.Diagnostics.Append(diags.ErrorWith(summary, refusal, running.Advice())...)
	}
	if err == nil && !resp.Diagnostics.HasError() {
		err = state.Delete(timed, env)
	}
	resp.Diagnostics.Append(diags.Error(summary, err)...)
}

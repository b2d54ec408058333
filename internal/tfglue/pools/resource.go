package pools

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/shopspring/decimal"

	"github.com/kubepool/terraform-provider-kubepool/internal/lifecycle"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/clients"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/diags"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/timeout"
)

// Resource is the Terraform resource of a kind of pool, and its list resource.
type Resource[P Pool[Live, S], Live any, S Snapshot] struct {
	clients.Resource
	kind   Kind[P, Live, S]
	movers []resource.StateMover
}

// NewResource makes no request.
func NewResource[P Pool[Live, S], Live any, S Snapshot](kind Kind[P, Live, S]) *Resource[P, Live, S] {
	return &Resource[P, Live, S]{kind: kind}
}

// Metadata implements resource.Resource.
func (r *Resource[P, Live, S]) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = r.kind.TypeName
	resp.ResourceBehavior.MutableIdentity = r.kind.MutableIdentity
}

// Schema implements resource.Resource.
func (r *Resource[P, Live, S]) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = r.kind.Schema()
	resp.Schema.Version = schemaVersion
}

// ValidateConfig implements resource.ResourceWithValidateConfig.
func (r *Resource[P, Live, S]) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	config := r.get(ctx, req.Config, &resp.Diagnostics)
	if !resp.Diagnostics.HasError() {
		resp.Diagnostics.Append(diags.Problems(slices.Concat(config.Validate(ctx), r.checkUpgrade(config.Base()))...)...)
	}
}

// Create implements resource.Resource.
func (r *Resource[P, Live, S]) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	problems, summary := &resp.Diagnostics, "Cannot create the "+r.kind.Noun
	config, plan := r.get(ctx, req.Config, problems), r.get(ctx, req.Plan, problems)
	plan.Base().OwnerID = types.StringValue(ownership.NewToken())
	driver := r.driver(ctx, Change[P, S]{Operation: lifecycle.Create, Config: config, Plan: plan}, summary, problems)
	if problems.HasError() {
		return
	}
	timed, cancel := timeout.Start(ctx, plan.Base().Timeouts, timeout.Create, CreateTimeout)
	defer cancel()

	live, err := lifecycle.Apply(timed, r.Lifecycle, driver, lifecycle.Create, nil)
	if live == nil {
		problems.Append(diags.Error(summary, err)...)
		return
	}
	snapshot := r.applied(ctx, plan, live, 1)
	if err != nil {
		snapshot = r.refresh(plan, live, plan.Base().Price())
		problems.Append(diags.IncompleteCreate(driver.Job().What, err)...)
	} else {
		problems.Append(warnIfRefilled(driver.Job(), snapshot.Totals())...)
		served := r.kind.afterSuccess(history{}, req.Config, driver.Job().Goal.Intent, snapshot.Totals())
		problems.Append(save(ctx, resp.Private, historyKey, served)...)
	}
	problems.Append(r.save(ctx, plan, snapshot, &resp.State, resp.Identity, resp.Private)...)
}

// Read implements resource.Resource.
func (r *Resource[P, Live, S]) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	problems := &resp.Diagnostics
	req.State = beforePutOff(ctx, req.State, req.Private)
	stored := r.load(ctx, req.State, req.Private, problems)
	state := stored.Model
	problems.Append(SetIdentity(ctx, resp.Identity, state.Identity(stored.Snapshot))...)
	problems.Append(r.Signature.Sign(ctx, resp.Private)...)
	r.Names.Note(r.kind.outageNames(state.Key())...)
	cloud, known := r.connectIfKnown(problems)
	if !known || problems.HasError() {
		return
	}
	ctx, cancel := timeout.Start(ctx, state.Base().Timeouts, timeout.Read, ReadTimeout)
	defer cancel()

	reading, err := cloud.Read(ctx, *stored)
	if taken, ok := errors.AsType[ownership.TakenOver](err); ok && state.Base().Imported() {
		// A moved pool takes the token that it is found with, as an imported one does.
		state.Base().OwnerID = types.StringValue(taken.Owner)
		reading, err = cloud.Read(ctx, *stored)
	}
	r.Ledger.NoteRefresh(state.Key(), reading.Live != nil)
	problems.Append(diags.Problems(naming(r.describe(state.Key()), reading.Warnings...)...)...)
	problems.Append(diags.Refresh("Cannot read the "+r.kind.Noun, err)...)
	if problems.HasError() {
		return
	}
	if reading.Live == nil {
		resp.State.RemoveResource(ctx)
		return
	}
	if reading.Neighbours != nil {
		problems.Append(diags.Problems(r.Names.WarnOfUnmatched(ctx, r.Lifecycle.Outages, reading.Neighbours)...)...)
	}
	applied, adopting := recallApplied(ctx, req.Private, state.Base()), state.Base().Imported()
	price, warnings := refreshPrice(ctx, cloud, state, reading.Live)
	problems.Append(diags.Problems(naming(r.describe(state.Key()), warnings...)...)...)
	problems.Append(r.save(ctx, state, r.refresh(state, reading.Live, price), &resp.State, resp.Identity, resp.Private)...)
	if !adopting {
		applied.noteDrift(req.State, resp.State)
	}
	problems.Append(save(ctx, resp.Private, appliedKey, applied)...)
	problems.Append(forget(ctx, resp.Private, putOffKey)...)
}

// afterMoves follows an operation that may have moved pods, and returns its warnings about them.
func (r *Resource[P, Live, S]) afterMoves(driver lifecycle.Driver[Live]) diag.Diagnostics {
	r.Readings.Forget()
	return diags.Problems(driver.Job().Kubernetes.Warnings()...)
}

// describe names a pool in messages, like `pool "web"`.
func (r *Resource[P, Live, S]) describe(key Key) string {
	if key.Name == "" {
		return "the " + r.kind.Noun
	}
	return fmt.Sprintf("%s %q", r.kind.Noun, key.Name)
}

// source is a configuration, a plan or a state.
type source interface {
	Get(ctx context.Context, target any) diag.Diagnostics
}

func (r *Resource[P, Live, S]) get(ctx context.Context, from source, problems *diag.Diagnostics) P {
	model := r.kind.NewModel()
	problems.Append(from.Get(ctx, model)...)
	return model
}

func (r *Resource[P, Live, S]) load(ctx context.Context, state tfsdk.State, private Private, problems *diag.Diagnostics) *Stored[P, S] {
	model := r.get(ctx, state, problems)
	snapshot, kept := LoadSnapshot[S](ctx, private)
	if !kept {
		snapshot = model.AssumedSnapshot()
	}
	model.Base().zonePrices, _ = load[map[string]decimal.Decimal](ctx, private, zonePricesKey)
	refreshedAt, _ := load[time.Time](ctx, private, refreshedKey)
	return &Stored[P, S]{Model: model, Snapshot: snapshot, Crashed: !kept && !model.Base().Imported(), RefreshedAt: refreshedAt}
}

func (r *Resource[P, Live, S]) save(
	ctx context.Context, model P, snapshot S, state *tfsdk.State, identity *tfsdk.ResourceIdentity, private Private,
) diag.Diagnostics {
	problems := state.Set(ctx, model)
	problems.Append(SetIdentity(ctx, identity, model.Identity(snapshot))...)
	problems.Append(SaveSnapshot(ctx, private, snapshot)...)
	problems.Append(r.Signature.Sign(ctx, private)...)
	problems.Append(save(ctx, private, zonePricesKey, model.Base().zonePrices)...)
	problems.Append(save(ctx, private, refreshedKey, time.Now().UTC())...)
	return problems
}

// connectIfKnown reports false, and no problem, while the provider's settings are unknown.
func (r *Resource[P, Live, S]) connectIfKnown(problems *diag.Diagnostics) (cloud Cloud[P, Live, S], known bool) {
	cloud, err := r.kind.Connect(r.Clients)
	if errors.Is(err, clients.ErrUnknown) {
		return cloud, false
	}
	problems.Append(diags.Error("Cannot reach "+r.kind.CloudName, err)...)
	return cloud, true
}

// driver returns nil if problems holds an error.
func (r *Resource[P, Live, S]) driver(ctx context.Context, change Change[P, S], summary string, problems *diag.Diagnostics) lifecycle.Driver[Live] {
	cloud, err := r.kind.Connect(r.Clients)
	problems.Append(diags.Error("Cannot reach "+r.kind.CloudName, err)...)
	if problems.HasError() {
		return nil
	}
	change.Warn = func(warning problem.Problem) { problems.Append(diags.Problems(warning)...) }
	driver, err := cloud.Driver(ctx, change)
	problems.Append(diags.Error(summary, err)...)
	return driver
}

func (*Resource[P, Live, S]) refresh(model P, live *Live, price *scaling.Price) S {
	model.Refresh(live)
	snapshot := model.Snapshot(live)
	model.Base().refresh(snapshot.Totals(), price)
	return snapshot
}

// applied completes a plan. revision is the one to keep if the plan left it unknown.
func (r *Resource[P, Live, S]) applied(ctx context.Context, plan P, live *Live, revision int64) S {
	plan.Applied(live)
	snapshot := plan.Snapshot(live)
	var price *scaling.Price
	if cloud, err := r.kind.Connect(r.Clients); err == nil && plan.Base().Cost.IsUnknown() {
		price, _ = refreshPrice(ctx, cloud, plan, live) // the next refresh warns of a price that cannot be read
	}
	plan.Base().applied(snapshot.Totals(), revision, price)
	return snapshot
}

// warnIfRefilled explains a shrink that gave way. See scaling.Goal.GivesWay.
func warnIfRefilled(job lifecycle.Job, counts scaling.Counts) diag.Diagnostics {
	most := job.Goal.Size.Target(counts.Count)
	if !job.Goal.GivesWay || counts.Count <= most {
		return nil
	}
	return diag.Diagnostics{diag.NewWarningDiagnostic("Something else is growing "+job.What, fmt.Sprintf(
		"It took the pool to %d during the apply, above the configured %d, and the new members were left alone. "+
			"Once cluster-autoscaler has the new autoscaler_nodes_flag, apply again to remove them.", counts.Count, most))}
}

// MachineArguments returns those of the kind.
func (r *Resource[P, Live, S]) MachineArguments() []string { return r.kind.MachineArguments }

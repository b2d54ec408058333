package pools

import (
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/kubepool/terraform-provider-kubepool/internal/lifecycle"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/check"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/clients"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/command"
)

// Kind is all that a kind of pool supplies. P is its model, Live is what a read of
// the cloud returns, and S is the part of that which private state keeps for the plan.
type Kind[P Pool[Live, S], Live any, S Snapshot] struct {
	// For messages: CloudName is like "Scaleway", Noun like "pool" and Member like "node".
	TypeName, CloudName, Noun, Member string
	// NeedsMember is set if the autoscaler cannot grow an empty pool of this kind.
	NeedsMember bool
	// Upgrades is set if the kind knows its cluster's Kubernetes version.
	Upgrades bool
	// ZonalNames is set if pools in different zones may have one name. NamedByCluster is set if allow_outage can name the cluster.
	ZonalNames, NamedByCluster bool
	// MachineArguments names the arguments that make up a member's node template, apart from rollout.triggers and write-only ones.
	MachineArguments []string
	// FollowMachine names the computed attributes that a rollback has to restore along with the machine's arguments.
	FollowMachine []string

	Schema   func() schema.Schema
	NewModel func() P
	// Connect makes no request. With clients.ErrUnknown it still returns a Cloud, which is only asked to plan.
	Connect func(*clients.Clients) (Cloud[P, Live, S], error)
	// CheckDestroy may be nil. It refuses the plan of a destroy, or warns of it.
	CheckDestroy func(*clients.Clients, Stored[P, S]) []problem.Problem

	Identity        []Field
	MutableIdentity bool
	// ListDescription and Filters are the schema of the list resource.
	ListDescription string
	Filters         []Field
}

// Field is a string attribute of an identity or of a list resource.
type Field struct {
	Name, Description string
	Required          bool
	// Rule validates a filter.
	Rule check.Rule
}

// Snapshot is a struct that embeds scaling.Snapshot.
type Snapshot interface{ Totals() scaling.Counts }

// Pool is a kind's model, which embeds Model. The attributes of Model are not its concern.
type Pool[Live any, S Snapshot] interface {
	Base() *Model
	Key() Key
	// Identity returns a value for each of Kind.Identity.
	Identity(S) map[string]string
	// Validate finds the faults of a configuration, including those that Model.CheckArguments finds.
	Validate(context.Context) []problem.Problem
	// Refresh makes the model say what is true, in its own spelling where that still holds.
	Refresh(*Live)
	// Applied fills in what the plan left unknown. The rest was written, and must stay as planned.
	Applied(*Live)
	Snapshot(*Live) S
	// AssumedSnapshot stands in for a snapshot that was lost.
	AssumedSnapshot() S
}

// Stored is a pool as Terraform's state has it.
type Stored[P any, S Snapshot] struct {
	Model    P
	Snapshot S
	// Crashed is set if the provider died during the last update, which loses private state.
	Crashed bool
	// RefreshedAt is when the snapshot was taken. It is zero if that is not known.
	RefreshedAt time.Time
}

// Change is what a plan or an apply works from. Prior is nil for a create. For a delete, Config and Plan are the prior model.
//
// Read what the user wants from Config: the plan also holds computed values that the user never asked for.
type Change[P any, S Snapshot] struct {
	Operation    lifecycle.Operation
	Config, Plan P
	Prior        *Stored[P, S]
	// Replaced is set for a delete after which Terraform creates a successor.
	Replaced bool
	// Warn adds a warning to the result of an apply.
	Warn func(problem.Problem)

	// planned is what the plan of an update has decided. rollsBack is set instead for the update that undoes a failed one.
	planned   scaling.Intent
	rollsBack bool
	// command and mustDrain are for a delete.
	command   command.Command
	mustDrain bool
}

// Intent returns what the operation does to members. configured is the kind's reading of `rollout`, for an operation that no plan has decided.
func (c Change[P, S]) Intent(configured scaling.Policy) scaling.Intent {
	switch {
	case c.Operation == lifecycle.Create:
		return scaling.Intent{Cause: scaling.Create, Policy: configured}
	case c.Operation == lifecycle.Delete && c.command == command.Destroy:
		intent := scaling.WithoutSuccessors(scaling.Teardown, configured)
		intent.MustDrain = c.mustDrain
		return intent
	case c.Operation == lifecycle.Delete:
		return scaling.WithoutSuccessors(scaling.Removal, configured)
	case c.rollsBack:
		return scaling.RollingBack(configured)
	case c.planned.Cause == "":
		return scaling.Intent{Cause: scaling.Resize, Policy: configured}
	}
	c.planned.Policy.Checks = configured.Checks
	return c.planned
}

func (k Kind[P, Live, S]) machineNames() []string {
	return append([]string{triggersName}, k.MachineArguments...)
}

// outageNames returns those by which allow_outage can name a pool.
func (k Kind[P, Live, S]) outageNames(key Key) []string {
	if k.NamedByCluster {
		return []string{key.Name, key.Cluster}
	}
	return []string{key.Name}
}

// Cloud is a kind's way to its pools.
type Cloud[P, Live any, S Snapshot] interface {
	// Read may return an ownership.TakenOver.
	Read(context.Context, Stored[P, S]) (Reading[Live], error)
	// Price returns that of one of the pool's members, or nil. Along with an error, it may return the parts that it knows.
	Price(context.Context, P, *Live) (*scaling.Price, []problem.Problem, error)
	// Driver makes no request.
	Driver(context.Context, Change[P, S]) (lifecycle.Driver[Live], error)
	Plan(*Planner, Change[P, S]) PlanSteps
	// Import finds a pool by an import ID or, if that is empty, by an identity.
	Import(ctx context.Context, id string, identity map[string]string) (Found[P], error)
	List(ctx context.Context, filters map[string]string) ([]Found[P], error)
}

// Reading is the outcome of a read. Live is nil if the pool is gone.
type Reading[Live any] struct {
	Live     *Live
	Warnings []problem.Problem
	// Neighbours, if set, names the pools that the read has listed beside this one.
	Neighbours func() []string
}

// Found is a pool that can be imported.
type Found[P any] struct {
	Title string
	// Seed fills an empty model with as much as Read needs.
	Seed func(context.Context, P) error
	// BeforeGenerating, if set, edits the model from which `terraform query` generates configuration.
	BeforeGenerating func(P)
}

// PlanSteps is a kind's part in one plan. Terraform plans again during the apply and
// demands the same values, so no planned value may come from a live count.
type PlanSteps interface {
	// Locate plans where the pool is. In an update it keeps the computed values, and calls Planner.Replace if the pool has to move.
	Locate(context.Context)
	// Compare holds the members of an update against the configured machine.
	Compare(context.Context) scaling.Machines
	// Check reports what may go wrong. By now the Planner knows what will happen to the members.
	Check(context.Context)
	// Price returns the way to a member's price, and whether the plan changes what sets that price.
	Price(context.Context) (lookup clients.PriceLookup, changed bool)
	// MarkUnknown marks the kind's own attributes that an update may change.
	MarkUnknown()
}

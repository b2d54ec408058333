package exoscale

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	v3 "github.com/exoscale/egoscale/v3"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubenodes"
	"github.com/kubepool/terraform-provider-kubepool/internal/lifecycle"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/providerid"
	"github.com/kubepool/terraform-provider-kubepool/internal/rollout"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

var errGone = errors.New("was deleted or taken over during the apply; run terraform plan to see what is left")

// Driver brings one pool of either kind to a Spec. A pool's definition says what its next members
// are made of, so a rollout changes that first, and then evicts the older members. It implements lifecycle.Driver.
type Driver struct {
	client *Client
	Order
	// ref has no ID until the pool exists.
	ref        Ref
	what       string
	spec       Spec
	kubernetes *kubenodes.Cluster
	// typeID is the spec's type, looked up when the pool has another.
	typeID               string
	sentCreate, fellBack bool
	marks                pendingWork
	versions             versionRecord
	// clusterVersion is set with rollout.upgrade. It stays fixed, so that a cluster upgrade during the rollout replaces no member twice.
	clusterVersion string
	// run is this operation's, and announced is set while the pool should bear it.
	run       ownership.Run
	announced bool

	// found is the pool as Check found it, last is the latest read, and observed is the one that the loop is acting on.
	found, last, observed *Pool
	// evicted holds the IDs of the members that this operation has removed, which a read may still show as running.
	evicted map[string]bool
}

// pendingWork is what the pool's labels should say is unfinished.
type pendingWork struct {
	creating, needsRepair bool
	// draining is set while a shrink may have cordons to lift.
	draining bool
	progress *scaling.Progress
}

// Order is what the plan has asked of a Driver.
type Order struct {
	Operation lifecycle.Operation
	Access    Access
	// Renames is set if the plan changes the name.
	Renames bool
	// Warn adds a warning to the result of a delete.
	Warn func(problem.Problem)
}

// Driver makes no request.
func (c *Client) Driver(ref Ref, spec Spec, order Order) *Driver {
	d := &Driver{client: c, Order: order, ref: ref, what: ref.Describe(spec.Name), spec: spec, evicted: map[string]bool{}}
	d.marks.creating = order.Operation == lifecycle.Create
	d.kubernetes = kubenodes.NewCluster(providerid.Exoscale, d.what, spec.Policy, c.connect(ref, order.Access))
	d.kubernetes.Change, d.kubernetes.Names = d.nodeChange, []string{spec.Name}
	return d
}

// Job implements lifecycle.Driver.
func (d *Driver) Job() lifecycle.Job {
	job := lifecycle.Job{
		What: d.what, Target: d.spec.Machine.Type, Waiter: d.client.options.Waiter, Kubernetes: d.kubernetes,
		Goal: scaling.Goal{Size: d.spec.Size, Intent: d.spec.Intent, HealsItself: true, GivesWay: true}, Queue: d.ref.Scope(),
	}
	if d.ref.IsNodepool() || !d.spec.Policy.CloudOnly {
		job.Cluster = job.Queue
	}
	job.Name, job.TakesName = d.ref.Scope()+"/"+d.spec.Name, d.Operation == lifecycle.Create || d.Renames
	return job
}

// Check implements lifecycle.Driver.
func (d *Driver) Check(ctx context.Context) (lifecycle.Situation, error) {
	d.found = &Pool{}
	if d.ref.ID != "" {
		pool, err := d.lookPatiently(ctx)
		if d.Operation == lifecycle.Delete && errors.Is(err, errGone) {
			return lifecycle.Situation{}, nil
		}
		if err != nil {
			return lifecycle.Situation{}, err
		}
		d.found = pool
	}
	pool := d.found
	if d.Operation == lifecycle.Update && pool.Deleting() {
		return lifecycle.Situation{Swapped: true}, nil
	}
	d.spec.Machine = pool.Snapshot().goingBack(d.spec.Machine)
	d.marks = pendingWork{
		creating: d.marks.creating || pool.Marks.Creating, needsRepair: pool.Marks.Repair,
		draining: pool.record.draining, progress: pool.Marks.Progress,
	}
	if err := d.checkChange(ctx, pool); err != nil {
		return lifecycle.Situation{}, err
	}
	if err := d.recoverUserData(ctx, pool); err != nil {
		return lifecycle.Situation{}, err
	}
	if err := d.findVersions(ctx, pool); err != nil {
		return lifecycle.Situation{}, err
	}
	// A pool cannot be created empty, and the member that it starts with has nothing to drain, unless it has been left running.
	if d.ref.ID == "" {
		d.kubernetes.DoWithout()
	} else if d.marks.creating && pool.Size <= 1 && d.spec.Size.AtCreation().Target(pool.Size) == 0 {
		d.kubernetes.AllowUnjoined()
	}
	situation := lifecycle.Situation{Absent: d.ref.ID == "", Creating: d.marks.creating, NeedsRepair: d.marks.needsRepair, Cordoned: d.marks.draining}
	if !pool.Deleting() {
		situation.Members, _ = d.members(pool)
	}
	situation.Progress, situation.Interrupted = d.marks.progress, pool.Marks.Run != ""
	return situation, nil
}

func (d *Driver) checkChange(ctx context.Context, pool *Pool) error {
	if d.Operation == lifecycle.Delete {
		d.keepAsItIs(pool)
		return d.checkVisible(pool, !d.kubernetes.AllowsOutage && !d.kubernetes.IsCloudOnly(), "add it to allow_outage on the provider to delete it with no drain")
	}
	if d.ref.ID != "" && pool.Name != d.spec.Name {
		if err := d.checkRename(ctx); err != nil {
			return err
		}
	}
	if pool.Machine.Type != d.spec.Machine.Type {
		wanted, err := d.client.findType(ctx, d.ref.Zone, d.spec.Machine.Type)
		if err != nil {
			return err
		}
		d.typeID = wanted.ID
	}
	return d.checkVisible(pool, d.spec.Size.Target(pool.Size) != pool.Size || !pool.isMadeOf(d.spec.Machine), "ask Exoscale's support")
}

// recoverUserData serves a rollback. The state does not hold write-only user data, but the old members do.
func (d *Driver) recoverUserData(ctx context.Context, pool *Pool) error {
	if d.spec.Cause != scaling.Rollback || d.ref.IsNodepool() || d.spec.Machine.UserData != "" || len(pool.Members) == 0 {
		return nil
	}
	oldest := pool.Members[0]
	if pool.buildOf(oldest).Digest == "" {
		return nil // it was made from the pool's own
	}
	answer, err := d.client.in(d.ref.Zone).GetInstance(ctx, v3.UUID(oldest.ID))
	if err != nil {
		return cloudapi.Wrap("read the user data of instance "+oldest.ID, err)
	}
	d.spec.UserData, d.spec.Machine.UserData = answer.UserData, UserDataDigest(answer.UserData)
	return nil
}

// keepAsItIs is for an operation that only removes members.
func (d *Driver) keepAsItIs(pool *Pool) {
	d.spec.Properties, d.spec.Machine = pool.Properties, pool.Machine
	d.spec.MinAvailable, d.versions = nil, versionFrom(pool.document.Labels)
}

// checkVisible refuses to move members that cannot be seen, since they would go undrained.
func (d *Driver) checkVisible(pool *Pool, movesMembers bool, wayOut string) error {
	if !pool.membersHidden || !movesMembers {
		return nil
	}
	return fmt.Errorf("the instance pool behind %s cannot be found, so its members can be neither checked nor drained. Try again later, or %s",
		d.what, wayOut)
}

// Configure implements lifecycle.Driver. A new pool is made by the first Add, unless it is to be empty.
func (d *Driver) Configure(ctx context.Context) error {
	switch {
	case d.ref.ID != "":
		return d.writeDefinition(ctx, nil)
	case d.spec.Size.Initial() == 0:
		return d.create(ctx, 1)
	}
	return nil
}

// Settle implements lifecycle.Driver.
func (d *Driver) Settle(ctx context.Context) error {
	if !d.marks.creating {
		return nil
	}
	d.marks.creating = false
	return d.writeDefinition(ctx, nil)
}

// Conclude implements lifecycle.Driver.
func (d *Driver) Conclude(ctx context.Context, failure error) (*Pool, error) {
	if failure == nil {
		return d.last, nil
	}
	if d.ref.ID == "" && d.sentCreate {
		_, _ = d.client.options.Waiter.Appears(ctx, d.findCreated) // failing that, the next create adopts it
	}
	if d.ref.ID == "" {
		return nil, failure
	}
	known := d.last
	_, _ = d.look(ctx) // failing that, the last read is the best that we have
	if _, pending := errors.AsType[*cloudapi.WaitError](failure); pending && d.sentCreate {
		return cmp.Or(d.last, known), failure // its operation may still make it
	}
	return d.last, failure
}

// End implements rollout.Cloud.
func (d *Driver) End(ctx context.Context, outcome rollout.Outcome) error {
	switch outcome.Result {
	case rollout.Finished:
		return d.finish(ctx)
	case rollout.OnHold:
		return d.hold(ctx)
	}
	return d.abandon(ctx, outcome)
}

func (d *Driver) finish(ctx context.Context) error {
	d.marks = pendingWork{creating: d.marks.creating}
	if d.Operation == lifecycle.Delete {
		return nil
	}
	return d.writeDefinition(ctx, nil)
}

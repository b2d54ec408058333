package kapsule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	k8s "github.com/scaleway/scaleway-sdk-go/api/k8s/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubenodes"
	"github.com/kubepool/terraform-provider-kubepool/internal/lifecycle"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/providerid"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// maxRounds bounds how often we decide again because the autoscaler moved meanwhile.
const maxRounds = 10

// noInputs is the Inputs of a machine with no user data and no triggers.
var noInputs = ownership.Digest()

// Driver brings one resource's pools to a Spec. Kapsule cannot change a pool's machine, so a rollout
// builds a second pool, the target, and empties the others. It implements lifecycle.Driver.
type Driver struct {
	*tracker
	Order
	spec       Spec
	kubernetes *kubenodes.Cluster
	// targetID is the pool that has the configured machine, once there is one.
	targetID string
	// These are the marks that the target should carry.
	creating, needsRepair bool
	progress              *scaling.Progress
	// deleted holds when this operation deleted each node, which a lagging list may still show.
	deleted map[string]time.Time
	// forced names a node whose drain by Kapsule has lasted its whole timeout.
	forced string
	// coming is the size of a target that is about to be created.
	coming int
	// survivors are the pools that the last Announcement found.
	survivors Owned

	// These come from the last Observe. serving and failed count nodes by pool.
	observed        Owned
	poolOf          map[string]string
	serving, failed map[string]int
	surplusFor      int
}

// Order is what the plan has asked of a Driver.
type Order struct {
	Operation lifecycle.Operation
	// MayRoll is set if the plan allowed for a new pool. Queues is set if it replaces or upgrades nodes.
	MayRoll, Queues bool
	// Applied holds the settings of the last apply. It is nil unless that left several pools, and the machine has not changed since.
	Applied *Settings
	Access  Access
	// Catalog is nil if types are not to be looked up.
	Catalog *catalog.Catalog
	// Warn adds a warning to the result of a delete.
	Warn func(problem.Problem)
}

// Driver makes no request. For a delete, spec is the last one applied, which a failed drain falls back on.
func (s *Service) Driver(ref Ref, spec Spec, order Order) *Driver {
	ref.newName = spec.Name
	d := &Driver{tracker: s.track(ref), Order: order, spec: spec, creating: order.Operation == lifecycle.Create, deleted: map[string]time.Time{}}
	d.kubernetes = kubenodes.NewCluster(providerid.Scaleway, d.what(), spec.Policy, d.connect)
	d.kubernetes.Change, d.kubernetes.StartupTaints, d.kubernetes.CloudDrains = d.change, spec.StartupTaints, true
	return d
}

func (d *Driver) what() string { return fmt.Sprintf("pool %q", d.spec.Name) }

func (d *Driver) vanished() error {
	return fmt.Errorf("%s was deleted or taken over during the apply", d.what())
}

// Job implements lifecycle.Driver.
func (d *Driver) Job() lifecycle.Job {
	job := lifecycle.Job{
		What: d.what(), Target: scaleway.InstanceType(d.spec.NodeType), Waiter: d.waiter,
		Goal: scaling.Goal{Size: d.spec.Size, Policy: d.spec.Policy, HealsItself: true},
	}
	if !d.spec.External() {
		job.Kubernetes = d.kubernetes
	}
	if !d.spec.Wait {
		job.Goal.Patience = scaling.ForNothing
	}
	job.Name, job.TakesName = d.ref.Cluster.String()+"/"+d.spec.Name, d.spec.Name != d.ref.Name
	if d.Queues {
		job.Queue = d.ref.Cluster.String()
	}
	return job
}

// findTarget picks the target among the pools as they are now.
func (d *Driver) findTarget(ctx context.Context) error {
	owned, err := d.look(ctx)
	d.progress = owned.progress()
	for _, pool := range owned {
		if OlderVersion(d.spec.Version, pool.Version) {
			d.spec.Version = "" // Kapsule has upgraded the pool past it, and never downgrades
		}
		d.creating = d.creating || pool.Marks.Creating
		d.needsRepair = d.needsRepair || pool.Marks.Repair
		d.considerAsTarget(pool)
	}
	return err
}

func (d *Driver) considerAsTarget(pool *Pool) {
	if d.targetID == "" && !pool.deleting() && pool.Zone == d.spec.Zone && pool.Satisfies(d.spec.Machine) {
		d.targetID = pool.ID
	}
}

func (d *Driver) outdated() Owned {
	return slices.DeleteFunc(d.owned(), func(p *Pool) bool { return p.ID == d.targetID || p.deleting() })
}

// Check implements lifecycle.Driver. It counts the members from the pools' sizes, so that a change of settings lists no nodes.
func (d *Driver) Check(ctx context.Context) (lifecycle.Situation, error) {
	if err := d.findMinor(ctx); err != nil {
		return lifecycle.Situation{}, err
	}
	err := d.findTarget(ctx)
	if err == nil && d.Operation != lifecycle.Delete {
		err = d.checkChange(ctx)
	}
	absent := d.targetID == "" && len(d.outdated()) == 0
	d.creating = d.creating || absent
	situation := lifecycle.Situation{Absent: absent, Creating: d.creating, NeedsRepair: d.needsRepair, Unmanaged: d.spec.External()}
	situation.Progress, situation.Counted = d.progress, true
	for _, pool := range d.owned() {
		if !pool.deleting() {
			situation.Interrupted = situation.Interrupted || pool.Marks.Run != ""
			member := pool.member()
			member.State, member.Outdated = scaling.Ready, pool.ID != d.targetID
			situation.Members = append(situation.Members, slices.Repeat([]scaling.Member{member}, pool.Size)...)
		}
		if pool.ID != d.targetID && pool.Size == 0 {
			// Its last nodes may still be draining, and deleting the pool would cut that short.
			situation.Members = append(situation.Members, scaling.Member{State: scaling.Leaving, Outdated: true})
		}
	}
	situation.Cordoned = situation.Interrupted
	if err == nil && d.spec.Policy.Rotates() {
		situation.Observation, err = d.Observe(ctx) // only the nodes themselves tell their age
	}
	return situation, err
}

func (d *Driver) checkChange(ctx context.Context) error {
	if d.Operation == lifecycle.Update {
		if !d.MayRoll && (d.targetID != d.ref.PoolID || len(d.owned()) > 1 && d.owned().needsRollout()) {
			return fmt.Errorf("%s was deleted or replaced after this plan was made, so nothing was changed; plan again", d.what())
		}
		if err := d.checkRename(ctx); err != nil {
			return err
		}
	}
	return d.checkVersion(ctx)
}

// Configure implements lifecycle.Driver.
func (d *Driver) Configure(ctx context.Context) error {
	rule := scaling.Goal{Size: d.spec.Size, Creating: d.Operation == lifecycle.Create || d.targetID == ""}.SizeNow()
	if d.targetID == "" && len(d.outdated()) == 0 && len(d.owned()) > 0 {
		// Someone has deleted the pool. Its name is free once it has gone.
		if err := d.deletePools(ctx, (*Pool).deleting); err != nil {
			return err
		}
	}
	switch {
	case d.spec.External() && d.targetID == "":
		return d.createTarget(ctx, rule.Target(0))
	case d.spec.External():
		return d.adjust(ctx, d.targetID, func(p *Pool) shape { return d.targetShape(p, rule.Target(p.Size)) })
	case d.targetID == "":
		return nil
	}
	return d.adjust(ctx, d.targetID, func(p *Pool) shape {
		want := d.targetShape(p, p.Size)
		if rule.Target(p.Size) != p.Size || d.progress != nil {
			want.Scale = p.Scale // new bounds go out with the size that fits them
		}
		return want
	})
}

// Settle implements lifecycle.Driver. The order keeps a retry possible: version, old pools, and the marks last.
func (d *Driver) Settle(ctx context.Context) error {
	if d.targetID == "" {
		if err := d.createTarget(ctx, 0); err != nil {
			return err
		}
	}
	if err := d.upgrade(ctx); err != nil {
		return err
	}
	if d.progress != nil {
		return nil // the rollout is on hold
	}
	if d.keepsOutdated() && d.outdated().Size() > 0 {
		if err := d.keepOutdated(ctx); err != nil {
			return err
		}
	}
	if err := d.deleteOutdated(ctx); err != nil {
		return err
	}
	if !d.creating {
		return nil
	}
	if err := d.awaitCreation(ctx); err != nil {
		return err
	}
	d.creating = false
	return d.shapeTarget(ctx)
}

func (d *Driver) keepsOutdated() bool { return d.spec.Policy.Strategy == scaling.Manual }

// Destroy implements lifecycle.Driver.
func (d *Driver) Destroy(ctx context.Context) error {
	if err := d.deletePools(ctx, func(*Pool) bool { return true }); err != nil {
		return err
	}
	for _, warning := range d.Lookalikes(ctx, d.ref) {
		d.Warn(warning)
	}
	return nil
}

// Conclude implements lifecycle.Driver.
func (d *Driver) Conclude(ctx context.Context, failure error) (*Owned, error) {
	if d.Operation == lifecycle.Delete {
		return nil, failure
	}
	if target := d.pool(d.targetID); failure == nil && target != nil {
		return new(append(Owned{target}, d.outdated()...)), nil
	}
	_, _ = d.look(ctx) // failing that, the last reads are the best that we have
	return d.owned().orNil(), cmp.Or(failure, d.vanished())
}

// adjust reshapes a pool from a fresh read, deciding again if its size moves meanwhile.
func (d *Driver) adjust(ctx context.Context, id string, want func(*Pool) shape) error {
	for range maxRounds {
		pool, err := d.reread(ctx, id)
		if err != nil {
			return err
		}
		if pool == nil {
			return d.vanished()
		}
		if err := d.reshape(ctx, pool, want(pool)); !errors.Is(err, errMoved) {
			return err
		}
	}
	return fmt.Errorf("update %s: %w", d.what(), errMoved)
}

func (d *Driver) createTarget(ctx context.Context, size int) error {
	spec, poolName := d.spec, d.spec.Name
	var predecessor Settings
	if old := d.outdated(); len(old) > 0 {
		predecessor = old[0].Settings
		poolName = successorName(spec.Machine, old[0])
		// Unset means "as it is", and a successor must not fall back to the default network rules.
		if old[0].Zone == spec.Zone {
			spec.SecurityGroupID = cmp.Or(spec.SecurityGroupID, old[0].SecurityGroupID)
		}
		spec.PrivateNetworkID = cmp.Or(spec.PrivateNetworkID, old[0].PrivateNetworkID)
	}
	marks := ownership.Marks{Owner: d.ref.Owner, Creating: d.creating, Progress: d.progress, Inputs: spec.Inputs, Network: spec.PrivateNetworkID}
	marks.Run = d.run
	err := sendWithTagEffects(spec.Settings, predecessor, func(settings Settings) error {
		withEffects := spec
		withEffects.Settings = settings
		return d.createPool(ctx, poolName, withEffects, d.targetScale(size), marks)
	})
	for _, pool := range d.owned() {
		if pool.PoolName == poolName && err == nil {
			d.targetID, d.bearers[pool.ID] = pool.ID, d.run != ""
		}
	}
	if err == nil && d.targetID == "" {
		return cloudapi.WrongObject("create " + d.what())
	}
	return d.adoptAfterRefusal(ctx, err)
}

// deleteOutdated deletes the old pools, which have no nodes left. Deleting a pool does not drain.
func (d *Driver) deleteOutdated(ctx context.Context) error {
	for _, old := range d.outdated() {
		now, err := d.reread(ctx, old.ID)
		if err != nil {
			return err
		}
		if now != nil && now.Size > 0 && !d.keepsOutdated() {
			return fmt.Errorf("%s grew again after it was drained; apply again to drain and delete it", now)
		}
	}
	if len(d.owned()) == 1 {
		return nil
	}
	return d.deletePools(ctx, func(p *Pool) bool { return p.ID != d.targetID && (p.Size == 0 || p.deleting()) })
}

// awaitCreation waits for the pool and the cluster, so that Helm can follow.
func (d *Driver) awaitCreation(ctx context.Context) error {
	if !d.spec.Wait {
		return nil
	}
	size := 0
	err := d.awaitTarget(ctx, func(_ context.Context, p *Pool) (bool, error) {
		// Nodes have been waited for already, and further scaling is the autoscaler's.
		size = p.Size
		return p.Status == k8s.PoolStatusScaling && size == 0, nil
	})
	if err != nil {
		return err
	}
	passing := []k8s.ClusterStatus{k8s.ClusterStatusCreating, k8s.ClusterStatusUpdating}
	if size > 0 && !d.spec.External() {
		passing = append(passing, k8s.ClusterStatusPoolRequired)
	}
	_, err = d.awaitCluster(ctx, d.ref.Cluster, passing...)
	return err
}

// awaitTarget polls the target while it is busy. A bad state ends the wait with the API's message.
func (d *Driver) awaitTarget(ctx context.Context, busy func(context.Context, *Pool) (bool, error)) error {
	return d.waiter.Until(ctx, func(ctx context.Context) (string, error) {
		if _, err := d.look(ctx); err != nil {
			return "", err
		}
		target := d.pool(d.targetID)
		if target == nil || target.deleting() {
			return "", d.vanished()
		}
		if trouble := target.trouble(); trouble != "" {
			return "", errors.New(trouble)
		}
		if waiting, err := busy(ctx, target); err != nil || !waiting {
			return "", err
		}
		return fmt.Sprintf("%s, which is %s", target, target.Status), nil
	})
}

package kapsule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubenodes"
	"github.com/kubepool/terraform-provider-kubepool/internal/lifecycle"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/providerid"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// maxRounds bounds how often we decide again because the autoscaler moved meanwhile.
const maxRounds = 10

// noInputs is the Inputs of a machine with no user data and no triggers.
var noInputs = ownership.Digest()

// Driver brings one resource's pools to a Spec. It implements lifecycle.Driver, and leaves the pools of each zone to a zonePools.
type Driver struct {
	*tracker
	Order
	spec       Spec
	kubernetes *kubenodes.Cluster
	zones      []*zonePools
	// These are the marks that the current pools should carry.
	creating, needsRepair bool
	progress              *scaling.Progress
	// deleted holds when this operation deleted each node, which a lagging list may still show.
	deleted map[string]time.Time
	// absent is set if the operation found no pool at all, and finished once it has brought the nodes to their counts.
	absent, finished bool
	// forced names a node whose drain by Kapsule has lasted its whole timeout.
	forced string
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
	// KeepsIDs is set if the plan has promised the IDs that the state has.
	KeepsIDs bool
	// Applied holds the settings of the last apply. It is nil unless that left several pools, and the machine has not changed since.
	Applied *Settings
	Access  Access
	// Catalog is nil if types are not to be looked up.
	Catalog *catalog.Catalog
	// Warn adds a warning to the result.
	Warn func(problem.Problem)
}

// Driver makes no request. For a delete, spec is the last one applied, which a failed drain falls back on.
func (s *Service) Driver(ref Ref, spec Spec, order Order) *Driver {
	ref.newName = spec.Name
	d := &Driver{tracker: s.track(ref), Order: order, spec: spec, creating: order.Operation == lifecycle.Create, deleted: map[string]time.Time{}}
	for i, size := range spec.Size.Split(len(spec.Zones)) {
		d.zones = append(d.zones, &zonePools{Driver: d, zone: spec.Zones[i], size: size})
	}
	d.kubernetes = kubenodes.NewCluster(providerid.Scaleway, d.what(), spec.Policy, d.connect)
	d.kubernetes.Change, d.kubernetes.StartupTaints, d.kubernetes.CloudDrains = d.change, spec.StartupTaints, true
	d.kubernetes.Names, d.kubernetes.Autoscaled = []string{spec.Name, ref.Name}, d.autoscaledPools
	return d
}

func (d *Driver) what() string { return fmt.Sprintf("pool %q", d.spec.Name) }

func (d *Driver) vanished() error {
	return fmt.Errorf("%s was deleted or taken over during the apply; run terraform plan to see what is left", d.what())
}

// Job implements lifecycle.Driver.
func (d *Driver) Job() lifecycle.Job {
	job := lifecycle.Job{
		What: d.what(), Target: scaleway.InstanceType(d.spec.NodeType), Waiter: d.waiter,
		Goal: d.spec.goal(), Queue: d.ref.Cluster.String(),
	}
	if !d.spec.External() {
		job.Kubernetes, job.Cluster = d.kubernetes, job.Queue
	}
	if !d.spec.Wait {
		job.Goal.Patience = scaling.ForNothing
	}
	job.Name, job.TakesName = d.ref.Cluster.String()+"/"+d.spec.Name, d.spec.Name != d.ref.Name
	return job
}

// inEachZone stops at the first error.
func (d *Driver) inEachZone(ctx context.Context, do func(*zonePools, context.Context) error) error {
	for _, z := range d.zones {
		if err := do(z, ctx); err != nil {
			return err
		}
	}
	return nil
}

// zoneOf returns the zonePools that looks after a pool.
func (d *Driver) zoneOf(poolID string) *zonePools {
	holdsIt := func(z *zonePools) bool {
		return slices.ContainsFunc(z.pools(), func(p *Pool) bool { return p.ID == poolID })
	}
	return cmp.Or(pick.First(d.zones, holdsIt), d.zones[0])
}

// isCurrent reports a pool that has the configured machine, and stays.
func (d *Driver) isCurrent(pool *Pool) bool {
	return slices.ContainsFunc(d.zones, func(z *zonePools) bool { return slices.Contains(z.currentIDs, pool.ID) })
}

func (d *Driver) isOutdated(pool *Pool) bool { return !d.isCurrent(pool) && !pool.deleting() }

// readPools reads the marks, and picks the current pools among those that there are now.
func (d *Driver) readPools(ctx context.Context) error {
	owned, err := d.look(ctx)
	d.progress = owned.progress()
	for _, pool := range owned {
		if OlderVersion(d.spec.Version, pool.Version) {
			d.spec.Version = "" // Kapsule has upgraded the pool past it, and never downgrades
		}
		d.creating = d.creating || pool.Marks.Creating
		d.needsRepair = d.needsRepair || pool.Marks.Repair
	}
	d.findCurrent(owned)
	return err
}

// findCurrent leaves alone a zone whose current pools are known.
func (d *Driver) findCurrent(owned Owned) {
	stays := d.spec.current()
	current := pick.Where(owned, func(p *Pool) bool { return !p.deleting() && stays(p.Machine) })
	// The newest pool of a zone has the type that the cloud last supplied there.
	slices.SortStableFunc(current, func(a, b *Pool) int { return a.CreatedAt.Compare(b.CreatedAt) })
	for _, z := range pick.Where(d.zones, func(z *zonePools) bool { return len(z.currentIDs) == 0 }) {
		for _, pool := range pick.Where(current, func(p *Pool) bool { return p.Zone == z.zone }) {
			z.currentIDs, z.targetID = append(z.currentIDs, pool.ID), pool.ID
		}
	}
}

// Check implements lifecycle.Driver. It counts the members from the pools' sizes, so that a change of settings lists no nodes.
func (d *Driver) Check(ctx context.Context) (lifecycle.Situation, error) {
	if err := d.findMinor(ctx); err != nil {
		return lifecycle.Situation{}, err
	}
	err := d.readPools(ctx)
	if err == nil && d.Operation != lifecycle.Delete {
		err = d.checkChange(ctx)
	}
	absent := !slices.ContainsFunc(d.owned(), func(p *Pool) bool { return !p.deleting() })
	d.absent = absent
	d.creating = d.creating || absent
	situation := lifecycle.Situation{Absent: absent, Creating: d.creating, NeedsRepair: d.needsRepair, Unmanaged: d.spec.External()}
	situation.Progress, situation.Counted = d.progress, true
	for _, pool := range d.owned() {
		if !pool.deleting() {
			situation.Interrupted = situation.Interrupted || pool.Marks.Run != ""
			member := pool.member()
			member.State, member.Outdated = scaling.Ready, !d.isCurrent(pool)
			situation.Members = append(situation.Members, slices.Repeat([]scaling.Member{member}, pool.Size)...)
		}
		if !d.isCurrent(pool) && pool.Size == 0 {
			// Its last nodes may still be draining, and deleting the pool would cut that short.
			situation.Members = append(situation.Members, scaling.Member{State: scaling.Leaving, Outdated: true})
		}
	}
	situation.Cordoned = situation.Interrupted
	d.markMisplaced(situation.Members)
	situation.Swapped = d.KeepsIDs && !d.isAsPlanned()
	if err == nil && d.spec.Cause == scaling.Age {
		situation.Counted = false
		situation.Observation, err = d.Observe(ctx) // only the nodes themselves tell their age
	}
	return situation, err
}

func (d *Driver) markMisplaced(members []scaling.Member) {
	if d.Operation != lifecycle.Delete && !d.creating && !d.finished {
		d.spec.goal().MarkMisplaced(members, d.progress)
	}
}

// isAsPlanned reports whether the state's pools are still the current ones, with no rollout to finish.
func (d *Driver) isAsPlanned() bool {
	owned := d.owned()
	inState := pick.Count(owned, func(p *Pool) bool { return p.inState && d.isCurrent(p) })
	complete := !slices.ContainsFunc(d.zones, func(z *zonePools) bool { return z.targetID == "" })
	return complete && inState == len(d.ref.ids()) && (len(owned) == inState || !owned.needsRollout())
}

func (d *Driver) checkChange(ctx context.Context) error {
	if d.Operation == lifecycle.Update {
		if err := d.checkRename(ctx); err != nil {
			return err
		}
	}
	return d.checkVersion(ctx)
}

// Configure implements lifecycle.Driver.
func (d *Driver) Configure(ctx context.Context) error {
	if d.absent && len(d.owned()) > 0 {
		// Someone has deleted the pool. Its name is free once it has gone.
		if err := d.deletePools(ctx, (*Pool).deleting); err != nil {
			return err
		}
	}
	return d.inEachZone(ctx, (*zonePools).configure)
}

func (d *Driver) keepsOutdated() bool { return d.spec.Policy.Strategy == scaling.Manual }

func (d *Driver) destroy(ctx context.Context, _ []scaling.Member) error {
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
	lostATarget := slices.ContainsFunc(d.zones, func(z *zonePools) bool { return z.target() == nil })
	if failure == nil && !lostATarget {
		// The state will name the current pools, and the configured zones.
		owned := Owned(pick.Where(d.owned(), func(p *Pool) bool { return !p.deleting() }))
		for _, pool := range owned {
			pool.inState, pool.stray = d.isCurrent(pool), !slices.Contains(d.spec.Zones, pool.Zone)
		}
		return new(owned.startingWith(d.ref.PoolID)), nil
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

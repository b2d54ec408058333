package exoscale

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	v3 "github.com/exoscale/egoscale/v3"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

const (
	// maxAttempts bounds the tries of a change that fails for no reason that the pool shows.
	maxAttempts = 5
	// maxUpdates allows for a change, a second way to empty fields, and settling the record. The first reset of each field is extra.
	maxUpdates = 6
)

// request is a change to a pool. Its path follows the pool's own.
type request struct {
	method, path string
	body         any
}

// change makes the request that decide gives for a fresh read, if any, and waits for
// its operation. After a lost answer or a busy pool it reads and decides again, so
// no size or member is ever sent from a stale read.
func (d *Driver) change(ctx context.Context, verb string, decide func(*Pool) *request) error {
	doing, attempts := verb+" "+d.what, 0
	return d.client.options.Waiter.Until(ctx, func(poll context.Context) (string, error) {
		pool, err := d.look(poll)
		if err != nil {
			return "", err
		}
		if err := d.checkNotOvertaken(pool); err != nil {
			return "", err
		}
		next := decide(pool)
		if next == nil {
			return "", nil
		}
		failure := d.perform(ctx, doing, next)
		switch {
		case failure == nil || cloudapi.IsQuota(failure):
			return "", cloudapi.Permanent(failure)
		case pool.busy() && (isConflict(failure) || cloudapi.HasStatus(failure, http.StatusBadRequest)):
			// Another change is under way. Only the operation's timeout ends the wait for it.
		case (isConflict(failure) || cloudapi.IsUncertain(failure)) && attempts < maxAttempts-1:
			attempts++
		default:
			return "", cloudapi.Permanent(failure)
		}
		return fmt.Sprintf("another try (%v)", failure), nil
	})
}

// perform sends a change and waits for its operation.
func (d *Driver) perform(ctx context.Context, doing string, change *request) error {
	op, err := d.client.begin(ctx, d.ref.Zone, change.method, d.ref.path()+change.path, change.body)
	if err != nil {
		return d.markQuota(cloudapi.Wrap(doing, err))
	}
	return d.markQuota(d.client.await(ctx, d.ref.Zone, doing, op))
}

// markQuota classes a failure by Exoscale's own words, since its errors have no type.
func (d *Driver) markQuota(failure error) error {
	reason := ""
	if api, refused := errors.AsType[*cloudapi.Error](failure); refused {
		reason = api.Message
	}
	if failed, ran := errors.AsType[operationError](failure); ran {
		reason = failed.op.Message
	}
	return cloudapi.MarkQuota(failure, reason, d.spec.Name)
}

func isConflict(err error) bool {
	if failed, ok := errors.AsType[operationError](err); ok {
		return failed.op.Reason == v3.OperationReasonBusy || failed.op.Reason == v3.OperationReasonConflict
	}
	return cloudapi.HasStatus(err, http.StatusConflict)
}

// wanted is the pool's definition as the spec wants it, with our marks, at a size of at least floor.
func (d *Driver) wanted(pool *Pool, floor int) definition {
	have := pool.document.definition
	from, to := transition(pool.Machine, d.spec.Machine)
	if d.fellBack {
		to.ImageGC = d.spec.Machine.ImageGC // here an empty field does not mean "as it is"
	}
	spec := d.spec
	spec.SecurityGroups = pool.groupsToAttach(spec.SecurityGroups)
	want := have.with(spec, from, to, d.ref.IsNodepool())
	if from.Type != to.Type {
		want.InstanceType.ID = cmp.Or(d.typeID, have.InstanceType.ID)
	}
	minAvailable, toRestore := pool.minAvailableAt(floor, d.spec.MinAvailable, d.marks.progress != nil)
	want.MinAvailable = minAvailable

	created := make([]int64, len(pool.Members))
	for i, member := range pool.Members {
		created[i] = member.CreatedAt.Unix()
	}
	record := pool.record.afterChange(created, from, to)
	if pool.membersHidden {
		record = pool.record
	}
	record.draining, record.minAvailable = d.marks.draining, toRestore
	label := func(owner, triggers string) {
		want.Labels = ownership.Marks{
			Owner: owner, Inputs: triggers, Creating: d.marks.creating, Repair: d.marks.needsRepair, Progress: d.marks.progress, Run: pool.Marks.Run,
		}.Labels()
		maps.Copy(want.Labels, ownership.UnknownEntries(have.Labels))
		maps.Copy(want.Labels, record.labels())
		maps.Copy(want.Labels, d.versions.labels())
		maps.Copy(want.Labels, d.spec.Labels)
	}
	// An imported pool is stamped along with its first change, never for the stamp's own sake.
	label("", "")
	if pool.Marks.Owner != "" || len(d.spec.Policy.Triggers) > 0 || len(have.changesTo(want)) > 0 {
		label(d.ref.Owner, to.Triggers)
	}
	return want
}

// minAvailableAt returns the pool's min-available for a size of at least floor. The API may refuse a size below it, so it
// gives way until the size is back. toRestore is the pool's own value, for as long as a rollout has had to lower that.
func (p *Pool) minAvailableAt(floor int, configured *int, rolling bool) (value int, toRestore *int) {
	have := p.document.MinAvailable
	wanted := *cmp.Or(configured, p.record.minAvailable, &have)
	value = wanted
	if wanted != have || floor < p.Size {
		value = min(wanted, floor)
	}
	if rolling && configured == nil && value < wanted {
		toRestore = &wanted
	}
	return value, toRestore
}

// writeDefinition gives the pool its wanted definition. coming is the size that the pool is about to shrink to, if any.
func (d *Driver) writeDefinition(ctx context.Context, coming *int) error {
	return d.writeUntilKept(ctx, func(pool *Pool) definition {
		floor := pool.Size
		if coming != nil {
			floor = min(floor, *coming)
		}
		return d.wanted(pool, floor)
	})
}

// writeUntilKept writes a definition until it reads back as wanted.
func (d *Driver) writeUntilKept(ctx context.Context, wanted func(*Pool) definition) error {
	emptied, resetPaths := map[string]bool{}, map[string]bool{}
	var changes fields
	for updates := 0; updates < maxUpdates+len(resetPaths); updates++ {
		var next *request
		var tried []string
		err := d.change(ctx, "update", func(pool *Pool) *request {
			want := wanted(pool)
			changes = pool.document.changesTo(want)
			if len(changes) == 0 {
				return nil
			}
			next, tried = nextUpdate(want, changes, emptied, d.ref.IsNodepool())
			return next
		})
		if err != nil || len(changes) == 0 {
			return err
		}
		for _, name := range tried {
			emptied[name] = true
		}
		if next.method == http.MethodDelete {
			resetPaths[next.path] = true
		}
	}
	return fmt.Errorf("update %s: Exoscale accepts the change but does not keep it for: %s. Change that in the portal, or replace the pool",
		d.what, strings.Join(slices.Sorted(maps.Keys(changes)), ", "))
}

// restamp moves a pool from one owner to another, and is nil if it is not the first one's.
func restamp(pool *Pool, previous, owner string) *request {
	if pool.Marks.Owner != previous {
		return nil
	}
	labels := maps.Clone(pool.document.Labels)
	maps.Copy(labels, ownership.Marks{Owner: owner}.Labels())
	body := pool.document.attachments()
	maps.Copy(body, definition{Labels: labels}.fields())
	return &request{http.MethodPut, "", body}
}

func scaleTo(size int) *request {
	return &request{http.MethodPut, ":scale", v3.ScaleInstancePoolRequest{Size: int64(size)}}
}

// evictRequest takes those of the members that are still there, or is nil.
func evictRequest(pool *Pool, ids []string) *request {
	var body v3.EvictInstancePoolMembersRequest
	for _, member := range pool.staying() {
		if slices.Contains(ids, member.ID) {
			body.Instances = append(body.Instances, v3.UUID(member.ID))
		}
	}
	switch len(body.Instances) {
	case 0:
		return nil
	case pool.Size:
		// The last member may not be evictable, and here no other could be picked in its place.
		if len(pool.staying()) == pool.Size {
			return scaleTo(0)
		}
	}
	return &request{http.MethodPut, ":evict", body}
}

// create makes the pool. The API allows two of one name, so after a lost answer we look for our token.
func (d *Driver) create(ctx context.Context, size int) error {
	blank := &Pool{Size: size, Marks: ownership.Marks{Owner: d.ref.Owner}, Machine: Machine{DiskGiB: DefaultDiskGiB, UserData: UserDataDigest("")}}
	body := createRequest{definition: d.wanted(blank, size), Size: size}
	delete(body.Labels, changingKey)
	if d.spec.StorageLVM {
		body.Addons = []string{lvmAddon}
	}
	doing := "create " + d.what
	var op *v3.Operation
	d.sentCreate = true
	err := d.client.options.Waiter.WriteOnce(ctx, func(ctx context.Context) (err error) {
		op, err = d.client.begin(ctx, d.ref.Zone, http.MethodPost, d.ref.collection(), body)
		if err != nil {
			return cloudapi.Wrap(doing, err)
		}
		if op.Reference == nil || CheckID(string(op.Reference.ID)) != nil {
			op = nil
			return cloudapi.Wrap(doing, cloudapi.BadAnswer("it does not name the new pool"))
		}
		d.ref.ID = string(op.Reference.ID)
		d.client.made.Note(d.ref.ID)
		return nil
	}, d.findCreated)
	if err != nil {
		d.sentCreate = cloudapi.IsUncertain(err) || ctx.Err() != nil
		return err
	}
	// Until it can be read, this stands for the pool, so that a failure still saves its ID.
	d.last, err = d.client.poolFrom(ctx, d.ref, &poolDocument{definition: body.definition, ID: d.ref.ID, Size: size, State: "creating", Addons: body.Addons})
	if err != nil || op == nil {
		return err
	}
	return d.client.await(ctx, d.ref.Zone, doing, op)
}

func (d *Driver) findCreated(ctx context.Context) (bool, error) {
	listed, err := d.client.listed(ctx, d.ref, cloudapi.Fresh)
	for i := range listed {
		if doc := &listed[i]; ownership.FromLabels(doc.Labels).Owner == d.ref.Owner && !doc.deleting() && doc.Manager.Type != sksManager {
			d.ref.ID = doc.ID
			return true, nil
		}
	}
	return false, err
}

func (d *Driver) destroy(ctx context.Context, _ []scaling.Member) error {
	if err := d.deletePool(ctx); err != nil {
		return err
	}
	for _, warning := range d.client.Lookalikes(ctx, d.ref, d.spec.Name) {
		d.Warn(warning)
	}
	return nil
}

func (d *Driver) deletePool(ctx context.Context) error {
	d.client.made.Forget(d.ref.ID)
	err := d.change(ctx, "delete", func(pool *Pool) *request {
		if pool.Deleting() {
			return nil
		}
		return &request{http.MethodDelete, "", nil}
	})
	if err == nil {
		err = d.client.options.Waiter.Until(ctx, func(ctx context.Context) (string, error) {
			_, err := d.look(ctx)
			return d.what + " to be deleted", err
		})
	} else if cloudapi.IsMissing(err) {
		if _, lookErr := d.look(ctx); errors.Is(lookErr, errGone) {
			return nil
		}
	}
	if errors.Is(err, errGone) {
		return nil
	}
	return err
}

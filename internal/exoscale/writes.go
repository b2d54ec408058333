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
func (r *reconciler) change(ctx context.Context, verb string, decide func(*Pool) *request) error {
	doing, attempts := verb+" "+r.what, 0
	return r.options.Waiter.Until(ctx, func(poll context.Context) (string, error) {
		pool, err := r.look(poll)
		if err != nil {
			return "", err
		}
		next := decide(pool)
		if next == nil {
			return "", nil
		}
		failure := r.perform(ctx, doing, next)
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
func (r *reconciler) perform(ctx context.Context, doing string, change *request) error {
	op, err := r.begin(ctx, r.ref.Zone, change.method, r.ref.path()+change.path, change.body)
	if err != nil {
		return r.markQuota(cloudapi.Wrap(doing, err))
	}
	return r.markQuota(r.await(ctx, r.ref.Zone, doing, op))
}

// markQuota classes a failure by Exoscale's own words, since its errors have no type.
func (r *reconciler) markQuota(failure error) error {
	reason := ""
	if api, refused := errors.AsType[*cloudapi.Error](failure); refused {
		reason = api.Message
	}
	if failed, ran := errors.AsType[operationError](failure); ran {
		reason = failed.op.Message
	}
	return cloudapi.MarkQuota(failure, reason, r.spec.Name)
}

func isConflict(err error) bool {
	if failed, ok := errors.AsType[operationError](err); ok {
		return failed.op.Reason == v3.OperationReasonBusy || failed.op.Reason == v3.OperationReasonConflict
	}
	return cloudapi.HasStatus(err, http.StatusConflict)
}

// wanted is the pool's definition as the spec wants it, with our marks, at a size of at least floor.
func (r *reconciler) wanted(pool *Pool, floor int) definition {
	have := pool.document.definition
	from, to := transition(pool.Machine, r.spec.Machine)
	spec := r.spec
	spec.SecurityGroups = pool.groupsToAttach(spec.SecurityGroups)
	want := have.with(spec, from, to, r.ref.IsNodepool())
	if from.Type != to.Type {
		want.InstanceType.ID = cmp.Or(r.typeID, have.InstanceType.ID)
	}
	if r.spec.MinAvailable != nil {
		want.MinAvailable = *r.spec.MinAvailable
	}
	// The API may refuse a size below min-available, so that gives way until the size is back.
	if want.MinAvailable != have.MinAvailable || floor < pool.Size {
		want.MinAvailable = min(want.MinAvailable, floor)
	}

	created := make([]int64, len(pool.Members))
	for i, member := range pool.Members {
		created[i] = member.CreatedAt.Unix()
	}
	record := pool.record.afterChange(created, from, to)
	if pool.membersHidden {
		record = pool.record
	}
	record.draining = r.draining
	label := func(owner, triggers string) {
		want.Labels = ownership.Marks{Owner: owner, Creating: r.creating, Start: r.start, Inputs: triggers}.Labels()
		maps.Copy(want.Labels, record.labels())
		maps.Copy(want.Labels, r.spec.Labels)
	}
	// An imported pool is stamped along with its first change, never for the stamp's own sake.
	label("", "")
	if pool.Marks.Owner != "" || len(r.spec.Policy.Triggers) > 0 || len(have.changesTo(want)) > 0 {
		label(r.ref.Owner, to.Triggers)
	}
	return want
}

// define writes the pool's definition until it reads back as wanted. coming is the size that the pool is about to shrink to, if any.
func (r *reconciler) define(ctx context.Context, coming *int) error {
	emptied, resetPaths := map[string]bool{}, map[string]bool{}
	var changes fields
	for updates := 0; updates < maxUpdates+len(resetPaths); updates++ {
		var next *request
		var tried []string
		err := r.change(ctx, "update", func(pool *Pool) *request {
			floor := pool.Size
			if coming != nil {
				floor = min(floor, *coming)
			}
			want := r.wanted(pool, floor)
			changes = pool.document.changesTo(want)
			if len(changes) == 0 {
				return nil
			}
			next, tried = nextUpdate(want, changes, emptied, r.ref.IsNodepool())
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
		r.what, strings.Join(slices.Sorted(maps.Keys(changes)), ", "))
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
func (r *reconciler) create(ctx context.Context, size int) error {
	blank := &Pool{Size: size, Marks: ownership.Marks{Owner: r.ref.Owner}, Machine: Machine{DiskGiB: DefaultDiskGiB, UserData: UserDataDigest("")}}
	body := createRequest{definition: r.wanted(blank, size), Size: size}
	delete(body.Labels, changingKey)
	if r.spec.StorageLVM {
		body.Addons = []string{lvmAddon}
	}
	doing := "create " + r.what
	var op *v3.Operation
	r.sentCreate = true
	err := r.options.Waiter.WriteOnce(ctx, func(ctx context.Context) (err error) {
		if op, err = r.begin(ctx, r.ref.Zone, http.MethodPost, r.ref.collection(), body); err != nil {
			return cloudapi.Wrap(doing, err)
		}
		if op.Reference == nil || CheckID(string(op.Reference.ID)) != nil {
			op = nil
			return cloudapi.Wrap(doing, cloudapi.BadAnswer("it does not name the new pool"))
		}
		r.ref.ID = string(op.Reference.ID)
		return nil
	}, r.findCreated)
	if err != nil {
		r.sentCreate = cloudapi.IsUncertain(err) || ctx.Err() != nil
		return err
	}
	// Until it can be read, this stands for the pool, so that a failure still saves its ID.
	r.last, err = r.poolFrom(ctx, r.ref, &poolDocument{definition: body.definition, ID: r.ref.ID, Size: size, State: "creating", Addons: body.Addons})
	if err != nil || op == nil {
		return err
	}
	return r.await(ctx, r.ref.Zone, doing, op)
}

func (r *reconciler) findCreated(ctx context.Context) (bool, error) {
	listed, err := r.listed(ctx, r.ref, cloudapi.Fresh)
	for i := range listed {
		if d := &listed[i]; ownership.FromLabels(d.Labels).Owner == r.ref.Owner && !d.deleting() && d.Manager.Type != sksManager {
			r.ref.ID = d.ID
			return true, nil
		}
	}
	return false, err
}

// destroy deletes the pool, which does not drain, and waits until it has gone.
func (r *reconciler) destroy(ctx context.Context) error {
	err := r.change(ctx, "delete", func(pool *Pool) *request {
		if pool.Deleting() {
			return nil
		}
		return &request{http.MethodDelete, "", nil}
	})
	if err == nil {
		err = r.options.Waiter.Until(ctx, func(ctx context.Context) (string, error) {
			_, err := r.look(ctx)
			return r.what + " to be deleted", err
		})
	} else if cloudapi.IsMissing(err) {
		if _, lookErr := r.look(ctx); errors.Is(lookErr, errGone) {
			return nil
		}
	}
	if errors.Is(err, errGone) {
		return nil
	}
	return err
}

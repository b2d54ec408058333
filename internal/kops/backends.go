package kops

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	lb "github.com/scaleway/scaleway-sdk-go/api/lb/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
)

// ErrNoBalancer is wrapped by an attempt to use a balancer that is gone.
var ErrNoBalancer = errors.New("it does not exist, or is being deleted")

// BackendChange is what one caller wants of every backend. An address in both lists stays.
type BackendChange struct {
	Add, Remove []string
}

func (c BackendChange) empty() bool { return len(c.Add)+len(c.Remove) == 0 }

type queuedChange struct {
	BackendChange
	done chan error
}

// backendQueue is one balancer's lock. Whoever holds it writes for all who wait.
type backendQueue struct {
	turn    chan struct{}
	mu      sync.Mutex
	waiting []*queuedChange
}

func (s *Service) queue(balancer Ref) *backendQueue {
	queue, _ := s.queues.LoadOrStore(balancer, &backendQueue{turn: make(chan struct{}, 1)})
	return queue.(*backendQueue)
}

// lockBalancer keeps ChangeBackends out until unlock is called.
func (s *Service) lockBalancer(ctx context.Context, balancer Ref) (unlock func(), err error) {
	queue := s.queue(balancer)
	select {
	case <-ctx.Done():
		return nil, noTurn(ctx, balancer)
	case queue.turn <- struct{}{}:
		return func() { <-queue.turn }, nil
	}
}

func noTurn(ctx context.Context, balancer Ref) error {
	return &cloudapi.WaitError{Pending: "a turn at load balancer " + balancer.String(), Cause: ctx.Err()}
}

func (q *backendQueue) join(change *queuedChange) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = append(q.waiting, change)
}

func (q *backendQueue) leave(change *queuedChange) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = pick.Where(q.waiting, func(other *queuedChange) bool { return other != change })
}

func (q *backendQueue) batch() []*queuedChange {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.Clone(q.waiting)
}

// ChangeBackends adds and removes addresses in all of a balancer's backends, and leaves
// the others alone. It is safe to repeat, and concurrent calls share their writes.
// A balancer that is gone is an error only when there is something to add.
func (s *Service) ChangeBackends(ctx context.Context, balancer Ref, change BackendChange) error {
	if change.empty() {
		return nil
	}
	queue, mine := s.queue(balancer), &queuedChange{BackendChange: change, done: make(chan error, 1)}
	queue.join(mine)
	defer queue.leave(mine)
	select {
	case err := <-mine.done:
		return err
	case <-ctx.Done():
		return noTurn(ctx, balancer)
	case queue.turn <- struct{}{}:
		defer func() { <-queue.turn }()
	}
	if len(mine.done) == 0 {
		s.writeBatch(ctx, balancer, queue, mine)
	}
	return <-mine.done
}

func (s *Service) writeBatch(ctx context.Context, ref Ref, queue *backendQueue, mine *queuedChange) {
	balancer, backends, err := s.liveBackends(ctx, ref)
	batch := queue.batch() // after the reads, to take in those who came meanwhile
	if balancer != nil && err == nil {
		err = s.changePools(ctx, ref, backends, batch)
	}
	if err != nil && ctx.Err() != nil {
		batch = []*queuedChange{mine} // the others still have time, and one of them goes next
	}
	for _, change := range batch {
		queue.leave(change)
		if err == nil && balancer == nil && len(change.Add) > 0 {
			change.done <- fmt.Errorf("add servers to load balancer %s: %w", ref, ErrNoBalancer)
		} else {
			change.done <- err
		}
	}
}

// liveBackends waits until the balancer takes writes and its list shows all its backends. It
// reads each one directly, since a pool taken from a lagging list would undo an earlier write.
func (s *Service) liveBackends(ctx context.Context, ref Ref) (balancer *lb.LB, backends []*lb.Backend, err error) {
	err = s.Waiter.Until(ctx, func(ctx context.Context) (pending string, err error) {
		if balancer, err = s.awaitBalancer(ctx, ref); balancer == nil || err != nil {
			return "", err
		}
		listed, err := s.listBackends(ctx, ref)
		if err != nil {
			return "", err
		}
		backends, err = s.confirmBackends(ctx, ref, listed)
		if len(backends) < int(balancer.BackendCount) {
			pending = "all backends of " + describeBalancer(balancer) + " to be listed"
		}
		return pending, err
	})
	return balancer, backends, err
}

func (s *Service) confirmBackends(ctx context.Context, ref Ref, listed []*lb.Backend) ([]*lb.Backend, error) {
	return confirm(listed, func(item *lb.Backend) (*lb.Backend, error) { return s.backendObject(ref, item).Find(ctx, s.Waiter) })
}

func (s *Service) changePools(ctx context.Context, ref Ref, backends []*lb.Backend, batch []*queuedChange) error {
	var all BackendChange
	for _, change := range batch {
		all.Add, all.Remove = append(all.Add, change.Add...), append(all.Remove, change.Remove...)
	}
	for _, backend := range backends {
		err := s.changePool(ctx, ref, backend, all)
		if err != nil && (len(all.Add) > 0 || !errors.Is(err, ErrNoBalancer)) {
			return err
		}
	}
	return nil
}

// outstanding returns the part of a change that a backend still lacks.
func (c BackendChange) outstanding(backend *lb.Backend) BackendChange {
	held := func(address string) bool { return slices.Contains(backend.Pool, address) }
	return BackendChange{
		Add:    pick.Where(sortedSet(c.Add), func(address string) bool { return !held(address) }),
		Remove: pick.Where(sortedSet(c.Remove), func(address string) bool { return held(address) && !slices.Contains(c.Add, address) }),
	}
}

// changePool adds and removes single addresses, since a whole set would undo what another process has written meanwhile.
// Adding one twice or removing an absent one may be refused, so after any failure the backend is read again.
func (s *Service) changePool(ctx context.Context, ref Ref, backend *lb.Backend, change BackendChange) error {
	left := change.outstanding(backend)
	if left.empty() {
		return nil
	}
	return s.writeBalancer(ctx, ref, func(ctx context.Context, _ *lb.LB) error {
		done := func(ctx context.Context) (bool, error) {
			now, err := s.backendObject(ref, backend).Find(ctx, s.Waiter)
			if now == nil {
				return err == nil, err
			}
			left = change.outstanding(now)
			return left.empty(), nil
		}
		refusal := s.Waiter.WriteOnce(ctx, func(ctx context.Context) error { return s.sendPoolChange(ctx, ref, backend, left) }, done)
		if refusal == nil {
			return nil
		}
		if isDone, _ := done(ctx); isDone {
			return nil
		}
		return refusal
	})
}

func (s *Service) sendPoolChange(ctx context.Context, ref Ref, backend *lb.Backend, change BackendChange) (err error) {
	if len(change.Add) > 0 {
		_, err = scaleway.Call(ctx, fmt.Sprintf("add servers to backend %q", backend.Name), s.lb.AddBackendServers,
			&lb.ZonedAPIAddBackendServersRequest{Zone: ref.Zone, BackendID: backend.ID, ServerIP: change.Add})
	}
	if len(change.Remove) > 0 && err == nil {
		_, err = scaleway.Call(ctx, fmt.Sprintf("remove servers from backend %q", backend.Name), s.lb.RemoveBackendServers,
			&lb.ZonedAPIRemoveBackendServersRequest{Zone: ref.Zone, BackendID: backend.ID, ServerIP: change.Remove})
	}
	return err
}

// writeBalancer makes a write once the balancer takes it, and again if the balancer turned busy in between.
func (s *Service) writeBalancer(ctx context.Context, ref Ref, write func(context.Context, *lb.LB) error) error {
	var refusals Refusals
	for began := time.Now(); ; {
		balancer, err := s.awaitBalancer(ctx, ref)
		switch {
		case err != nil:
			return err
		case balancer == nil:
			return fmt.Errorf("load balancer %s: %w", ref, ErrNoBalancer)
		}
		err = write(ctx, balancer)
		s.wroteBalancer(balancer)
		if cloudapi.IsMissing(err) {
			return s.explainMissing(ctx, ref, err)
		}
		if err == nil || refusals.Tolerate(err) != nil {
			return err
		}
		if _, ended := s.Waiter.NextTick(ctx, began); ended != nil {
			return err
		}
	}
}

// explainMissing turns a write's 404 or 403 into ErrNoBalancer, but only if the balancer is gone or being deleted.
func (s *Service) explainMissing(ctx context.Context, ref Ref, writeErr error) error {
	balancer, err := s.Balancer(ctx, ref.InAnyProject())
	switch {
	case err != nil:
		return err
	case balancer == nil || Leaving(balancer):
		return fmt.Errorf("load balancer %s: %w", ref, ErrNoBalancer)
	}
	return writeErr
}

func (s *Service) wroteBalancer(balancer *lb.LB) {
	ref, scope := BalancerRef(balancer), Scope{Zone: balancer.Zone, ProjectID: balancer.ProjectID}
	s.Balancers.Invalidate(scope)
	s.balancerIPs.Invalidate(scope)
	s.Backends.Invalidate(ref)
	s.frontends.Invalidate(ref)
	s.attachments.Invalidate(ref)
	s.health.Invalidate(ref)
}

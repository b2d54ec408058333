package kubeapi

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/watch"
)

var (
	errNotWatching = errors.New("a watch has not begun")
	errClosed      = errors.New("the watches have been closed")
)

// Mirror is a copy of the cluster that watches keep current. Each collection has its own
// watch, so one can be a moment ahead of another. Its methods may be called from any goroutine.
type Mirror struct {
	client    *Client
	store     *store
	stop      context.CancelFunc
	followers sync.WaitGroup

	mu sync.Mutex
	// broken says for each table why its watch is not running. It is nil for one that runs.
	broken []error
	// snapshot is nil if there has been a change since it was made.
	snapshot *Snapshot
	// changed is closed by a change, and renewed by Snapshot. progressed is closed and renewed by every event.
	changed, progressed chan struct{}
}

// Watch lists the cluster, and follows it until Close. The context bounds only the start.
// If the credential lacks any verb for that, the error is a *ForbiddenError.
func (c *Client) Watch(ctx context.Context) (*Mirror, error) {
	s := newStore()
	if err := s.load(ctx, c); err != nil {
		return nil, err
	}
	tables := s.tables()
	lasting, stop := context.WithCancel(context.WithoutCancel(ctx))
	m := &Mirror{
		client: c, store: s, stop: stop, broken: slices.Repeat([]error{errNotWatching}, len(tables)),
		changed: make(chan struct{}), progressed: make(chan struct{}),
	}
	for i, table := range tables {
		f := follower{client: c, table: table, onEvent: m.apply, onHealth: func(err error) { m.noteHealth(i, err) }}
		m.followers.Go(func() { f.run(lasting) })
	}

	var refused error
	err := m.await(ctx, "its watches to begin", func() bool {
		refused = forbidden("watch", tables, m.broken)
		return !slices.ContainsFunc(m.broken, func(err error) bool { return err != nil && !IsForbidden(err) })
	})
	if err == nil {
		err = refused
	}
	if err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

// Close ends the watches. It can be repeated.
func (m *Mirror) Close() {
	m.stop()
	m.followers.Wait()
	for i := range m.store.tables() {
		m.noteHealth(i, errClosed)
	}
}

// Snapshot returns the cluster as it is now, with no request. While any watch is broken, the error wraps ErrUnreachable.
func (m *Mirror) Snapshot() (*Snapshot, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if isClosed(m.changed) {
		m.changed = make(chan struct{})
	}
	if err := m.failure(); err != nil {
		// Only the cause's words are kept, so that no waiter takes it for its own timeout.
		return nil, fmt.Errorf("%w (%s)", ErrUnreachable, err.Error())
	}
	if m.snapshot == nil {
		m.snapshot = m.store.snapshot()
	}
	return m.snapshot, nil
}

// Holds is a part of Snapshot that is cheap enough to ask for before each eviction.
func (m *Mirror) Holds() Holds { return m.store.holds() }

// Changed is closed by the first change after the last call of Snapshot, which may already have come.
// A watch that breaks or recovers is a change too. It serves one reader of snapshots.
func (m *Mirror) Changed() <-chan struct{} {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.changed
}

// Sync waits until the watches run, and the mirror shows what its client has done: every eviction, deletion and mark on a Node.
// A watch keeps the order of events, so the mirror then also shows all that happened to pods before the last eviction, and to
// Nodes before the last mark. It makes no request. Past the client's patience, the error wraps ErrUnreachable.
//
// What others did since may still be on its way, since Kubernetes has no quick way to say that a quiet
// watch has missed nothing. To be sure that a Node is empty, ask PodsOn.
func (m *Mirror) Sync(ctx context.Context) error {
	written := m.client.writes.soFar()
	return m.await(ctx, "it to report the latest changes", func() bool { return m.failure() == nil && written.shownBy(m.store) })
}

// await waits within the client's patience. It calls done with the lock held.
func (m *Mirror) await(ctx context.Context, what string, done func() bool) error {
	limited, cancel := m.client.withinPatience(ctx)
	defer cancel()
	for {
		m.mu.Lock()
		finished, failure, progressed := done(), m.failure(), m.progressed
		m.mu.Unlock()
		if finished {
			return nil
		}
		if errors.Is(failure, errClosed) {
			return failure
		}
		select {
		case <-progressed:
			continue
		case <-limited.Done():
		}
		detail := "waiting for " + what
		if failure != nil {
			detail = failure.Error()
		}
		if ctx.Err() != nil {
			return fmt.Errorf("following Kubernetes: %w (%s)", ctx.Err(), detail)
		}
		return fmt.Errorf("%w within %s (%s)", ErrUnreachable, m.client.patience, detail)
	}
}

// failure returns the error of the first broken watch. The lock must be held.
func (m *Mirror) failure() error {
	for _, err := range m.broken {
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *Mirror) noteHealth(table int, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	changed := (err == nil) != (m.broken[table] == nil)
	m.broken[table] = err
	m.wake(changed)
}

// apply holds the lock throughout, so that Sync never finds a table ahead of the snapshot.
func (m *Mirror) apply(table anyTable, event watch.Event) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	changed, err := table.apply(event)
	m.wake(changed)
	return err
}

func (m *Mirror) wake(changed bool) {
	close(m.progressed)
	m.progressed = make(chan struct{})
	if !changed {
		return
	}
	m.snapshot = nil
	if !isClosed(m.changed) {
		close(m.changed)
	}
}

func isClosed(channel chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}

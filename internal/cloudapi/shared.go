package cloudapi

import (
	"context"
	"sync"
	"time"
)

// Shared lets all resources of a run share one read per key. Callers must not
// change what they get. Failures are passed on and never kept.
type Shared[K comparable, V any] struct {
	fetch func(context.Context, K) (V, error)
	// grid, if set, tells from the last result on which grid of times a fresh read begins. It returns 0 to begin at once.
	grid    func(V) time.Duration
	mu      sync.Mutex
	entries map[K]*sharedEntry[V]
}

type sharedEntry[V any] struct {
	// writes counts invalidations; a read begun before the latest one is stale.
	writes  uint64
	last    *sharedRead[V]
	running *sharedRead[V]
}

type sharedRead[V any] struct {
	began  time.Time
	writes uint64
	done   chan struct{}
	value  V
	err    error
	// abandoned is set when the caller that ran the read gave up, which says nothing to the others.
	abandoned bool
}

// NewShared shares the results of fetch.
func NewShared[K comparable, V any](fetch func(context.Context, K) (V, error)) *Shared[K, V] {
	return &Shared[K, V]{fetch: fetch, entries: map[K]*sharedEntry[V]{}}
}

// NewSharedList is NewShared for a list that may have many pages. Fresh reads of such a list wait for the next half tick, so that
// more callers share each. Otherwise the requests of many resources would grow with the square of their number.
func NewSharedList[K comparable, Item any](waiter Waiter, fetch func(context.Context, K) ([]Item, error)) *Shared[K, []Item] {
	s := NewShared(fetch)
	s.grid = func(last []Item) time.Duration {
		if len(last) <= PageSize {
			return 0
		}
		return waiter.FirstInterval() / 2
	}
	return s
}

// Get gives any result read since the last Invalidate. It serves refresh and plan.
func (s *Shared[K, V]) Get(ctx context.Context, key K) (V, error) {
	earliest, _ := ctx.Value(earliestKey{}).(time.Time)
	return s.since(ctx, key, earliest, s.writesTo(key))
}

type earliestKey struct{}

// WithoutEarlierReads returns a context under which Get passes over every read that began before now.
func WithoutEarlierReads(ctx context.Context) context.Context {
	return context.WithValue(ctx, earliestKey{}, time.Now())
}

// Fresh gives a result whose read began after the call, as a write needs.
// Concurrent callers share that read, and so do waiters woken by the same tick.
func (s *Shared[K, V]) Fresh(ctx context.Context, key K) (V, error) {
	earliest := freshSince(ctx)
	writes := s.writesTo(key)
	if grid := s.gridOf(key); grid > 0 {
		if err := Sleep(ctx, time.Until(earliest.Truncate(grid).Add(grid))); err != nil {
			var none V
			return none, err
		}
	}
	return s.since(ctx, key, earliest, writes)
}

func (s *Shared[K, V]) writesTo(key K) uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.entry(key).writes
}

func (s *Shared[K, V]) gridOf(key K) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := s.entry(key).last; last != nil && s.grid != nil {
		return s.grid(last.value)
	}
	return 0
}

// Freshness says whether a read may come from the run's cache.
type Freshness bool

// Refresh and plan read Cached. What decides a write reads Fresh.
const (
	Cached Freshness = false
	Fresh  Freshness = true
)

// Read is Get or Fresh, for code that serves both a refresh and a write.
func (s *Shared[K, V]) Read(ctx context.Context, key K, freshness Freshness) (V, error) {
	if freshness == Fresh {
		return s.Fresh(ctx, key)
	}
	return s.Get(ctx, key)
}

// Invalidate must follow every write to what the key lists, failed writes included.
func (s *Shared[K, V]) Invalidate(key K) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.entry(key).writes++
}

func (s *Shared[K, V]) entry(key K) *sharedEntry[V] {
	if s.entries[key] == nil {
		s.entries[key] = &sharedEntry[V]{}
	}
	return s.entries[key]
}

// since gives a result whose read began no earlier than the time, and after so many writes.
func (s *Shared[K, V]) since(ctx context.Context, key K, earliest time.Time, writes uint64) (V, error) {
	s.mu.Lock()
	entry := s.entry(key)
	usable := func(read *sharedRead[V]) bool {
		return read != nil && read.writes >= writes && !read.began.Before(earliest)
	}
	for {
		if last := entry.last; usable(last) {
			s.mu.Unlock()
			return last.value, nil
		}
		running := entry.running
		if running == nil {
			break
		}
		s.mu.Unlock()
		select {
		case <-ctx.Done():
			var none V
			return none, ctx.Err()
		case <-running.done:
		}
		if usable(running) && !running.abandoned {
			return running.value, running.err
		}
		s.mu.Lock()
	}
	read := &sharedRead[V]{began: time.Now(), writes: entry.writes, done: make(chan struct{})}
	entry.running = read
	s.mu.Unlock()

	read.value, read.err = s.fetch(ctx, key)
	read.abandoned = read.err != nil && ctx.Err() != nil

	s.mu.Lock()
	defer s.mu.Unlock()
	entry.running = nil
	if read.err == nil {
		entry.last = read
	}
	close(read.done)
	return read.value, read.err
}

package rollout

import (
	"sync"
	"time"
)

// TimeLimit is the provider's max_rollout_time, which all the rollouts of an apply share. Nil is no limit.
type TimeLimit struct {
	end time.Time

	mu sync.Mutex
	// longest is the time that the slowest batch of this apply took.
	longest time.Duration
}

// NewTimeLimit starts the clock. It returns nil for a limit of 0.
func NewTimeLimit(limit time.Duration) *TimeLimit {
	if limit == 0 {
		return nil
	}
	return &TimeLimit{end: time.Now().Add(limit)}
}

// AllowsBatch reports whether a batch that starts now is likely to end in time: it may take a quarter longer than the slowest so far.
func (t *TimeLimit) AllowsBatch() bool {
	if t == nil {
		return true
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return time.Until(t.end) > t.longest+t.longest/4
}

func (t *TimeLimit) noteBatch(took time.Duration) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.longest = max(t.longest, took)
}

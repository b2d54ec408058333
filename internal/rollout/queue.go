package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/terraform-plugin-log/tflog"
	"golang.org/x/sync/semaphore"
)

// ErrRefused is wrapped by the error of a rollout that was not allowed to start because of another pool's state.
// It does not stop the queue: that pool may be next in line, and its update may fix it.
var ErrRefused = errors.New("was left alone")

// Queue limits how many pools of one cluster roll at once, and stops the rest once one has failed.
type Queue struct {
	width    int64
	clusters sync.Map
}

type line struct {
	turns *semaphore.Weighted
	// failed names the first pool whose rollout failed.
	failed atomic.Pointer[string]
	// rolling has a key for each pool that has a turn.
	rolling sync.Map
}

// ahead names the pools that have a turn.
func (l *line) ahead() string {
	var pools []string
	for what := range l.rolling.Range {
		pools = append(pools, *what.(*string))
	}
	slices.Sort(pools)
	return cmp.Or(strings.Join(pools, " and "), "another pool")
}

// NewQueue lets width rollouts run in each cluster.
func NewQueue(width int) *Queue { return &Queue{width: int64(width)} }

// Enter waits for a turn for the pool that what names. Call it before starting a timeout, since
// time in the queue is free, and call leave with the rollout's outcome.
func (q *Queue) Enter(ctx context.Context, cluster, what string) (leave func(outcome error), err error) {
	entry, _ := q.clusters.LoadOrStore(cluster, &line{turns: semaphore.NewWeighted(q.width)})
	line := entry.(*line)
	if !line.turns.TryAcquire(1) {
		tflog.Info(ctx, fmt.Sprintf("%s: waiting for the rollout of %s (max_concurrent_rollouts)", what, line.ahead()))
		if err := line.turns.Acquire(ctx, 1); err != nil {
			return nil, fmt.Errorf("interrupted while waiting for another rollout in cluster %s: %w", cluster, err)
		}
	}
	if failed := line.failed.Load(); failed != nil {
		line.turns.Release(1)
		return nil, fmt.Errorf("%s was not changed, because an earlier rollout of this apply failed: that of %s. Fix that, then apply again", what, *failed)
	}
	line.rolling.Store(&what, true)
	return func(outcome error) {
		line.rolling.Delete(&what)
		if outcome != nil && !errors.Is(outcome, ErrRefused) {
			line.failed.CompareAndSwap(nil, &what)
		}
		line.turns.Release(1)
	}, nil
}

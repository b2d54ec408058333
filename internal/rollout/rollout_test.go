package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// memoryPool runs on synctest's clock: its members are ready boot after they are added.
type memoryPool struct {
	members   []scaling.Member
	progress  *scaling.Progress
	boot      time.Duration
	ignoreAdd bool
	events    []string
	began     time.Time
	// needsRepair is what End was told.
	needsRepair bool
}

func newPool(outdated int, boot time.Duration) *memoryPool {
	p := &memoryPool{boot: boot, began: time.Now()}
	for i := range outdated {
		p.members = append(p.members, scaling.Member{ID: fmt.Sprint("old", i), State: scaling.Ready, Outdated: true})
	}
	return p
}

func (p *memoryPool) note(event string) {
	p.events = append(p.events, fmt.Sprint(time.Since(p.began), " ", event))
}

func (p *memoryPool) Observe(context.Context) (Observation, error) {
	for i, m := range p.members {
		if !m.Outdated && time.Since(m.CreatedAt) >= p.boot {
			p.members[i].State = scaling.Ready
		}
	}
	return Observation{Members: slices.Clone(p.members), Progress: p.progress}, nil
}

func (p *memoryPool) Record(_ context.Context, progress scaling.Progress) error {
	p.progress = &progress
	return nil
}

func (p *memoryPool) Add(_ context.Context, n int, _ string) error {
	p.note(fmt.Sprint("add ", n))
	for i := 0; i < n && !p.ignoreAdd; i++ {
		name := fmt.Sprintf("new%d%d", len(p.events), i)
		p.members = append(p.members, scaling.Member{ID: name, Name: name, CreatedAt: time.Now()})
	}
	return nil
}

func (p *memoryPool) Prepare(_ context.Context, batch scaling.Batch) (Departure, error) {
	return Departure{Members: batch.Chosen, Remove: p.remove}, nil
}

func (p *memoryPool) remove(_ context.Context, members []scaling.Member) error {
	p.note(fmt.Sprint("remove ", len(members)))
	for _, victim := range members {
		p.members = slices.DeleteFunc(p.members, func(m scaling.Member) bool { return m.ID == victim.ID })
	}
	return nil
}

func (p *memoryPool) Publish(context.Context) error { return nil }

func (p *memoryPool) End(ctx context.Context, outcome Outcome) error {
	p.note(map[Result]string{Finished: "finish", OnHold: "hold", Failed: "abandon"}[outcome.Result])
	p.needsRepair = outcome.NeedsRepair
	if outcome.Result == Finished {
		p.progress = nil
	}
	return ctx.Err()
}

func work(goal scaling.Goal) Work {
	return Work{What: "pool", Goal: goal, Waiter: cloudapi.Waiter{Interval: time.Second}}
}

func TestRun(t *testing.T) {
	for name, c := range map[string]struct {
		boot, minReady, timeout time.Duration
		ignoreAdd               bool
		events, failure         string
	}{
		"rolls": {boot: 5 * time.Second, events: "0s add 1, 5s remove 1, 5s add 1, 10s remove 1, 10s finish"},
		"min_ready_time": {
			boot: 5 * time.Second, minReady: 10 * time.Second,
			events: "0s add 1, 15s remove 1, 15s add 1, 30s remove 1, 30s finish",
		},
		"ready_timeout": {boot: time.Hour, events: "0s add 1, 20m1s abandon", failure: "was not ready within 20m0s"},
		"the apply's timeout": {
			boot: time.Hour, timeout: 2500 * time.Millisecond,
			events: "0s add 1, 2.5s abandon", failure: "timed out waiting for new10 to be ready (pool: 0 of 2 replaced)",
		},
		"writes do nothing": {ignoreAdd: true, events: "0s add 1, 29s add 1, 58s add 1, 1m27s abandon", failure: "they do not last"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				pool := newPool(2, c.boot)
				pool.ignoreAdd = c.ignoreAdd
				goal := scaling.Goal{Intent: scaling.Intent{Policy: scaling.DefaultPolicy()}}
				goal.Policy.MinReadyTime = c.minReady
				ctx := t.Context()
				if c.timeout > 0 {
					var cancel context.CancelFunc
					ctx, cancel = context.WithTimeout(ctx, c.timeout)
					defer cancel()
				}
				err := Run(ctx, pool, NoPods{}, work(goal))
				if (err == nil) != (c.failure == "") || err != nil && !strings.Contains(err.Error(), c.failure) {
					t.Errorf("error = %v, want %q", err, c.failure)
				}
				if got := strings.Join(pool.events, ", "); got != c.events {
					t.Errorf("events = %s\n  want %s", got, c.events)
				}
				if pool.needsRepair {
					t.Error("a rollout asked for a repair, though its progress already shows in the next plan")
				}
			})
		})
	}
}

func TestNoBatchStartsThatWouldOutlastTheTimeLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := newPool(4, 10*time.Second)
		for apply, want := range []string{
			"0s add 1, 10s remove 1, 10s add 1, 20s remove 1, 20s hold",
			"20s add 1, 30s remove 1, 30s add 1, 40s remove 1, 40s finish",
		} {
			pool.events = nil
			limited := work(scaling.Goal{Intent: scaling.Intent{Policy: scaling.DefaultPolicy()}})
			limited.TimeLimit = NewTimeLimit(30 * time.Second)
			err := Run(t.Context(), pool, NoPods{}, limited)
			if got := strings.Join(pool.events, ", "); got != want || err != nil {
				t.Errorf("apply %d: events = %s, error = %v\n  want %s", apply+1, got, err, want)
			}
		}
	})
}

func TestGrowthThatDoesNotBecomeReadyIsLeftForRepair(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := newPool(0, time.Hour)
		err := Run(t.Context(), pool, NoPods{}, work(scaling.Goal{Size: scaling.Fixed(2), Intent: scaling.Intent{Policy: scaling.DefaultPolicy()}}))
		if err == nil || !pool.needsRepair {
			t.Errorf("error = %v, needsRepair = %t", err, pool.needsRepair)
		}
	})
}

func TestQueueIsPerClusterAndCancellable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		queue := NewQueue(1)
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		leave, errFirst := queue.Enter(ctx, "a", "first")
		_, errOther := queue.Enter(ctx, "b", "other")
		if err := errors.Join(errFirst, errOther); err != nil {
			t.Fatal(err)
		}
		if _, err := queue.Enter(ctx, "a", "second"); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a second rollout got in: %v", err)
		}
		leave(nil)
		if _, err := queue.Enter(t.Context(), "a", "second"); err != nil {
			t.Error(err)
		}
	})
}

func TestOnlyAFailedRolloutStopsTheRestOfItsClustersQueue(t *testing.T) {
	for name, c := range map[string]struct {
		outcome error
		stops   bool
	}{
		"success": {nil, false},
		"failure": {errors.New("a member failed"), true},
		"refusal": {fmt.Errorf("the server %w", ErrRefused), false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				queue := NewQueue(1)
				leaveFirst, err := queue.Enter(t.Context(), "a", `pool "first"`)
				if err != nil {
					t.Fatal(err)
				}
				const waiting = 2
				results := make(chan error, waiting)
				for range waiting {
					go func() {
						leave, err := queue.Enter(t.Context(), "a", `pool "next"`)
						if err == nil {
							leave(nil)
						}
						results <- err
					}()
				}
				synctest.Wait()
				leaveFirst(c.outcome)
				for range waiting {
					err := <-results
					if (err != nil) != c.stops || c.stops && !strings.Contains(err.Error(), `pool "first"`) {
						t.Errorf("a waiting rollout got %v", err)
					}
				}
				if _, err := queue.Enter(t.Context(), "b", `pool "other"`); err != nil {
					t.Errorf("another cluster got %v", err)
				}
			})
		})
	}
}

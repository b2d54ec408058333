package group

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
)

// maxInFlight keeps the connections and memory of a large group bounded. Pacing is the tighter limit.
const maxInFlight = 64

// forEach works on all items at once. One failure does not stop the others.
func forEach[T any](items []T, work func(T) error) error {
	_, err := keepDone(items, work)
	return err
}

// keepDone is forEach that also gives the items whose work succeeded.
func keepDone[T any](items []T, work func(T) error) (done []T, err error) {
	var group errgroup.Group
	group.SetLimit(maxInFlight)
	failures := make([]error, len(items))
	for i, item := range items {
		group.Go(func() error {
			failures[i] = work(item)
			return nil
		})
	}
	_ = group.Wait()
	for i, item := range items {
		if failures[i] == nil {
			done = append(done, item)
		}
	}
	return done, summarize(failures)
}

func summarize(failures []error) error {
	const shown = 3
	failures = pick.Where(failures, func(err error) bool { return err != nil })
	if len(failures) > shown {
		failures = append(failures[:shown], fmt.Errorf("and %s", problem.Count(len(failures)-shown, "more failure")))
	}
	return errors.Join(failures...)
}

// advance takes every item to its end with one look a tick, so that polls do not
// grow with the items. step says what its item still waits for; an error ends that item alone.
func advance[T any](ctx context.Context, waiter cloudapi.Waiter, items []T, look func(context.Context, []T) error, step func(context.Context, T) (string, error)) error {
	type slot struct {
		item    T
		pending string
		err     error
	}
	if len(items) == 0 {
		return nil
	}
	var failures []error
	err := waiter.Until(ctx, func(tick context.Context) (string, error) {
		if err := look(tick, items); err != nil {
			return "", err
		}
		slots := make([]*slot, len(items))
		for i, item := range items {
			slots[i] = &slot{item: item}
		}
		_ = forEach(slots, func(s *slot) error {
			s.pending, s.err = step(ctx, s.item)
			return nil
		})
		items = nil
		pending := ""
		for _, s := range slots {
			if s.err != nil {
				failures = append(failures, s.err)
			} else if s.pending != "" {
				items, pending = append(items, s.item), s.pending
			}
		}
		if len(items) > 1 {
			pending += fmt.Sprintf(" (and %s)", problem.Count(len(items)-1, "other"))
		}
		return pending, nil
	})
	return errors.Join(summarize(failures), err)
}

func index[T any](items []T, key func(T) string) map[string]T {
	byKey := make(map[string]T, len(items))
	for _, item := range items {
		byKey[key(item)] = item
	}
	return byKey
}

func setOf(items []string) map[string]bool {
	set := make(map[string]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}

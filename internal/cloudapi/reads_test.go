package cloudapi

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func identity(s string) string { return s }

func numbered(n int) []string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf("%03d", i)
	}
	return items
}

func pageOf(items []string, page int32) []string {
	return items[min(int(page-1)*50, len(items)):min(int(page)*50, len(items))]
}

func TestListSeesEachItemOnce(t *testing.T) {
	for name, c := range map[string]struct {
		change   func(items []string, request int) []string
		noTotal  bool
		requests int
	}{
		"still":    {requests: 3},
		"no total": {noTotal: true, requests: 4},
		"an item goes": {requests: 6, change: func(items []string, request int) []string {
			return map[bool][]string{true: items[1:], false: items}[request == 2]
		}},
		"an item comes": {requests: 6, change: func(items []string, request int) []string {
			return map[bool][]string{true: append([]string{"new"}, items...), false: items}[request == 2]
		}},
		"always growing": {requests: 15, change: func(items []string, request int) []string { return append(items, fmt.Sprint("new", request)) }},
	} {
		items, requests := numbered(120), 0
		got, err := List(t.Context(), identity, func(_ context.Context, page int32) (Page[string], error) {
			if requests++; c.change != nil {
				items = c.change(items, requests)
			}
			return Page[string]{Items: pageOf(items, page), Total: map[bool]int{false: len(items)}[c.noTotal]}, nil
		})
		if err != nil || !slices.Equal(got, items) || requests != c.requests {
			t.Errorf("%s: %d of %d items in %d requests, error %v", name, len(got), len(items), requests, err)
		}
	}
}

func TestListRefusesLies(t *testing.T) {
	for want, fetch := range map[string]func(page int32) Page[string]{
		"claims 9 items and holds 3": func(page int32) Page[string] { return Page[string]{Items: pageOf(numbered(3), page), Total: 9} },
		"claims 2 items and holds 3": func(page int32) Page[string] { return Page[string]{Items: pageOf(numbered(3), page), Total: 2} },
		"keep repeating":             func(int32) Page[string] { return Page[string]{Items: numbered(3), Total: 9} },
		"does not end":               func(page int32) Page[string] { return Page[string]{Items: []string{fmt.Sprint(page)}, Total: 1 << 30} },
		"has no ID":                  func(int32) Page[string] { return Page[string]{Items: []string{""}, Total: 1} },
	} {
		_, err := List(t.Context(), identity, func(_ context.Context, page int32) (Page[string], error) { return fetch(page), nil })
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %q", err, want)
		}
	}
}

// slowCounter gives the number of its read after 50 ms.
func slowCounter() (*Shared[string, int64], *atomic.Int64) {
	var reads atomic.Int64
	return NewShared(func(ctx context.Context, _ string) (int64, error) {
		n := reads.Add(1)
		return n, Sleep(ctx, 50*time.Millisecond)
	}), &reads
}

func TestSharedReads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared, _ := slowCounter()
		expect := func(what string, read func(context.Context, string) (int64, error), want int64) {
			if got, err := read(t.Context(), "k"); got != want || err != nil {
				t.Errorf("%s gave read %d, want %d; error %v", what, got, want, err)
			}
		}
		var group sync.WaitGroup
		for range 20 {
			group.Go(func() { expect("a concurrent Get", shared.Get, 1) })
		}
		_ = Sleep(t.Context(), time.Millisecond)
		for range 20 {
			group.Go(func() { expect("a Fresh during a read", shared.Fresh, 2) })
		}
		group.Wait()
		expect("a later Get", shared.Get, 2)

		group.Go(func() { expect("Fresh", shared.Fresh, 3) })
		synctest.Wait()
		shared.Invalidate("k")
		expect("a Get after a write made during a read", shared.Get, 4)
		group.Wait()
	})
}

func TestOneCallerGivingUpDoesNotFailTheOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared, _ := slowCounter()
		impatient, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		go func() { _, _ = shared.Get(impatient, "k") }()
		synctest.Wait()
		if got, err := shared.Get(t.Context(), "k"); got != 2 || err != nil {
			t.Errorf("read %d, error %v", got, err)
		}
	})
}

func TestWaitersShareOnePollAndNoticeWithinTwoSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared, reads := slowCounter()
		done := time.Now().Add(50*time.Second + 60*time.Millisecond)
		var group sync.WaitGroup
		for i := range 50 {
			group.Go(func() {
				_ = Sleep(t.Context(), time.Duration(i)*7*time.Millisecond)
				_ = Waiter{}.Until(t.Context(), func(ctx context.Context) (string, error) {
					_, err := shared.Fresh(ctx, "k")
					return map[bool]string{true: "x"}[time.Now().Before(done)], err
				})
			})
		}
		group.Wait()
		if late := time.Since(done); reads.Load() > 60 || late > 2*time.Second {
			t.Errorf("%d reads, noticed %s late", reads.Load(), late)
		}
	})
}

func TestWaitEndsWithItsContextAndBearsAFewFailures(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Minute, cancel)
		began := time.Now()
		err := Waiter{Interval: time.Hour}.Until(ctx, func(context.Context) (string, error) { return "x", nil })
		if !errors.Is(err, context.Canceled) || err.Error() != "interrupted while waiting for x" || time.Since(began) != time.Minute {
			t.Errorf("error %v after %s", err, time.Since(began))
		}
		for status, want := range map[int]int{503: maxFailedPolls, 403: 1} {
			polls := 0
			err = Waiter{}.Until(t.Context(), func(context.Context) (string, error) { polls++; return "", &Error{Status: status} })
			if err == nil || polls != want {
				t.Errorf("status %d: %d polls, error %v", status, polls, err)
			}
		}
	})
}

func TestWriteOnce(t *testing.T) {
	for name, c := range map[string]struct {
		status, showsAfter, writes int
		fails                      bool
	}{
		"lost answer, lagging list": {502, 15, 1, false},
		"never takes effect":        {502, 999, writeAttempts, true},
		"refused":                   {400, 1, 1, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			writes, looks := 0, 0
			err := Waiter{}.WriteOnce(t.Context(),
				func(context.Context) error { writes++; return &Error{Status: c.status} },
				func(context.Context) (bool, error) { looks++; return looks >= c.showsAfter, nil })
			if writes != c.writes || (err != nil) != c.fails {
				t.Errorf("%s: %d writes, error %v", name, writes, err)
			}
		})
	}
}

func TestCallersShareFreshReadsOfAListWithManyPages(t *testing.T) {
	for items, want := range map[int]int{PageSize: 9, PageSize + 1: 1} {
		synctest.Test(t, func(t *testing.T) {
			var reads atomic.Int32
			list := NewSharedList(Waiter{}, func(context.Context, string) ([]time.Time, error) {
				reads.Add(1)
				return slices.Repeat([]time.Time{time.Now()}, items), nil
			})
			_, _ = list.Get(t.Context(), "zone")
			var callers sync.WaitGroup
			for i := range 9 {
				callers.Go(func() {
					_ = Sleep(t.Context(), time.Duration(i+1)*50*time.Millisecond)
					list.Invalidate("zone")
					asked := time.Now()
					if got, err := list.Fresh(t.Context(), "zone"); err != nil || got[0].Before(asked) {
						t.Errorf("a read that began at %s served a call at %s: %v", got[0], asked, err)
					}
				})
			}
			callers.Wait()
			if got := int(reads.Load()) - 1; got != want {
				t.Errorf("a list of %d items was read %d times, want %d", items, got, want)
			}
		})
	}
}

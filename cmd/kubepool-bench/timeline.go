package main

import (
	"slices"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

const watchInterval = 50 * time.Millisecond

// change is an object entering a state. No state stands for an object that does not exist.
type change struct {
	// at is the last time that the old state was seen, so a delay from it is never too short.
	at       time.Time
	kind     core.Kind
	id       string
	from, to string
}

// timeline is what happened in the cloud, in order, whatever the provider saw of it.
type timeline []change

// watched runs Terraform while noting the cloud's changes, and those of the objects that others list.
func (w *workspace) watched(run func() (sample, error), others ...func() core.Items) (sample, error) {
	inventory := func() core.Items {
		items := w.cloud.Inventory()
		for _, list := range others {
			items = append(items, list()...)
		}
		return items
	}
	var changes timeline
	seenAt, seen := w.cloud.Now(), inventory()
	stop := every(watchInterval, func() {
		at, now := w.cloud.Now(), inventory()
		changes = append(changes, changesBetween(seen, now, seenAt)...)
		seenAt, seen = at, now
	})
	got, err := run()
	stop()
	got.timeline = changes
	return got, err
}

func changesBetween(before, after core.Items, at time.Time) timeline {
	var changes timeline
	unseen := map[string]core.Item{}
	for _, item := range before {
		unseen[item.ID] = item
	}
	for _, item := range after {
		if was := unseen[item.ID].State; was != item.State {
			changes = append(changes, change{at: at, kind: item.Kind, id: item.ID, from: was, to: item.State})
		}
		delete(unseen, item.ID)
	}
	for _, item := range unseen {
		changes = append(changes, change{at: at, kind: item.Kind, id: item.ID, from: item.State})
	}
	return changes
}

// inTransition is for how long at least one object of these kinds was in a state other than the resting one.
func (t timeline) inTransition(resting string, kinds ...core.Kind) time.Duration {
	var total time.Duration
	var since time.Time
	moving := map[string]bool{}
	for _, change := range t {
		if !slices.Contains(kinds, change.kind) {
			continue
		}
		if len(moving) > 0 {
			total += change.at.Sub(since)
		}
		since, moving[change.id] = change.at, true
		if change.to == resting || change.to == "" {
			delete(moving, change.id)
		}
	}
	return total
}

package main

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/instance"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

// requestsPerSecond is the provider's default max_requests_per_second.
const requestsPerSecond = 40

var kopsCluster = kops{ControlPlanes: 3, Workers: 50}

// lifecycle is repeated creates, each followed by its destroy.
type lifecycle struct {
	work     string
	provider *provider
	scenario scenario

	creates, destroys samples
}

func (l *lifecycle) run(ctx context.Context, b *bench) error {
	w, err := b.open(ctx, l.provider, l.scenario)
	if err != nil {
		return err
	}
	defer w.close()
	create, err := w.apply(ctx)
	if err != nil {
		return err
	}
	w.cloud.Settle()
	destroy, err := w.watched(func() (sample, error) { return w.destroy(ctx) })
	l.creates, l.destroys = append(l.creates, create), append(l.destroys, destroy)
	return err
}

// measureLifecycles runs the lifecycles side by side, and the repeats of each in turn.
func (b *bench) measureLifecycles(ctx context.Context, s *section, repeats int, all ...*lifecycle) error {
	all = slices.DeleteFunc(all, func(l *lifecycle) bool { return l.provider == nil })
	var group errgroup.Group
	for _, l := range all {
		group.Go(func() error {
			for range repeats {
				if err := l.run(ctx, b); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, l := range all {
		s.measured("create "+l.work, l.provider, l.creates)
	}
	for _, l := range all {
		s.measured("destroy "+l.work, l.provider, l.destroys)
	}
	return nil
}

func createAndDestroyServers(ctx context.Context, b *bench, s *section) error {
	var (
		ours    = &lifecycle{work: "3 + 50 servers and balancer", provider: b.ours, scenario: kopsCluster}
		peer    = &lifecycle{work: ours.work, provider: b.peer, scenario: kopsCluster}
		one     = &lifecycle{work: "1 server", provider: b.ours, scenario: kops{Workers: 1}}
		unpaced = &lifecycle{work: ours.work + ", not paced", provider: b.ours.unpaced(), scenario: kopsCluster}
	)
	if err := b.measureLifecycles(ctx, s, b.longRuns, ours, peer, one, unpaced); err != nil {
		return err
	}
	if b.peer != nil {
		s.atLeast("create of 53 servers: peer's time over ours", ratio(peer.creates, ours.creates, seconds), 3)
		s.note("create of 53 servers: peer's time over ours when not paced", ratio(peer.creates, unpaced.creates, seconds))
		s.note("destroy of 53 servers: peer's time over ours", ratio(peer.destroys, ours.destroys, seconds))
	}
	s.note("create of 53 servers: writes", ours.creates.median(writes))
	// Only writes earn time, or needless reads would raise the allowance.
	allowance := one.destroys.median(seconds) + ours.destroys.median(writes)/requestsPerSecond
	s.atMost("destroy of 53 servers: time over that of 1 plus paced writes", ours.destroys.median(seconds)/allowance, 1.3)
	s.atMost("create and destroy of 53 servers: requests in the busiest second", slices.Concat(ours.creates, ours.destroys).worst(busiestSecond), requestsPerSecond)
	s.atMost("wait for 53 servers: polls a second, against those for 1", ours.destroys.median(pollsPerSecond), one.destroys.median(pollsPerSecond))
	s.noticed("wait for 1 server", one.destroys, instance.KindServer, string(instance.Stopping), string(instance.Stopped))
	s.noticed("wait for 53 servers", ours.destroys, instance.KindServer, string(instance.Stopping), string(instance.Stopped))
	return nil
}

// noticed judges the slowest object of each run.
func (s *section) noticed(what string, runs samples, kind core.Kind, from, to string) {
	slowest := func(run sample) float64 { return slices.Max(append(run.noticeDelays(kind, from, to), 0)) }
	s.atMost(fmt.Sprintf("%s: longest time from %s to our next step, seconds", what, to), runs.median(slowest), 2)
}

func createAndDestroyBigGroup(ctx context.Context, b *bench, s *section) error {
	small := &lifecycle{work: "a group of 50", provider: b.ours, scenario: kops{Workers: 50}}
	large := &lifecycle{work: "a group of 500", provider: b.ours, scenario: kops{Workers: 500}}
	if err := b.measureLifecycles(ctx, s, 1, small, large); err != nil {
		return err
	}
	s.tenfold("create of a group of 500", small.creates, large.creates)
	s.tenfold("destroy of a group of 500", small.destroys, large.destroys)
	return nil
}

func waitForPools(ctx context.Context, b *bench, s *section) error {
	create := func(count int) (sample, error) {
		w, err := b.open(ctx, b.ours, pools{clusters: 1, Pools: count, Nodes: 5})
		if err != nil {
			return sample{}, err
		}
		defer w.close()
		return w.watched(func() (sample, error) { return w.apply(ctx, "-parallelism=20") })
	}
	runs := map[int]samples{}
	for range b.longRuns {
		for _, count := range []int{1, 20} {
			got, err := create(count)
			if err != nil {
				return err
			}
			runs[count] = append(runs[count], got)
		}
	}
	s.measured("create 1 pool x 5 nodes", b.ours, runs[1])
	s.measured("create 20 pools x 5 nodes, `-parallelism=20`", b.ours, runs[20])
	s.atMost("wait for 20 pools: polls a second, against those for 1", runs[20].median(pollsPerSecond), runs[1].median(pollsPerSecond))
	s.noticed("wait for 20 pools", runs[20], kapsule.KindPool, kapsule.StatusScaling, kapsule.StatusReady)
	return nil
}

// rollPool runs its repeats side by side, since each waits for many minutes.
func rollPool(ctx context.Context, b *bench, s *section) error {
	runs := make(samples, b.longRuns)
	var group errgroup.Group
	for i := range runs {
		group.Go(func() (err error) {
			runs[i], err = b.rollOnce(ctx)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	transitions := func(run sample) float64 {
		return run.timeline.inTransition(kapsule.StatusReady, kapsule.KindNode).Seconds()
	}
	s.measured("rollout of 12 nodes", b.ours, runs)
	s.note("rollout of 12 nodes: its batches' transitions, seconds", runs.median(transitions))
	s.atMost("rollout of 12 nodes: time over its batches' transitions", runs.median(seconds)/runs.median(transitions), 1.2)
	return nil
}

func (b *bench) rollOnce(ctx context.Context) (sample, error) {
	pool := pools{clusters: 1, Pools: 1, Nodes: 12}
	w, err := b.open(ctx, b.ours, pool)
	if err != nil {
		return sample{}, err
	}
	defer w.close()
	if err := w.setUp(ctx); err != nil {
		return sample{}, err
	}
	pool.NodeType = "DEV1-L"
	if err := w.configure(pool); err != nil {
		return sample{}, err
	}
	got, err := w.watched(func() (sample, error) { return w.apply(ctx) })
	if removed := len(w.cloud.Kapsule.Removals()); err == nil && removed != pool.Nodes {
		err = fmt.Errorf("the rollout removed %d nodes, want %d", removed, pool.Nodes)
	}
	return got, err
}

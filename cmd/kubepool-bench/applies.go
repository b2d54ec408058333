package main

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/instance"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

// requestsPerSecond is the simulator's rate limit.
const requestsPerSecond = 50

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
		ours = &lifecycle{work: "3 + 50 servers and balancer", provider: b.ours, scenario: kopsCluster}
		peer = &lifecycle{work: ours.work, provider: b.peer, scenario: kopsCluster}
		one  = &lifecycle{work: "1 server", provider: b.ours, scenario: kops{Workers: 1}}
	)
	if err := b.measureLifecycles(ctx, s, b.longRuns, ours, peer, one); err != nil {
		return err
	}
	if b.peer != nil {
		s.atLeast("create of 53 servers: peer's time over ours", ratio(peer.creates, ours.creates, seconds), 2.3)
		s.note("destroy of 53 servers: peer's time over ours", ratio(peer.destroys, ours.destroys, seconds))
	}
	s.note("create of 53 servers: writes", ours.creates.median(writes))
	// Only writes earn time, or needless reads would raise the allowance.
	allowance := one.destroys.median(seconds) + ours.destroys.median(writes)/requestsPerSecond
	s.atMost("destroy of 53 servers: time over that of 1 plus paced writes", ours.destroys.median(seconds)/allowance, 1.3)
	s.note("create and destroy of 53 servers: most requests refused for the rate limit", slices.Concat(ours.creates, ours.destroys).worst(throttled))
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

// groups is a scenario of kops groups with 3 servers each.
type groups struct {
	Groups int `json:"groups"`
}

func (groups) files(*provider) []string { return []string{"kubepool-groups.tf"} }

func (s groups) prepare(*sim.Sim, *provider) (scenario, error) { return s, nil }

func (s groups) check(inventory core.Items) error {
	return kops{Workers: 3 * s.Groups}.check(inventory)
}

func createManyGroups(ctx context.Context, b *bench, s *section) error {
	var runs []samples
	for _, count := range []int{15, 150} {
		w, err := b.open(ctx, b.ours, groups{count})
		if err != nil {
			return err
		}
		got, err := w.apply(ctx)
		w.close()
		if err != nil {
			return err
		}
		runs = append(runs, samples{got})
		s.measured(fmt.Sprintf("create %d groups of 3", count), b.ours, samples{got})
	}
	s.atMost("create of 150 groups: requests over those of 15", ratio(runs[1], runs[0], requests), 11)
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

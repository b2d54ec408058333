package main

import (
	"context"
	"slices"
)

const memoryLimitMiB = 100

// planCase is one plan with no changes.
type planCase struct {
	work     string
	provider *provider
	scenario scenario
	args     []string

	runs samples
}

// measurePlans takes the cases in turn within each round, so that a busy moment
// on the machine hits them alike. It skips those of a peer that was not given.
func (b *bench) measurePlans(ctx context.Context, s *section, cases ...*planCase) error {
	cases = slices.DeleteFunc(cases, func(c *planCase) bool { return c.provider == nil })
	workspaces := map[*planCase]*workspace{}
	for _, c := range cases {
		w, err := b.open(ctx, c.provider, c.scenario)
		if err != nil {
			return err
		}
		defer w.close()
		if err := w.setUp(ctx); err != nil {
			return err
		}
		workspaces[c] = w
	}
	for range b.runs {
		for _, c := range cases {
			got, err := workspaces[c].plan(ctx, c.args...)
			if err != nil {
				return err
			}
			c.runs = append(c.runs, got)
		}
	}
	for _, c := range cases {
		s.measured(c.work, c.provider, c.runs)
	}
	return nil
}

func ratio(a, b samples, of func(sample) float64) float64 { return a.median(of) / b.median(of) }

func planPools(ctx context.Context, b *bench, s *section) error {
	small, large := pools{clusters: 1, Pools: 20, Nodes: 10}, pools{clusters: 1, Pools: 20, Nodes: 25}
	withNodes, withCluster := small, small
	withNodes.ReadNodes, withCluster.clusters = true, 0
	var (
		ours        = &planCase{work: "plan, 20 pools x 10 nodes", provider: b.ours, scenario: small}
		peer        = &planCase{work: ours.work, provider: b.peer, scenario: small}
		peerCluster = &planCase{work: ours.work + ", with cluster and network", provider: b.peer, scenario: withCluster}
		noRefresh   = &planCase{work: ours.work + ", `-refresh=false`", provider: b.ours, scenario: small, args: []string{"-refresh=false"}}
		nodes       = &planCase{work: ours.work + ", with nodes and addresses", provider: b.ours, scenario: withNodes}
		oursLarge   = &planCase{work: "plan, 20 pools x 25 nodes", provider: b.ours, scenario: large}
		peerLarge   = &planCase{work: oursLarge.work, provider: b.peer, scenario: large}
	)
	if err := b.measurePlans(ctx, s, ours, peer, peerCluster, noRefresh, nodes, oursLarge, peerLarge); err != nil {
		return err
	}
	s.atMost("plan of 20 x 10: requests", ours.runs.worst(requests), 8)
	s.atMost("plan of 20 x 25: requests", oursLarge.runs.worst(requests), ours.runs.worst(requests))
	s.atMost("plan of 20 x 10 with nodes: requests", nodes.runs.worst(requests), 14)
	s.atMost("plan of 20 x 10: time over that of `-refresh=false`", ratio(ours.runs, noRefresh.runs, seconds), 1.3)
	if b.peer != nil {
		s.atLeast("plan of 20 x 10: peer's time over ours", ratio(peer.runs, ours.runs, seconds), 3)
		s.note("plan of 20 x 10: peer's time over ours with nodes", ratio(peer.runs, nodes.runs, seconds))
		s.atMost("plan of 20 x 10: our memory over the peer's", ratio(ours.runs, peer.runs, mebibytes), 1)
	}
	return nil
}

func planServers(ctx context.Context, b *bench, s *section) error {
	complete := kopsCluster
	complete.EtcdAndKey = true
	var (
		ours         = &planCase{work: "plan, 3 + 50 servers and balancer", provider: b.ours, scenario: kopsCluster}
		peer         = &planCase{work: ours.work, provider: b.peer, scenario: kopsCluster}
		oursComplete = &planCase{work: ours.work + ", 6 volumes and a key", provider: b.ours, scenario: complete}
		peerComplete = &planCase{work: oursComplete.work, provider: b.peer, scenario: complete}
	)
	if err := b.measurePlans(ctx, s, ours, peer, oursComplete, peerComplete); err != nil {
		return err
	}
	s.atMost("plan of 53 servers: requests", ours.runs.worst(requests), 17)
	s.atMost("plan of 53 servers, volumes and key: requests", oursComplete.runs.worst(requests), 20)
	if b.peer != nil {
		s.atLeast("plan of 53 servers: peer's time over ours", ratio(peer.runs, ours.runs, seconds), 3)
		s.atLeast("plan of 53 servers, volumes and key: peer's time over ours", ratio(peerComplete.runs, oursComplete.runs, seconds), 3)
	}
	return nil
}

func scalePools(ctx context.Context, b *bench, s *section) error {
	one := pools{clusters: 1, Pools: 20, Nodes: 25}
	for _, suffix := range []string{"", ", with nodes and addresses"} {
		one.ReadNodes = suffix != ""
		ten := one
		ten.clusters = 10
		small := &planCase{work: "plan, 1 cluster of 500 nodes" + suffix, provider: b.ours, scenario: one}
		large := &planCase{work: "plan, 10 clusters of 500 nodes" + suffix, provider: b.ours, scenario: ten}
		if err := b.measurePlans(ctx, s, small, large); err != nil {
			return err
		}
		s.tenfold("plan of 10 clusters"+suffix, small.runs, large.runs)
	}
	return nil
}

func scaleGroup(ctx context.Context, b *bench, s *section) error {
	small := &planCase{work: "plan, group of 50", provider: b.ours, scenario: kops{Workers: 50}}
	large := &planCase{work: "plan, group of 500", provider: b.ours, scenario: kops{Workers: 500}}
	if err := b.measurePlans(ctx, s, small, large); err != nil {
		return err
	}
	s.tenfold("plan of a group of 500", small.runs, large.runs)
	return nil
}

// tenfold judges work of ten times the size, which must also stay within the usual memory.
func (s *section) tenfold(what string, small, large samples) {
	s.growsLinearly(what, small, large)
	s.atMost(what+": highest peak, MiB", large.worst(mebibytes), memoryLimitMiB)
}

func (s *section) growsLinearly(what string, small, large samples) {
	s.atMost(what+": time over that of a tenth", ratio(large, small, seconds), 10)
	s.atMost(what+": memory over that of a tenth", ratio(large, small, mebibytes), 10)
}

package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim"
)

const (
	checksLimitSeconds = 3
	checksLimitMiB     = 120
)

// poolsWithPods is a scenario of pools whose plans can replace members, with or without the checks of pods.
type poolsWithPods struct{ pools }

func (poolsWithPods) files(*provider) []string {
	return []string{"kubepool-pods.tf", "kubepool-sizing.tf"}
}

func (s poolsWithPods) prepare(cloud *sim.Sim, p *provider) (scenario, error) {
	prepared, err := s.pools.prepare(cloud, p)
	if err != nil {
		return nil, err
	}
	return poolsWithPods{prepared.(pools)}, nil
}

// replacement is a plan that changes the type of so many pools, with its runs under cloud_only and with the checks.
type replacement struct {
	pools              int
	unchecked, checked samples
}

// busyCluster is three pools of the same size, and the pods that they run. Half of those have a hard spread or anti-affinity.
type busyCluster struct{ nodes, pods int }

var smallCluster, largeCluster = busyCluster{nodes: 15, pods: 500}, busyCluster{nodes: 150, pods: 5000}

func checkPods(ctx context.Context, b *bench, s *section) error {
	tenth, one, all := &replacement{pools: 3}, &replacement{pools: 1}, &replacement{pools: 3}
	if err := b.measureReplacements(ctx, smallCluster, tenth); err != nil {
		return err
	}
	if err := b.measureReplacements(ctx, largeCluster, one, all); err != nil {
		return err
	}
	s.measured(smallCluster.describe(tenth), b.ours, tenth.checked)
	one.report(s, b.ours, largeCluster)
	all.report(s, b.ours, largeCluster)
	s.note("checks of 1 of 3 pools: requests to Kubernetes", one.checked.worst(kubernetesRequests))
	// The pools share every list. Each sends one request of its own, to see that it has access.
	allowance := one.checked.worst(kubernetesRequests) + float64(all.pools-one.pools)
	s.atMost("checks of 3 of 3 pools: requests to Kubernetes", all.checked.worst(kubernetesRequests), allowance)
	s.growsLinearly("plan with checks of 5,000 pods", tenth.checked, all.checked)
	return nil
}

func (c busyCluster) describe(r *replacement) string {
	return fmt.Sprintf("plan replacing %d of 3 pools, %d nodes and %d pods", r.pools, c.nodes, c.pods)
}

func (b *bench) measureReplacements(ctx context.Context, size busyCluster, replacements ...*replacement) error {
	return b.withBusyCluster(ctx, size, func(w *workspace, cluster *cluster) error {
		for range b.runs {
			for _, r := range replacements {
				if err := r.measure(ctx, w, cluster); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func (b *bench) withBusyCluster(ctx context.Context, size busyCluster, measure func(*workspace, *cluster) error) error {
	w, err := b.open(ctx, b.ours, poolsWithPods{pools{clusters: 1, Pools: 3, Nodes: size.nodes / 3}})
	if err != nil {
		return err
	}
	defer w.close()
	if err := w.setUp(ctx); err != nil {
		return err
	}
	cluster, err := startCluster()
	if err != nil {
		return err
	}
	defer cluster.stop()
	if err := populate(ctx, cluster.client, w.cloud.Kapsule.Workers(), size.pods); err != nil {
		return err
	}
	w.cloud.Kapsule.SetKubeconfig(cluster.kubeconfig)
	return measure(w, cluster)
}

// measure plans once in each way. The checks count only if they have named the single replicas
// of each pool, which they do only once they have played its whole rollout and found that it can finish.
func (r *replacement) measure(ctx context.Context, w *workspace, cluster *cluster) error {
	plan := func(into *samples, cloudOnly bool, wantWarnings int) error {
		cluster.requests.Store(0)
		got, err := w.terraform(ctx, "plan", fmt.Sprint("-var=replaced_pools=", r.pools), fmt.Sprint("-var=cloud_only=", cloudOnly))
		if err != nil {
			return err
		}
		if warnings := strings.Count(got.output, "will be briefly down"); warnings != wantWarnings {
			return fmt.Errorf("the plan has %d warnings of single replicas, want %d:\n%s", warnings, wantWarnings, got.output)
		}
		got.kubernetesRequests = int(cluster.requests.Load())
		*into = append(*into, got)
		return nil
	}
	if err := plan(&r.unchecked, true, 0); err != nil {
		return err
	}
	return plan(&r.checked, false, r.pools)
}

func (r *replacement) report(s *section, p *provider, size busyCluster) {
	which := fmt.Sprintf("%d of 3 pools", r.pools)
	work := size.describe(r)
	s.measured(work+", `cloud_only`", p, r.unchecked)
	s.measured(work, p, r.checked)
	s.atMost("checks of "+which+": seconds added", r.checked.median(seconds)-r.unchecked.median(seconds), checksLimitSeconds)
	s.note("checks of "+which+": CPU seconds added", r.checked.median(cpuSeconds)-r.unchecked.median(cpuSeconds))
	s.atMost("checks of "+which+": highest peak, MiB", r.checked.worst(mebibytes), checksLimitMiB)
}

func kubernetesRequests(s sample) float64 { return float64(s.kubernetesRequests) }

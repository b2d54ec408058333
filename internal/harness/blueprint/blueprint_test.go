package blueprint_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/blueprint"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
)

func TestFloors(t *testing.T) {
	recreated := blueprint.Single("w")
	recreated.Recreate = true
	for name, c := range map[string]struct {
		workload     blueprint.Workload
		ready, floor int
	}{
		"a small Deployment loses one":              {blueprint.Web("w", 3), 3, 2},
		"a quarter is rounded down":                 {blueprint.Web("w", 11), 11, 9},
		"a budget allows more":                      {blueprint.Web("w", 6).WithBudget(3), 6, 3},
		"a budget allows less":                      {blueprint.Web("w", 12).WithBudget(1), 12, 11},
		"a budget that is used up":                  {blueprint.Web("w", 4).WithBudget(1), 2, 2},
		"a Deployment counts from its ready pods":   {blueprint.HalfBroken("w", 4), 2, 1},
		"a Deployment with none ready":              {blueprint.Web("w", 2), 0, 0},
		"a StatefulSet goes one at a time":          {blueprint.Quorum("w", 8), 8, 7},
		"a degraded StatefulSet loses no more":      {blueprint.Quorum("w", 3), 2, 2},
		"an operator's pods go one at a time":       {blueprint.Operator("w", 8), 8, 7},
		"an operator's budget":                      {blueprint.Operator("w", 5).WithBudget(2), 5, 3},
		"a single replica surges":                   {blueprint.Single("w"), 1, 1},
		"a single replica with Recreate cannot":     {recreated, 1, 0},
		"a single replica with a volume cannot":     {blueprint.SingleWithVolume("w"), 1, 0},
		"a Job has no floor":                        {blueprint.Batch("w", 3), 3, 0},
		"a DaemonSet's pods leave with their Nodes": {blueprint.Agent("w"), 6, 0},
	} {
		if got := c.workload.Floor(c.ready); got != c.floor {
			t.Errorf("%s: the floor is %d, want %d", name, got, c.floor)
		}
	}
}

func TestAReportNamesOnlyTheWorkloadsThatSuffered(t *testing.T) {
	report := blueprint.Report{
		{Workload: blueprint.Web("paced", 8), Reading: kubetest.Reading{AtMark: 8, Lowest: 6}},
		{Workload: blueprint.Single("admin"), Reading: kubetest.Reading{AtMark: 1, Lowest: 0}},
		{Workload: blueprint.Ingress("reached", 2), Reading: kubetest.Reading{AtMark: 2, Lowest: 1, LowestInBalancers: 1}},
		{Workload: blueprint.Ingress("cut-off", 2), Reading: kubetest.Reading{AtMark: 2, Lowest: 2}},
		{Workload: blueprint.Batch("done", 3), Reading: kubetest.Reading{AtMark: 3, Succeeded: 2}},
		{Workload: blueprint.Agent("agent"), Reading: kubetest.Reading{AtMark: 6, Lowest: 3}},
	}
	want := []string{"admin fell to 0 ready, and its pace keeps 1", "cut-off had no ready pod on a Node in the load balancers"}
	if diff := cmp.Diff(want, report.BelowPace()); diff != "" {
		t.Errorf("below their pace (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff([]string{"paced fell from 8 ready to 6"}, report.LostMoreThanOnePod()); diff != "" {
		t.Errorf("lost more than one pod (-want +got):\n%s", diff)
	}
}

func TestASeedAlwaysGivesTheSameClusterAndNoOtherSeedDoes(t *testing.T) {
	seeds := map[string]uint64{}
	for seed := range uint64(200) {
		cluster := blueprint.Random(seed)
		if diff := cmp.Diff(cluster, blueprint.Random(seed)); diff != "" {
			t.Fatalf("seed %d gave two clusters:\n%s", seed, diff)
		}
		if earlier, seen := seeds[cluster.String()]; seen {
			t.Errorf("seeds %d and %d both give:\n%s", earlier, seed, cluster)
		}
		seeds[cluster.String()] = seed
	}
}

func TestRandomClustersAreSmallAndVaried(t *testing.T) {
	var all strings.Builder
	emptiest, fullest := 100, 0
	for seed := range uint64(200) {
		cluster := blueprint.Random(seed)
		if cluster.Pods() < 3 || cluster.Pods() > 45 {
			t.Errorf("seed %d gives:\n%s", seed, cluster)
		}
		emptiest, fullest = min(emptiest, cluster.Fullness()), max(fullest, cluster.Fullness())
		all.WriteString(cluster.String())
	}
	if emptiest > 35 || fullest < 85 {
		t.Errorf("the clusters are from %d%% to %d%% full", emptiest, fullest)
	}
	for _, trait := range []string{
		"2 Nodes", "7 Nodes", "1 zone", "2 zones", "3 zones", "StatefulSet", "Operated", "Job", "DaemonSet",
		"spread over zones", "spread over Nodes", "anti-affinity by zone", "anti-affinity by Node", "a host port", "beside",
		"a budget of 2 down", "a budget of 2 up", "a zonal volume", "priority", "local traffic", "Recreate", "already crashing", "finished",
	} {
		if !strings.Contains(all.String(), trait) {
			t.Errorf("no cluster has %q", trait)
		}
	}
}

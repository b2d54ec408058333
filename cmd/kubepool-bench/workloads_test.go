package main

import "testing"

func TestHalfOfABusyClustersPodsHaveARule(t *testing.T) {
	for _, size := range []busyCluster{smallCluster, largeCluster} {
		byRule := map[placementRule]int{}
		for _, w := range busyWorkloads(size.nodes, size.pods) {
			byRule[w.rule] += w.replicas
			if w.replicas > size.nodes {
				t.Errorf("%s has %d pods for %d Nodes, so some would share one", w.name, w.replicas, size.nodes)
			}
		}
		spread, apart := byRule[spreadOverNodes], byRule[onePerNode]
		if byRule[anywhere] != size.pods/2 || spread+apart != size.pods/2 || min(spread, apart) < size.pods/5 {
			t.Errorf("of %d pods, %d have no rule, %d a spread and %d anti-affinity", size.pods, byRule[anywhere], spread, apart)
		}
	}
}

package packing

import (
	"flag"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/shopspring/decimal"
	"pgregory.net/rapid"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubemeta"
)

// TestMain makes runs repeatable. The flags -rapid.seed and -rapid.checks still win.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1000"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

// Amounts are small so that exact fits and ties are common.
func drawWorkloads(t *rapid.T, most int, replicas int64) []Workload {
	workloads := make([]Workload, rapid.IntRange(0, most).Draw(t, "workloads"))
	for i := range workloads {
		amount := func(label string, most int64) int64 { return rapid.Int64Range(0, most).Draw(t, label) }
		workloads[i] = Workload{
			Name: fmt.Sprint("w", i), Replicas: amount("replicas", replicas),
			Requests:     Resources{MilliCPU: amount("cpu", 9), Memory: amount("memory", 9), Storage: amount("storage", 3), GPU: amount("gpu", 1)},
			NodeSelector: rapid.SampledFrom([]map[string]string{nil, nil, {"tier": "web"}}).Draw(t, "selector"),
			Tolerations:  rapid.SampledFrom([][]Toleration{nil, {{Key: "spot", Exists: true}}}).Draw(t, "tolerations"),
		}
	}
	return workloads
}

func drawCandidate(t *rapid.T, name string) Candidate {
	amount := func(label string, least, most int64) int64 { return rapid.Int64Range(least, most).Draw(t, label) }
	free := Resources{amount("cpu", 6, 20), amount("memory", 6, 20), amount("storage", 2, 12), amount("gpu", 0, 4), amount("pods", 1, 8)}
	return Candidate{
		Name: name, Free: free, Capacity: Resources{free.MilliCPU + 1, free.Memory + 2, free.Storage, free.GPU, free.Pods},
		Labels:      rapid.SampledFrom([]map[string]string{{"tier": "web"}, nil}).Draw(t, "labels"),
		Taints:      rapid.SampledFrom([][]kubemeta.Taint{nil, nil, {{Key: "spot", Value: "", Effect: kubemeta.NoSchedule}}}).Draw(t, "taints"),
		HourlyPrice: rapid.SampledFrom([]*decimal.Decimal{nil, new(decimal.New(1, -2)), new(decimal.New(2, -2))}).Draw(t, "price"),
		Room:        rapid.Ptr(rapid.Int64Range(-1, 40), true).Draw(t, "room"),
	}
}

func drawLimits(t *rapid.T) Limits {
	limit := func(label string, most int64) *int64 {
		if rapid.IntRange(0, 3).Draw(t, "limited") < 3 {
			return nil
		}
		return new(rapid.Int64Range(0, most).Draw(t, label))
	}
	return Limits{limit("nodes", 30), limit("cpu", 400), limit("memory", 400), limit("gpu", 40)}
}

// take puts one pod on a node without stopping at zero, and reports whether it fitted.
func take(free, pod Resources) (Resources, bool) {
	left := Resources{free.MilliCPU - pod.MilliCPU, free.Memory - pod.Memory, free.Storage - pod.Storage, free.GPU - pod.GPU, free.Pods - 1}
	return left, min(left.MilliCPU, left.Memory, left.Storage, left.GPU, left.Pods) >= 0
}

func mayHave(nodes int64, c Candidate, l Limits) bool {
	within := func(limit *int64, each int64) bool { return limit == nil || nodes*each <= *limit }
	return within(c.Room, 1) && within(l.Nodes, 1) && within(l.MilliCPU, c.Capacity.MilliCPU) && within(l.Memory, c.Capacity.Memory) && within(l.GPU, c.Capacity.GPU)
}

// podByPod is first fit as it is defined. It checks every pod against its node and every node against the limits.
func podByPod(workloads []Workload, c Candidate, limits Limits) (nodes []Resources, left map[string]int64) {
	left = map[string]int64{}
	for _, w := range largestFirst(workloads, c.Free) {
		fits := func(free Resources) bool { _, ok := take(free, w.Requests); return ok }
		allowed := (w.NodeSelector == nil || c.Labels != nil) && (c.Taints == nil || w.Tolerations != nil)
		for range w.Replicas {
			if allowed && !slices.ContainsFunc(nodes, fits) && fits(c.Free) && mayHave(int64(len(nodes))+1, c, limits) {
				nodes = append(nodes, c.Free)
			}
			if i := slices.IndexFunc(nodes, fits); allowed && i >= 0 {
				nodes[i], _ = take(nodes[i], w.Requests)
			} else {
				left[w.Name]++
			}
		}
	}
	return nodes, left
}

func TestNoNodeIsOverfilledAndEveryPodIsPlacedOrReported(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		workloads, c, limits := drawWorkloads(t, 8, 30), drawCandidate(t, "c"), drawLimits(t)
		option, runs := pack(workloads, c, limits)

		var nodes []Resources
		for _, r := range runs {
			nodes = append(nodes, slices.Repeat([]Resources{r.free}, int(r.nodes))...)
		}
		left := map[string]int64{}
		for _, l := range option.LeftOver {
			left[l.Workload] = l.Pods
		}
		wantNodes, wantLeft := podByPod(workloads, c, limits)
		if !slices.Equal(nodes, wantNodes) || option.Nodes != int64(len(nodes)) || !reflect.DeepEqual(left, wantLeft) {
			t.Fatalf("%d nodes %v with %v left; pod by pod gives %v with %v left", option.Nodes, nodes, left, wantNodes, wantLeft)
		}
		var replicas int64
		for _, w := range workloads {
			replicas += w.Replicas
		}
		if option.Placed+option.PodsLeftOver() != replicas {
			t.Fatalf("%d placed and %d left of %d", option.Placed, option.PodsLeftOver(), replicas)
		}
	})
}

func TestInputOrderDoesNotMatter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		workloads, limits := drawWorkloads(t, 8, 30), drawLimits(t)
		candidates := []Candidate{drawCandidate(t, "a"), drawCandidate(t, "b"), drawCandidate(t, "c")}
		twin := candidates[0]
		twin.Name = "twin"
		candidates = append(candidates, twin)
		first, _ := Pack(workloads, candidates, limits)
		second, err := Pack(rapid.Permutation(workloads).Draw(t, "order"), rapid.Permutation(candidates).Draw(t, "order"), limits)
		if err != nil || !reflect.DeepEqual(first, second) {
			t.Fatalf("%+v became %+v, %v", first, second, err)
		}
		shuffled := rapid.Permutation(first).Draw(t, "order")
		for _, name := range Expanders() {
			if a, b := Expander(name).Choose(first, nil), Expander(name).Choose(shuffled, nil); !reflect.DeepEqual(a, b) {
				t.Fatalf("%s chose %+v and then %+v", name, a, b)
			}
		}
	})
}

// fewestNodes tries every placement.
func fewestNodes(pending, nodes []Resources, empty Resources) int {
	if len(pending) == 0 {
		return len(nodes)
	}
	fewest := len(nodes) + len(pending)
	for i := range len(nodes) + 1 {
		next := slices.Clone(nodes)
		if i == len(nodes) {
			next = append(next, empty)
		}
		var fits bool
		if next[i], fits = take(next[i], pending[0]); fits {
			fewest = min(fewest, fewestNodes(pending[1:], next, empty))
		}
	}
	return fewest
}

func TestSmallInputsAgreeWithBruteForce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		workloads, c := drawWorkloads(t, 4, 2), drawCandidate(t, "c")
		c.Room, c.Taints, c.Labels = nil, nil, map[string]string{"tier": "web"}
		var pending []Resources
		for _, w := range workloads {
			if _, fits := take(c.Free, w.Requests); fits {
				pending = append(pending, slices.Repeat([]Resources{w.Requests}, int(w.Replicas))...)
			}
		}
		option, _ := pack(workloads, c, Limits{})
		fewest := int64(fewestNodes(pending, nil, c.Free))
		// Twice the best is what we ask of inputs this small, not a law of first
		// fit. With one kind of pod, or room on one node, first fit is the best.
		most := min(int64(len(pending)), 2*fewest)
		if len(workloads) == 1 || fewest <= 1 {
			most = fewest
		}
		if option.Placed != int64(len(pending)) || option.Nodes < fewest || option.Nodes > most {
			t.Fatalf("%d of %d pods on %d nodes; want from %d to %d nodes", option.Placed, len(pending), option.Nodes, fewest, most)
		}
	})
}

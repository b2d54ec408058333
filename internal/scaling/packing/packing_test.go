package packing

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubemeta"
)

const gib = 1 << 30

func node(name string, cores, memoryGiB int64, price string) Candidate {
	size := Resources{MilliCPU: cores * 1000, Memory: memoryGiB * gib, Pods: DefaultMaxPods}
	c := Candidate{Name: name, Capacity: size, Free: size}
	if price != "" {
		c.HourlyPrice = new(decimal.RequireFromString(price))
	}
	return c
}

func pods(name string, replicas, milliCPU, memoryGiB int64) Workload {
	return Workload{Name: name, Replicas: replicas, Requests: Resources{MilliCPU: milliCPU, Memory: memoryGiB * gib}}
}

func TestPack(t *testing.T) {
	gpuTaint := []kubemeta.Taint{{Key: "gpu", Value: "yes", Effect: kubemeta.NoSchedule}}
	for name, test := range map[string]struct {
		change func(*Workload, *Candidate, *Limits)
		nodes  int64
		left   int64
		reason Reason
	}{
		"plain":       {func(*Workload, *Candidate, *Limits) {}, 3, 0, ""},
		"no requests": {func(w *Workload, _ *Candidate, _ *Limits) { w.Requests = Resources{} }, 1, 0, ""},
		"no replicas": {func(w *Workload, _ *Candidate, _ *Limits) { w.Replicas = 0 }, 0, 0, ""},
		"pod slots":   {func(_ *Workload, c *Candidate, _ *Limits) { c.Free.Pods = 2 }, 5, 0, ""},
		"GPUs":        {func(w *Workload, c *Candidate, _ *Limits) { w.Requests.GPU, c.Free.GPU = 1, 1 }, 10, 0, ""},
		"no GPU":      {func(w *Workload, _ *Candidate, _ *Limits) { w.Requests.GPU = 1 }, 0, 10, TooLarge},
		"storage":     {func(w *Workload, c *Candidate, _ *Limits) { w.Requests.Storage, c.Free.Storage = 4, 9 }, 5, 0, ""},
		"8 GiB on 8 GiB": {func(w *Workload, c *Candidate, _ *Limits) {
			w.Requests.Memory, c.Free = 8*gib, Kapsule.Estimate(c.Capacity)
		}, 0, 10, TooLarge},
		"selected": {func(w *Workload, c *Candidate, _ *Limits) {
			w.NodeSelector, c.Labels = map[string]string{"a": "b"}, map[string]string{"a": "b", "c": "d"}
		}, 3, 0, ""},
		"empty value needs the label": {func(w *Workload, _ *Candidate, _ *Limits) { w.NodeSelector = map[string]string{"a": ""} }, 0, 10, NotSelected},
		"tainted":                     {func(_ *Workload, c *Candidate, _ *Limits) { c.Taints = gpuTaint }, 0, 10, NotTolerated},
		"soft taint": {func(_ *Workload, c *Candidate, _ *Limits) {
			c.Taints = []kubemeta.Taint{{Key: "a", Value: "", Effect: kubemeta.PreferNoSchedule}}
		}, 3, 0, ""},
		"tolerated": {func(w *Workload, c *Candidate, _ *Limits) {
			c.Taints, w.Tolerations = gpuTaint, []Toleration{{Key: "gpu", Value: "yes"}}
		}, 3, 0, ""},
		"tolerates all": {func(w *Workload, c *Candidate, _ *Limits) {
			c.Taints, w.Tolerations = gpuTaint, []Toleration{{Exists: true}}
		}, 3, 0, ""},
		"near misses": {func(w *Workload, c *Candidate, _ *Limits) {
			c.Taints = gpuTaint
			w.Tolerations = []Toleration{{Key: "gpu", Value: "no"}, {Key: "gpu", Exists: true, Effect: kubemeta.NoExecute}, {Key: "cpu", Exists: true}}
		}, 0, 10, NotTolerated},
		"ceiling":      {func(_ *Workload, c *Candidate, _ *Limits) { c.Room = new(int64(2)) }, 2, 2, PoolCeiling},
		"over ceiling": {func(_ *Workload, c *Candidate, _ *Limits) { c.Room = new(int64(-2)) }, 0, 10, PoolCeiling},
		"node limit":   {func(_ *Workload, c *Candidate, l *Limits) { c.Room, l.Nodes = new(int64(2)), new(int64(1)) }, 1, 6, ClusterLimit},
		"CPU limit":    {func(_ *Workload, _ *Candidate, l *Limits) { l.MilliCPU = new(int64(11_999)) }, 2, 2, ClusterLimit},
		"memory in use": {func(_ *Workload, c *Candidate, l *Limits) {
			*l = Limits{Memory: new(int64(32 * gib))}.Less(3, c.Capacity)
		}, 1, 6, ClusterLimit},
		"GPU limit spares other nodes": {func(_ *Workload, _ *Candidate, l *Limits) { l.GPU = new(int64(0)) }, 3, 0, ""},
	} {
		w, c, limits := pods("web", 10, 1000, 1), node("a", 4, 8, "0.1"), Limits{}
		test.change(&w, &c, &limits)
		var want []LeftOver
		if test.left > 0 {
			want = []LeftOver{{"web", test.left, test.reason}}
		}
		if got, _ := pack([]Workload{w}, c, limits); got.Nodes != test.nodes || !slices.Equal(got.LeftOver, want) {
			t.Errorf("%s: %d nodes and %v left, want %d and %v", name, got.Nodes, got.LeftOver, test.nodes, want)
		}
	}
}

func TestLargePodsGoFirst(t *testing.T) {
	// In the order given, the small pods would fill one node and each large one take another.
	got, _ := pack([]Workload{pods("a", 4, 1000, 1), pods("b", 4, 3000, 1)}, node("a", 4, 8, "0.0561"), Limits{})
	if got.Nodes != 4 || got.Waste.Cmp(big.NewRat(3, 4)) != 0 || got.Cost(61*time.Minute).String() != "0.4488" {
		t.Errorf("%d nodes, waste %v, cost %v; want 4, 3/4 and 0.4488", got.Nodes, got.Waste, got.Cost(61*time.Minute))
	}
}

func TestSpanPriceCountsWholeHours(t *testing.T) {
	for span, want := range map[time.Duration]string{0: "0", 1: "0.0561", time.Hour: "0.0561", time.Hour + 1: "0.1122", 730 * time.Hour: "40.953"} {
		if got := SpanPrice(decimal.RequireFromString("0.0561"), span); got.String() != want {
			t.Errorf("%v costs %v, want %s", span, got, want)
		}
	}
}

func TestExpanders(t *testing.T) {
	capped, pool := node("capped", 2, 3, "0.001"), node("unpriced", 4, 8, "")
	capped.Room, pool.ID = new(int64(1)), "1234"
	options, err := Pack([]Workload{pods("web", 8, 1000, 1)}, []Candidate{
		node("twin-b", 2, 4, "0.02"), node("twin-a", 2, 4, "0.02"), node("huge", 16, 64, "1"), node("snug", 4, 4, "0.05"), node("tiny", 0, 1, "0.0001"), capped, pool,
	}, Limits{})
	if err != nil {
		t.Fatal(err)
	}
	patterns := func(pattern string) []*regexp.Regexp { return []*regexp.Regexp{regexp.MustCompile(pattern)} }
	for _, test := range []struct {
		expander   Expander
		priorities Priorities
		want       string
	}{
		{Cheapest, nil, "twin-a"},
		{MostPods, nil, "twin-a"},
		{LeastWaste, nil, "snug"},
		{LeastNodes, nil, "huge"},
		{Priority, Priorities{1: patterns("."), 5: patterns("ug"), 9: patterns("tiny")}, "snug"},
		{Priority, Priorities{-1: patterns("^1234$")}, "unpriced"},
		{Priority, Priorities{1: patterns("^$")}, "twin-a"},
	} {
		if got := test.expander.Choose(options, test.priorities); got.Name != test.want {
			t.Errorf("%s %v chose %s, want %s", test.expander, test.priorities, got.Name, test.want)
		}
	}
	if got := Cheapest.Choose([]Option{{}}, nil); got != nil {
		t.Errorf("chose %v, which places nothing", got)
	}
}

func TestInputBeyondTheLimitsIsRefused(t *testing.T) {
	for says, workloads := range map[string][]Workload{
		"the limit is 1000":       make([]Workload, MaxWorkloads+1),
		"limit of 1000000":        {pods("a", MaxReplicas, 1, 1), pods("b", 1, 1, 1)},
		"more than the limit":     {pods("a", 1, 1, 1), pods("b", math.MaxInt64, 1, 1)},
		`two workloads are named`: {pods("a", 1, 1, 1), pods("a", 1, 1, 1)},
		"negative":                {pods("a", 1, -1, 1)},
	} {
		if _, err := Pack(workloads, nil, Limits{}); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
	options, err := Pack([]Workload{pods("a", MaxReplicas, 4000, 1)}, []Candidate{node("a", 4, 8, "")}, Limits{})
	if err != nil || options[0].Nodes != MaxReplicas || options[0].PodsLeftOver() != 0 {
		t.Errorf("at the limit: %+v, %v", options, err)
	}
}

func TestQuantitiesAndShares(t *testing.T) {
	for _, test := range []struct {
		text string
		unit Unit
		want int64
	}{
		{"500m", Millicores, 500}, {"1.5", Millicores, 1500}, {".5", Millicores, 500}, {"0.0001", Millicores, 1}, {"1P", Millicores, 1e18},
		{"8Gi", Bytes, 8 * gib}, {"1G", Bytes, 1e9}, {"1e3", Bytes, 1000}, {"0", Bytes, 0},
		{"10%", Bytes, 401}, {"7.5%", Bytes, 301}, {"0.05%", Bytes, 3}, {"0%", Bytes, 0},
	} {
		if share, err := ParseShare(test.text, test.unit); err != nil || share.of(4001) != test.want {
			t.Errorf("%q is %d, %v; want %d", test.text, share.of(4001), err, test.want)
		}
	}
	for _, text := range []string{"", "Gi", "e3", ".", "8GB", "1 Gi", "-1", "2P", "99Ei", "1e999999999", "1e-999999999", "100%", "-1%", "%", "1.234%"} {
		if _, err := ParseShare(text, Bytes); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func BenchmarkPack(b *testing.B) {
	for _, size := range []struct{ workloads, replicas int64 }{{200, 100_000}, {MaxWorkloads, MaxReplicas}} {
		random := rand.New(rand.NewPCG(1, 1))
		var workloads []Workload
		for i := range size.workloads {
			requests := Resources{MilliCPU: 50 + random.Int64N(1500), Memory: (64 + random.Int64N(3000)) << 20}
			workloads = append(workloads, Workload{Name: fmt.Sprint(i), Replicas: size.replicas / size.workloads, Requests: requests})
		}
		var candidates []Candidate
		for i := range 136 {
			cores := int64(2) << (i % 6)
			candidates = append(candidates, node(fmt.Sprint(i), cores, cores*(2+random.Int64N(7)), fmt.Sprint(cores)))
		}
		b.Run(fmt.Sprintf("%d replicas in %d workloads", size.replicas, size.workloads), func(b *testing.B) {
			for b.Loop() {
				options, err := Pack(workloads, candidates, Limits{})
				if err != nil || Cheapest.Choose(options, nil).Placed != size.replicas {
					b.Fatalf("not every pod was placed: %v", err)
				}
			}
		})
	}
}

package moves_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/moves"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

const operated = "Cluster.example.com"

// spec is a workload with all its pods on the old Node, but for those that are on the new one already. The first ones crash.
type spec struct {
	kind                              string
	replicas, budget, crashing, onNew int
	edit                              func(*workloads.Pod)
}

// scene is a rollout that has come to its only old Node. The workloads are named a, b and so on.
func scene(specs ...spec) *run {
	w := &world{random: rand.New(rand.NewPCG(1, 0)), now: time.Unix(1_800_000_000, 0)}
	old, fresh := w.addNode("a", true, 4000), w.addNode("a", false, 4000)
	for i, s := range specs {
		a := &app{name: string(rune('a' + i)), kind: s.kind, replicas: s.replicas, budget: s.budget, milliCPU: 100, crashAfter: -1}
		if s.edit != nil {
			s.edit(a.podTemplate())
		}
		w.apps = append(w.apps, a)
		for n := range s.replicas {
			p := &pod{app: a, id: fmt.Sprint(a.name, n), node: old, ready: n >= s.crashing, crashing: n < s.crashing, readySince: w.now.Add(-time.Hour)}
			if n >= s.replicas-s.onNew {
				p.node = fresh
			}
			w.pods = append(w.pods, p)
		}
	}
	r := &run{world: w, goal: scaling.Goal{Intent: scaling.Intent{Cause: scaling.Machine, Policy: scaling.DefaultPolicy()}, Size: scaling.Fixed(1)}}
	r.addMember(old)
	r.addMember(fresh)
	return r
}

func (r *run) drainOld() moves.Step {
	s, _ := r.look(scaling.Batch{Chosen: r.observed.Members[:1], Replaces: true, Count: 1})
	r.history.Watch(s, s.Leaving)
	return moves.Next(s)
}

// letters has the workload of each pod that a step evicts, and in upper case of each that it restarts.
func letters(step moves.Step) string {
	var all []string
	for _, moved := range step.Evict {
		all = append(all, moved.Name[:1])
	}
	for _, moved := range step.Restart {
		all = append(all, strings.ToUpper(moved.Name[:1]))
	}
	slices.Sort(all)
	return strings.Join(all, "")
}

func bare(p *workloads.Pod) { p.Workload = workloads.Workload{} }

func TestWhichPodsMoveInOneStep(t *testing.T) {
	const deployment, statefulSet = workloads.Deployment, workloads.StatefulSet
	proof := spec{kind: deployment, replicas: 1, onNew: 1}
	for name, c := range map[string]struct {
		specs []spec
		want  string
	}{
		"a quarter with no budget":           {[]spec{{kind: deployment, replicas: 11, onNew: 1}}, "aa"},
		"at least one":                       {[]spec{{kind: deployment, replicas: 3, onNew: 1}}, "a"},
		"as many as the budget allows":       {[]spec{{kind: deployment, replicas: 8, budget: 5, onNew: 1}}, "aaaaa"},
		"a budget under a quarter":           {[]spec{{kind: deployment, replicas: 12, budget: 1, onNew: 1}}, "a"},
		"one until it has run on a new Node": {[]spec{{kind: deployment, replicas: 12, budget: 6}, proof}, "a"},
		"a StatefulSet goes one by one":      {[]spec{{kind: statefulSet, replicas: 9, onNew: 1}}, "a"},
		"so do an operator's pods":           {[]spec{{kind: operated, replicas: 9, onNew: 1}}, "a"},
		"workloads go side by side":          {[]spec{{kind: statefulSet, replicas: 3}, {kind: deployment, replicas: 3}, proof}, "ab"},
		"the pace is that of the ready pods": {[]spec{{kind: deployment, replicas: 8, crashing: 4, onNew: 1}}, "aaaaa"},
		"a degraded quorum loses nothing":    {[]spec{{kind: statefulSet, replicas: 3, crashing: 1}, proof}, ""},
		"a single replica starts its second": {[]spec{{kind: deployment, replicas: 1}, proof}, "A"},
		"a pod with no controller stays":     {[]spec{{kind: deployment, replicas: 1, edit: bare}, proof}, ""},
		"unless it is safe to evict": {[]spec{{kind: deployment, replicas: 1, edit: func(p *workloads.Pod) {
			bare(p)
			p.Released = true
		}}, proof}, "a"},
		"an unready pod that asks to stay does": {[]spec{{kind: deployment, replicas: 1, crashing: 1, edit: func(p *workloads.Pod) { p.ProtectedBy = "x" }}, proof}, ""},
		"critical pods go last":                 {[]spec{{kind: deployment, replicas: 2, edit: func(p *workloads.Pod) { p.Critical = true }}, {kind: deployment, replicas: 2}, proof}, "b"},

		"the canary goes alone":                 {[]spec{{kind: deployment, replicas: 8}, {kind: deployment, replicas: 4}}, "a"},
		"a degraded workload gives no canary":   {[]spec{{kind: deployment, replicas: 8, crashing: 1}, {kind: deployment, replicas: 2}}, "b"},
		"nor does a single replica":             {[]spec{{kind: statefulSet, replicas: 1}, {kind: statefulSet, replicas: 2}}, "b"},
		"nor a quorum, if a Deployment can":     {[]spec{{kind: statefulSet, replicas: 5}, {kind: deployment, replicas: 2}}, "b"},
		"a single replica does if nothing else": {[]spec{{kind: statefulSet, replicas: 1}}, "a"},
	} {
		if got := letters(scene(c.specs...).drainOld()); got != c.want {
			t.Errorf("%s: moved %q, want %q", name, got, c.want)
		}
	}
}

func TestAnIgnoredWorkloadGoesAllAtOnce(t *testing.T) {
	r := scene(spec{kind: workloads.StatefulSet, replicas: 3}, spec{kind: workloads.StatefulSet, replicas: 3, onNew: 1})
	r.goal.Policy.IgnoreWorkloads = []string{"s*/a"}
	if got := letters(r.drainOld()); got != "aaab" {
		t.Errorf("moved %q", got)
	}
}

func TestOnePodThatItsBudgetHoldsIsAskedForAllTheSame(t *testing.T) {
	r := scene(spec{kind: operated, replicas: 3, budget: 1, onNew: 1})
	s, _ := r.look(scaling.Batch{Chosen: r.observed.Members[:1], Replaces: true, Count: 1})
	s.Budgets[0].Allowed = 0
	if step := moves.Next(s); letters(step) != "a" || step.Over || step.Waits[0].Kind != moves.Blocked {
		t.Errorf("got %+v", step)
	}
}

// A budget's status lags, so an eviction that it seems to forbid may well be granted.
func TestPodsThatKeepComingBackAreNotAskedForAgain(t *testing.T) {
	for _, allowed := range []int{0, 1} {
		r := scene(spec{kind: workloads.Deployment, replicas: 4, budget: 1}, spec{kind: workloads.Deployment, replicas: 1, onNew: 1})
		r.drainOld()
		for _, replacement := range r.pods[:3] {
			replacement.id += "-back"
		}
		s, _ := r.look(scaling.Batch{Chosen: r.observed.Members[:1], Replaces: true, Count: 1})
		s.Budgets[0].Allowed = allowed
		if step := moves.Next(s); letters(step) != "" || !step.Over || step.Waits[0].Kind != moves.Stuck {
			t.Errorf("with %d disruptions allowed, got %+v", allowed, step)
		}
	}
}

func TestWhatStopsARolloutBeforeItsFirstEviction(t *testing.T) {
	for name, c := range map[string]struct {
		spec spec
		want string
	}{
		"nothing":                     {spec{kind: workloads.StatefulSet, replicas: 3}, ""},
		"a Deployment's hostPath":     {spec{kind: workloads.Deployment, replicas: 2, edit: func(p *workloads.Pod) { p.HostPaths = []string{"/data"} }}, ""},
		"a workload with none ready":  {spec{kind: workloads.StatefulSet, replicas: 2, crashing: 2}, ""},
		"a StatefulSet's hostPath":    {spec{kind: workloads.StatefulSet, replicas: 2, crashing: 2, edit: func(p *workloads.Pod) { p.HostPaths = []string{"/data"} }}, "hostPath /data"},
		"a degraded quorum":           {spec{kind: workloads.StatefulSet, replicas: 3, crashing: 1}, "only 2 of the 3 pods"},
		"a budget that is used up":    {spec{kind: workloads.Deployment, replicas: 4, budget: 1, crashing: 1}, "(CrashLoopBackOff), or relax it"},
		"a pod that names its Node":   {spec{kind: workloads.Deployment, replicas: 2, edit: func(p *workloads.Pod) { p.PinnedByName = true }}, "spec.nodeName"},
		"an operator's pod that does": {spec{kind: operated, replicas: 2, edit: func(p *workloads.Pod) { p.PinnedByName = true }}, ""},
	} {
		r := scene(c.spec)
		s, pool := r.look(scaling.Batch{})
		r.observed.Progress = &scaling.Progress{Start: 1, Surge: new(1)}
		got := ""
		if stop := moves.Predict(s, pool, r.observed).Stop; stop != nil {
			got = stop.Error()
		}
		if !strings.Contains(got, c.want) || (c.want == "" && got != "") {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAPoolGrowsForABudgetWhosePodsLackRoom(t *testing.T) {
	r := scene(spec{kind: workloads.Deployment, replicas: 4, budget: 1, onNew: 2, edit: func(p *workloads.Pod) { p.Requests.MilliCPU = 2000 }})
	r.goal.Size = scaling.Size{Autoscaling: true, Min: new(1), Max: new(4)}
	r.apps[0].replicas++
	r.reconcile(r.apps[0])
	r.history.Disrupted = true

	if step := r.drainOld(); !step.Over || len(step.Empty)+len(step.Evict) > 0 {
		t.Errorf("the drain should end and leave its Node; got %+v", step)
	}
	s, pool := r.look(scaling.Batch{})
	if got := moves.Admit(s, pool, scaling.Batch{Chosen: r.observed.Members[:1], Replaces: true, Count: 1}); got.Needed != 2 {
		t.Errorf("got %+v, want a count of 2", got)
	}
}

func TestOnlyASpreadThatRoomWouldNotHelpIsBlamed(t *testing.T) {
	for _, strategy := range []scaling.Strategy{scaling.Rolling, scaling.BlueGreen} {
		w := &world{random: rand.New(rand.NewPCG(1, 0)), now: time.Unix(1_800_000_000, 0)}
		r := &run{world: w, goal: scaling.Goal{Size: scaling.Fixed(2), Spread: scaling.Spread{Zones: []string{"a"}, Changed: true}}}
		r.goal.Cause, r.goal.Policy = scaling.Zones, scaling.DefaultPolicy()
		r.goal.Policy.Strategy = strategy
		r.addMember(w.addNode("a", false, 4000))
		r.addMember(w.addNode("b", true, 4000))
		w.deploy(&app{name: "a", kind: workloads.Deployment, replicas: 4, milliCPU: 100, spread: corev1.LabelTopologyZone, crashAfter: -1})

		if stop := r.apply(); !strings.Contains(stop, "Set nodeTaintsPolicy: Honor") || strings.Contains(stop, "max_surge") || r.history.Disrupted {
			t.Errorf("%s: got %q", strategy, stop)
		}
	}
}

func TestWhichPatternsAreAccepted(t *testing.T) {
	for pattern, good := range map[string]bool{
		"storage/collector-*": true, "*/*": true, "shop/api.v2": true,
		"": false, "shop": false, "shop/": false, "/api": false, "a/b/c": false, "Shop/api": false, "shop/[a": false, "shop/my api": false,
	} {
		if err := moves.CheckPattern(pattern); (err == nil) != good {
			t.Errorf("%q: got %v", pattern, err)
		}
	}
}

func TestNoPodIsLeftPendingForASuccessorThatAShrinkDoesNotOrder(t *testing.T) {
	w := &world{random: rand.New(rand.NewPCG(1, 0)), now: time.Unix(1_800_000_000, 0)}
	web := &app{name: "web", kind: workloads.Deployment, replicas: 11, milliCPU: 100, spread: corev1.LabelHostname, crashAfter: -1}
	w.apps = append(w.apps, web)
	r := &run{world: w, goal: scaling.Goal{Intent: scaling.Intent{Cause: scaling.Machine, Policy: scaling.DefaultPolicy()}, Size: scaling.Fixed(4)}}
	for i, pods := range []int{2, 1, 2, 2, 2, 2} {
		n := w.addNode("a", i < 2, 4000)
		r.addMember(n)
		for range pods {
			w.pods = append(w.pods, &pod{app: web, id: fmt.Sprint("web", len(w.pods)), node: n, ready: true, readySince: w.now.Add(-time.Hour)})
		}
	}

	// While the second old Node has one pod, no new Node may have three. So that Node has to go first.
	empty, stop := r.move(scaling.Batch{Chosen: r.observed.Members[:2], Replaces: true, Count: 4})

	if stop != "" || !slices.Equal(empty, []string{"node-02"}) {
		t.Errorf("emptied %v, and stopped for %q", empty, stop)
	}
}

package workloads_test

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

func TestTheGateExpectsTheReadyCountOfEachWorkloadThatLosesAReadyPod(t *testing.T) {
	cluster := workloads.Cluster{Pods: pods{
		pod("web-1", "old", 1), pod("web-2", "other", 1), pod("web-3", "other", 1, unready), pod("db-1", "old", 1),
		pod("cache-1", "old", 1, unready), pod("cache-2", "other", 1), pod("report-1", "old", 1, job), pod("debug", "old", 1, bare),
	}}
	equal(t, "expected", cluster.Expect(cluster.Evictable(names("old"))), []workloads.Expectation{
		{Workload: deployment("db"), Ready: 1}, {Workload: deployment("web"), Ready: 2},
	})
}

func TestAnExpectationKeepsItsStoredForm(t *testing.T) {
	stored, err := json.Marshal(workloads.Expectation{Workload: deployment("web"), Ready: 2})
	equal(t, "error", err, nil)
	equal(t, "JSON", string(stored), `{"kind":"Deployment","namespace":"default","name":"web","ready":2}`)
}

func TestWhyAWorkloadIsNotBack(t *testing.T) {
	const short = "Deployment default/web has 1 ready pod and had 2: "
	expected := []workloads.Expectation{{Workload: deployment("web"), Ready: 2}}
	pending := pod("web-2", "", 1, func(p *workloads.Pod) { p.Trouble = "Unschedulable" })
	earlier := pod("web-earlier", "old", 1, unready)
	for name, c := range map[string]struct {
		pods           pods
		want           string
		needsOnlyNodes bool
	}{
		"no replacement": {
			pods{pod("web-2", "old", 1, terminating), pod("db-1", "new", 1)}, "its controller has made no replacement, and its events may say why", false,
		},
		"no Node":             {pods{pending}, "pod web-2 has no Node (Unschedulable)", true},
		"a crash":             {pods{earlier, pod("web-2", "new", 1, unready)}, "pod web-2 on Node new is not ready (CrashLoopBackOff)", false},
		"only an earlier pod": {pods{earlier}, "pod web-earlier on Node old is not ready (CrashLoopBackOff)", false},
	} {
		t.Run(name, func(t *testing.T) {
			got := workloads.Shortfalls(expected, append(c.pods, pod("web-1", "old", 1)))
			if len(got) != 1 {
				t.Fatalf("the shortfalls are %v, want one", got)
			}
			equal(t, "description", got[0].Describe(map[string]bool{earlier.UID: true}), short+c.want)
			equal(t, "needs only Nodes", got[0].NeedsOnlyNodes(), c.needsOnlyNodes)
		})
	}
	equal(t, "with an earlier pod still unready", workloads.Shortfalls(expected, append(replicas(2, 1, "new"), earlier)), nil)
}

func TestWhichPodIsTriedFirst(t *testing.T) {
	// pair is a workload with one pod on an old Node and one on another pool.
	pair := func(app, on string, edits ...podEdit) pods {
		return pods{pod(app+"-1", on, 1, edits...), pod(app+"-2", "other", 1)}
	}
	single, last := pods{pod("single-1", "a", 1)}, pair("web", "b")
	critical := func(p *workloads.Pod) { p.Critical = true }
	for name, c := range map[string]struct {
		pods    pods
		budgets budgets
		want    string
	}{
		"replicas before a single":             {pods: slices.Concat(single, last), want: "web-1"},
		"a single if there is no other":        {pods: single, want: "single-1"},
		"a single that moves with no downtime": {pods: append(single, pod("surging-1", "b", 1)), want: "surging-1"},
		"an untried workload":                  {pods: slices.Concat(pair("tried", "a"), last), want: "web-1"},
		"a tried workload before a single":     {pods: slices.Concat(single, pair("tried", "b")), want: "tried-1"},
		"not a critical pod":                   {pods: slices.Concat(pair("dns", "a", critical), last), want: "web-1"},
		"not one with a volume":                {pods: slices.Concat(pair("db", "a", claiming("shared")), last), want: "web-1"},
		"the first Node":                       {pods: slices.Concat(last, pair("db", "a")), want: "db-1"},
		"the most replicas":                    {pods: slices.Concat(pair("db", "b"), last, pods{pod("web-3", "other", 1)}), want: "web-1"},

		"a budget that allows it":         {pods: last, budgets: budgets{budget("a", "web", 2, 1)}, want: "web-1"},
		"a budget that does not":          {pods: last, budgets: budgets{budget("a", "web", 2, 2)}},
		"two budgets":                     {pods: last, budgets: budgets{budget("a", "web", 2, 1), budget("b", "web", 2, 1)}},
		"a restart needs no budget":       {pods: pods{pod("surging-1", "a", 1)}, budgets: budgets{budget("a", "surging", 1, 1)}, want: "surging-1"},
		"a pod that the new Nodes bar":    {pods: pair("web", "a", selecting("tier", "web"))},
		"a protected pod":                 {pods: pair("web", "a", protected)},
		"a pod that the caller rules out": {pods: pair("unsuitable", "a")},
		"pods that prove nothing":         {pods: pods{pod("web-1", "a", 1, unready), pod("report-1", "a", 1, job), pod("debug", "a", 1, bare)}},
	} {
		cluster := workloads.Cluster{
			Nodes: nodes{node("a"), node("b"), node("new"), node("other", labelled("tier", "web"))}, Pods: c.pods, Budgets: c.budgets,
			Controllers: surging("surging", true),
		}
		got := cluster.TrialPod([]string{"a", "b"}, names("new"), map[workloads.Workload]bool{deployment("tried"): true},
			func(p *workloads.Pod) bool { return p.Workload.Name != "unsuitable" })
		equal(t, name, pick.Value(got).Name, c.want)
	}
}

func TestAPodIsTriedEvenBeforeThereIsANewNode(t *testing.T) {
	cluster := workloads.Cluster{Pods: replicas(2, 1, "old")}
	equal(t, "pod", cluster.TrialPod([]string{"old"}, nil, nil, (*workloads.Pod).Serves), cluster.Pods[0])
}

func TestOnlyAPodThatServesProvesANode(t *testing.T) {
	others := pods{pod("web-1", "old", 1), pod("web-2", "new", 1, unready), pod("agent-1", "new", 1, daemon), pod("report-1", "new", 1, job)}
	equal(t, "without one", workloads.Serving(others, names("new")), false)
	equal(t, "with one", workloads.Serving(append(others, pod("web-3", "new", 1)), names("new")), true)
}

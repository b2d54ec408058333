package workloads_test

import (
	"testing"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
)

type budgets = []workloads.Budget

func TestWhichPodsABudgetCovers(t *testing.T) {
	for name, c := range map[string]struct {
		namespace string
		selector  *metav1.LabelSelector
		want      int
	}{
		"its labels":        {"default", &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}}, 1},
		"other labels":      {"default", &metav1.LabelSelector{MatchLabels: map[string]string{"app": "db"}}, 0},
		"an empty selector": {"default", &metav1.LabelSelector{}, 1},
		"another namespace": {"other", &metav1.LabelSelector{}, 0},
		"no selector":       {"default", nil, 0},
		"a broken selector": {"default", &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Operator: "Near"}}}, 0},
	} {
		cluster := workloads.Cluster{Budgets: budgets{workloads.BudgetOf(&policyv1.PodDisruptionBudget{
			ObjectMeta: metav1.ObjectMeta{Namespace: c.namespace}, Spec: policyv1.PodDisruptionBudgetSpec{Selector: c.selector},
		})}}
		equal(t, name, len(cluster.BudgetsOf(pod("web-1", "old", 1))), c.want)
	}
}

func TestABudgetKeepsItsCounts(t *testing.T) {
	got := workloads.BudgetOf(&policyv1.PodDisruptionBudget{
		Status: policyv1.PodDisruptionBudgetStatus{ExpectedPods: 5, CurrentHealthy: 4, DesiredHealthy: 3, DisruptionsAllowed: 1},
	})
	equal(t, "expected, desired and allowed", []int{got.Expected, got.Desired, got.Allowed}, []int{5, 3, 1})
}

func TestWhichBudgetsBlockForEver(t *testing.T) {
	web := func(edits ...podEdit) *workloads.Pod { return pod("web-1", "old", 1, edits...) }
	strict, unmet := budgets{budget("strict", "web", 1, 1)}, budget("unmet", "web", 3, 2)
	unmet.Allowed = 0
	operated := func(p *workloads.Pod) { p.Workload.Kind = "Cluster.postgresql.cnpg.io" }
	for name, c := range map[string]struct {
		pod     *workloads.Pod
		budgets budgets
		surges  bool
		want    string
	}{
		"no budget":                    {pod: web()},
		"one that gives way":           {pod: web(), budgets: budgets{budget("loose", "web", 2, 1)}},
		"one that is unmet for now":    {pod: web(), budgets: budgets{unmet}},
		"one with no status yet":       {pod: web(), budgets: budgets{budget("new", "web", 0, 0)}},
		"one that needs every pod":     {pod: web(), budgets: strict, want: "budget strict, which needs 1 of 1 pods"},
		"one that needs more than all": {pod: web(), budgets: budgets{budget("greedy", "web", 2, 3)}, want: "needs 3 of 2 pods"},
		"two":                          {pod: web(), budgets: budgets{budget("a", "web", 2, 1), budget("b", "web", 2, 1)}, want: "budgets a and b"},
		"a bare pod":                   {pod: web(bare), budgets: strict, want: "budget strict"},
		"an unready pod":               {pod: web(unready), budgets: strict},
		"a Job":                        {pod: web(job), budgets: strict},
		"a DaemonSet's pod":            {pod: web(daemon), budgets: strict},
		"an operator's pod":            {pod: web(operated), budgets: strict},
		"a pod on another Node":        {pod: pod("web-1", "other", 1), budgets: strict},
		"a replica that moves first":   {pod: web(), budgets: strict, surges: true},
		"one that its volume holds":    {pod: web(claiming("zonal")), budgets: strict, surges: true, want: "budget strict"},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := workloads.Cluster{Pods: pods{c.pod}, Budgets: c.budgets, Controllers: surging("web", c.surges)}
			expectObstacle(t, cluster.BlockedForEver(names("old")), c.want)
		})
	}
}

func TestWhatADrainDoesWithEachPod(t *testing.T) {
	cluster := workloads.Cluster{Pods: pods{
		pod("web-1", "old", 1), pod("web-2", "other", 1, protected), pod("web-3", "old", 1, terminating),
		pod("agent-1", "old", 1, daemon, protected), pod("proxy-1", "old", 1, mirror, bare), pod("debug", "old", 1, bare),
		pod("report-1", "old", 1, job, protected), pod("db-1", "old", 1, protected, unready),
	}}
	expectPods(t, "evictable", cluster.Evictable(names("old")), "web-1 debug report-1 db-1")
	expectPods(t, "protected", cluster.Protected(names("old")), "report-1")
	expectPods(t, "bare", cluster.Bare(names("old")), "debug")
}

func TestWhichSingleReplicasCanMoveWithNoDowntime(t *testing.T) {
	web := func(edits ...podEdit) pods { return pods{pod("web-1", "old", 1, edits...)} }
	for name, c := range map[string]struct {
		pods            pods
		movable, others string
	}{
		"one that surges":                {pods: web(), movable: "web-1"},
		"one that does not":              {pods: pods{pod("db-1", "old", 1)}, others: "db-1"},
		"a shared volume":                {pods: web(claiming("shared")), movable: "web-1"},
		"a volume for one Node":          {pods: web(claiming("shared"), claiming("zonal")), others: "web-1"},
		"a volume that we have not seen": {pods: web(claiming("unknown")), others: "web-1"},
		"a protected pod":                {pods: web(protected), others: "web-1"},
		"an unready pod":                 {pods: web(unready)},
		"a Job":                          {pods: web(job)},
		"a bare pod":                     {pods: web(bare)},
		"a second pod elsewhere":         {pods: replicas(1, 1, "old", "other")},
		"a second pod that is unready":   {pods: pods{pod("db-1", "old", 1), pod("db-2", "old", 1, unready)}, others: "db-1"},
	} {
		cluster := workloads.Cluster{Pods: c.pods, Volumes: volumes(), Controllers: surging("web", true)}
		movable, others := cluster.Singles(names("old"))
		expectPods(t, name+": movable", movable, c.movable)
		expectPods(t, name+": others", others, c.others)
	}
}

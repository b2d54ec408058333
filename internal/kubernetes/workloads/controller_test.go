package workloads_test

import (
	"math"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
)

func TestWhichDeploymentsSurge(t *testing.T) {
	type object = appsv1.Deployment
	for name, c := range map[string]struct {
		edit func(*object)
		want workloads.Controller
	}{
		"the defaults":    {func(*object) {}, workloads.Controller{Replicas: 1, Surges: true}},
		"two replicas":    {func(d *object) { *d.Spec.Replicas = 2 }, workloads.Controller{Replicas: 2}},
		"paused":          {func(d *object) { d.Spec.Paused = true }, workloads.Controller{Replicas: 1}},
		"recreated":       {func(d *object) { d.Spec.Strategy.RollingUpdate = nil }, workloads.Controller{Replicas: 1}},
		"no surge":        {func(d *object) { d.Spec.Strategy.RollingUpdate.MaxSurge.StrVal = "0%" }, workloads.Controller{Replicas: 1}},
		"one unavailable": {func(d *object) { d.Spec.Strategy.RollingUpdate.MaxUnavailable.StrVal = "100%" }, workloads.Controller{Replicas: 1}},
		"being deleted":   {func(d *object) { d.DeletionTimestamp = new(metav1.Unix(1, 0)) }, workloads.Controller{}},
	} {
		full := &object{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web"}, Spec: appsv1.DeploymentSpec{Replicas: new(int32(1))}}
		full.Spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{MaxSurge: new(intstr.Parse("25%")), MaxUnavailable: new(intstr.Parse("25%"))}
		c.edit(full)
		workload, controller := workloads.DeploymentOf(full)
		equal(t, name, controller, c.want)
		equal(t, name, workload, deployment("web"))
	}
}

func TestHowManyEvictionsAJobCanTake(t *testing.T) {
	type (
		rule  = batchv1.PodFailurePolicyRule
		rules = []rule
	)
	on := func(condition corev1.PodConditionType, action batchv1.PodFailurePolicyAction) rule {
		return rule{Action: action, OnPodConditions: []batchv1.PodFailurePolicyOnPodConditionsPattern{{Type: condition, Status: "True"}}}
	}
	onExit := func(operator batchv1.PodFailurePolicyOnExitCodesOperator, action batchv1.PodFailurePolicyAction, codes ...int32) rule {
		return rule{Action: action, OnExitCodes: &batchv1.PodFailurePolicyOnExitCodesRequirement{Operator: operator, Values: codes}}
	}
	const evicted, endless = corev1.DisruptionTarget, math.MaxInt32
	for name, c := range map[string]struct {
		limit, failed int32
		uncounted     []types.UID
		perIndex      *int32
		rules         rules
		want          int
	}{
		"the default":                  {limit: 6, want: 6},
		"no retry":                     {limit: 0, want: 0},
		"one left":                     {limit: 2, failed: 1, want: 1},
		"used up":                      {limit: 2, failed: 2, want: 0},
		"a failure not yet counted":    {limit: 2, failed: 1, uncounted: []types.UID{"a"}, want: 0},
		"a retry for each index":       {limit: endless, perIndex: new(int32(1)), want: 1},
		"an index may have used it":    {limit: endless, perIndex: new(int32(1)), failed: 1, want: 0},
		"evictions are ignored":        {rules: rules{on(evicted, "Ignore")}, want: endless},
		"evictions fail it":            {limit: 6, rules: rules{on(evicted, "FailJob")}, want: 0},
		"evictions fail an index":      {limit: endless, perIndex: new(int32(3)), rules: rules{on(evicted, "FailIndex")}, want: 0},
		"the first rule counts":        {limit: 1, rules: rules{on(evicted, "Count"), on(evicted, "Ignore")}, want: 1},
		"another condition":            {limit: 6, rules: rules{on("ConfigIssue", "FailJob")}, want: 6},
		"another exit code":            {limit: 6, rules: rules{onExit("In", "FailJob", 42)}, want: 6},
		"any exit code but one":        {limit: 6, rules: rules{onExit("NotIn", "FailJob", 42), on(evicted, "Ignore")}, want: 0},
		"ignored before its exit code": {rules: rules{on(evicted, "Ignore"), onExit("NotIn", "FailJob", 42)}, want: endless},
		"only one signal is ignored":   {rules: rules{onExit("In", "Ignore", 143)}, want: 0},
		"both signals are ignored":     {rules: rules{onExit("In", "Ignore", 137, 143)}, want: endless},
	} {
		_, controller := workloads.JobOf(&batchv1.Job{
			Spec:   batchv1.JobSpec{BackoffLimit: &c.limit, BackoffLimitPerIndex: c.perIndex, PodFailurePolicy: &batchv1.PodFailurePolicy{Rules: c.rules}},
			Status: batchv1.JobStatus{Failed: c.failed, UncountedTerminatedPods: &batchv1.UncountedTerminatedPods{Failed: c.uncounted}},
		})
		equal(t, name, controller, workloads.Controller{Retries: c.want, LastTry: c.want == 0})
	}
}

func TestHowManyPodsAJobWants(t *testing.T) {
	ten := new(int32(10))
	for name, c := range map[string]struct {
		spec   batchv1.JobSpec
		status batchv1.JobStatus
		want   int
	}{
		"at the start":           {spec: batchv1.JobSpec{Completions: ten}, want: 3},
		"near the end":           {spec: batchv1.JobSpec{Completions: ten}, status: batchv1.JobStatus{Succeeded: 9}, want: 1},
		"a queue":                {want: 3},
		"a queue that has ended": {status: batchv1.JobStatus{Succeeded: 1, Active: 2}, want: 2},
		"suspended":              {spec: batchv1.JobSpec{Suspend: new(true)}},
		"failed":                 {status: batchv1.JobStatus{Conditions: []batchv1.JobCondition{{Type: "Failed", Status: "True"}}}},
	} {
		c.spec.Parallelism = new(int32(3))
		_, controller := workloads.JobOf(&batchv1.Job{Spec: c.spec, Status: c.status})
		equal(t, name, controller.Replicas, c.want)
	}
}

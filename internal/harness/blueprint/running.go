package blueprint

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
)

// Running is a Cluster whose workloads have been created.
type Running struct {
	Blueprint Cluster

	t         kubetest.TB
	cluster   *kubetest.FullCluster
	zones     []string
	workloads map[string]*kubetest.Workload
}

// Deploy waits for the Nodes, which the caller provides. It then creates the workloads, waits until they are as described, and marks the cluster.
func (c Cluster) Deploy(t kubetest.TB, cluster *kubetest.FullCluster) *Running {
	t.Helper()
	cluster.WaitForNodes(c.Nodes)
	r := &Running{Blueprint: c, t: t, cluster: cluster, zones: cluster.Zones(), workloads: map[string]*kubetest.Workload{}}
	if len(r.zones) != c.Zones {
		t.Fatalf("blueprint: the Nodes are in the zones %v, and the cluster needs %d", r.zones, c.Zones)
	}
	// The constrained workloads go first, so that the others cannot fill the only Nodes that are open to them.
	r.start(slices.DeleteFunc(slices.Clone(c.Workloads), func(w Workload) bool { return !w.isConstrained() }))
	r.start(slices.DeleteFunc(slices.Clone(c.Workloads), Workload.isConstrained))
	for _, w := range c.Workloads {
		if w.Broken > 0 {
			r.Workload(w.Name).ReleaseCrashingVersion()
		}
		if w.Finished {
			r.Workload(w.Name).Complete()
		}
	}
	r.WaitUntilSettled()
	// A budget that is made now has the right status as soon as it has any.
	for _, w := range c.Workloads {
		w.Budget.addTo(r.Workload(w.Name))
	}
	cluster.Mark()
	return r
}

func (r *Running) start(workloads []Workload) {
	r.t.Helper()
	for _, w := range workloads {
		r.workloads[w.Name] = r.create(w)
		if w.LocalTraffic {
			r.workloads[w.Name].AddLocalService()
		}
	}
	for _, w := range workloads {
		r.workloads[w.Name].WaitForReady(max(w.Replicas, w.pods(r.Blueprint.Nodes)))
	}
}

// Workload returns the named workload, to read, scale or break it.
func (r *Running) Workload(name string) *kubetest.Workload {
	r.t.Helper()
	if r.workloads[name] == nil {
		r.t.Fatalf("blueprint: there is no workload %q", name)
	}
	return r.workloads[name]
}

// WaitUntilSettled waits until every workload has as many ready and broken pods as described, and none is starting or terminating.
// It leaves the Jobs to WaitForJobs.
func (r *Running) WaitUntilSettled() {
	r.t.Helper()
	for _, w := range r.Blueprint.Workloads {
		if w.Kind != Job {
			r.cluster.Eventually(func(context.Context) error { return r.checkSettled(w) })
		}
	}
}

// WaitForJobs waits until each pod that a Job wants is ready or has succeeded.
// That is slow after an eviction or a failure, since a Job waits ten seconds to replace a pod, and twice as long each further time.
func (r *Running) WaitForJobs() {
	r.t.Helper()
	for _, w := range r.Blueprint.Workloads {
		if w.Kind == Job {
			r.cluster.Eventually(func(context.Context) error { return r.checkJob(w) })
		}
	}
}

func (r *Running) checkJob(w Workload) error {
	job := r.Workload(w.Name)
	count := job.Ready()
	for _, pod := range job.Pods() {
		if pod.Status.Phase == corev1.PodSucceeded {
			count++
		}
	}
	if count < w.Replicas && !job.IsComplete() {
		return fmt.Errorf("%d pods of %s are ready or have succeeded, want %d", count, w.Name, w.Replicas)
	}
	return nil
}

func (r *Running) checkSettled(w Workload) error {
	wanted := w.Replicas
	if w.Kind == DaemonSet {
		wanted = len(r.cluster.Nodes())
	}
	workload := r.Workload(w.Name)
	pods := workload.Pods()
	for _, pod := range pods {
		if pod.Status.Phase != corev1.PodRunning || pod.DeletionTimestamp != nil {
			return fmt.Errorf("%s is starting or terminating on the Node %q: %v", pod.Name, pod.Spec.NodeName, pod.Status.Conditions)
		}
	}
	ready := workload.Ready()
	if len(pods) != wanted || ready != wanted-w.Broken {
		return fmt.Errorf("%s has %d ready pods of %d, want %d of %d", w.Name, ready, len(pods), wanted-w.Broken, wanted)
	}
	return nil
}

// Report says what has happened to each workload since the cluster's Mark.
func (r *Running) Report() Report {
	readings := r.cluster.Readings()
	var report Report
	for _, w := range r.Blueprint.Workloads {
		report = append(report, Row{Workload: w, Reading: readings[w.Name]})
	}
	return report
}

// ExpectPace fails the test if, since the mark, a workload went below its Floor or a Service with local traffic had no pod to reach.
// It leaves out the named workloads.
func (r *Running) ExpectPace(except ...string) {
	r.t.Helper()
	report := slices.DeleteFunc(r.Report(), func(row Row) bool { return slices.Contains(except, row.Name) })
	r.expectNone(report.BelowPace(), report)
}

// ExpectAtMostOnePodLost fails the test if, since the mark, one of the named workloads was ever short of two pods. With no name it checks all.
func (r *Running) ExpectAtMostOnePodLost(names ...string) {
	r.t.Helper()
	for _, name := range names {
		r.Workload(name) // A name that is misspelt must not pass.
	}
	report := r.Report()
	if len(names) > 0 {
		report = slices.DeleteFunc(report, func(row Row) bool { return !slices.Contains(names, row.Name) })
	}
	r.expectNone(report.LostMoreThanOnePod(), report)
}

func (r *Running) expectNone(faults []string, report Report) {
	r.t.Helper()
	if len(faults) > 0 {
		r.t.Errorf("%s\n\n%s", strings.Join(faults, "\n"), report)
	}
}

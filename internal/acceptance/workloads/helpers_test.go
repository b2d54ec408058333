package workloads_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/blueprint"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
)

// These are arguments inside `rollout`. Each has both timeouts, so that a rollout that hangs fails in seconds.
const (
	// patient is for an apply that should finish.
	patient = `ready_timeout = "20s", drain_timeout = "20s"`
	// shortWait is for pods that will not come back. It still lets a new member join on a busy machine.
	shortWait = `ready_timeout = "5s", drain_timeout = "20s"`
	// shortDrain is for pods that will not leave.
	shortDrain = `ready_timeout = "20s", drain_timeout = "1s"`

	blueGreen = `, strategy = "blue_green", soak_time = "0s"`
)

// pool is a Bed with a pool that exists.
type pool struct {
	*poolkind.Bed
	t *testing.T
	// original is the configuration that made the pool, and old are its members as of the last mark.
	original poolkind.Config
	old      poolkind.Members
}

// newBed makes the test a parallel one.
func newBed(t *testing.T, kind *poolkind.Kind) *poolkind.Bed {
	t.Parallel()
	return kind.NewBed(t, &planes)
}

// newPool creates a pool of so many Medium members, which have four CPUs on Scaleway and two on Exoscale.
func newPool(t *testing.T, kind *poolkind.Kind, size int) *pool {
	return createPool(t, newBed(t, kind), poolkind.Config{Machine: poolkind.Medium, Size: poolkind.Fixed(size)})
}

func createPool(t *testing.T, b *poolkind.Bed, c poolkind.Config) *pool {
	b.Configure(c).Apply()
	p := &pool{Bed: b, t: t, original: c, old: b.Pool.Members()}
	b.Cluster.WaitForNodes(len(p.old))
	return p
}

// deploy starts workloads on the pool as it is, and marks the cluster.
func (p *pool) deploy(workloads ...blueprint.Workload) *blueprint.Running {
	cluster := blueprint.Cluster{Nodes: len(p.Cluster.Nodes()), Zones: len(p.Cluster.Zones()), Workloads: workloads}
	return cluster.Deploy(p.t, p.Cluster)
}

// run starts a Deployment, waits for its pods, and marks the cluster.
func (p *pool) run(name string, replicas int, cpu string, options ...kubetest.DeploymentOption) *kubetest.Workload {
	workload := p.Cluster.AddDeployment(name, replicas, cpu, options...)
	workload.WaitForReady(replicas)
	p.Cluster.Mark()
	return workload
}

// mark takes the present members for the old ones, and forgets what has happened to the pods.
func (p *pool) mark() {
	p.old = p.Pool.Members()
	p.Cluster.Mark()
}

// roll configures a larger type, with these arguments inside `rollout`.
func (p *pool) roll(rollout string) *poolkind.Bed {
	return p.Configure(p.original.On(poolkind.Large).Rolling(rollout))
}

// goBack configures the original type again.
func (p *pool) goBack() *poolkind.Bed { return p.Configure(p.original.Rolling(patient)) }

// crashOnNewType has the workloads' pods crash on the type that roll configures.
func (p *pool) crashOnNewType(workloads ...*kubetest.Workload) {
	for _, workload := range workloads {
		p.Kubelets.AddBootRule(workload.CrashRule(p.Kind.Type(poolkind.Large)))
	}
}

// whileCordoned keeps the pods that start meanwhile off a Node.
func (p *pool) whileCordoned(node string, start func()) {
	p.setCordon(node, true)
	start()
	p.setCordon(node, false)
}

// setCordon waits for the node controller's taint, by when the scheduler has heard of the change too.
func (p *pool) setCordon(name string, cordoned bool) {
	p.Cluster.EditNode(name, func(node *corev1.Node) { node.Spec.Unschedulable = cordoned })
	p.waitUntil("the taint of "+name+" follows its cordon", func() bool {
		isCordon := func(taint corev1.Taint) bool { return taint.Key == corev1.TaintNodeUnschedulable }
		return slices.ContainsFunc(p.Cluster.Node(name).Spec.Taints, isCordon) == cordoned
	})
}

func (p *pool) waitUntil(what string, holds func() bool) {
	p.t.Helper()
	p.Cluster.Eventually(func(context.Context) error {
		if !holds() {
			return errors.New("waiting until " + what)
		}
		return nil
	})
}

// waitForPods waits until exactly so many of the workload's pods are in a phase.
func (p *pool) waitForPods(workload *kubetest.Workload, count int, phase corev1.PodPhase) {
	p.t.Helper()
	p.waitUntil(fmt.Sprintf("%d pods of %s are %s", count, workload.Name, phase), func() bool {
		return len(slices.DeleteFunc(workload.Pods(), func(pod corev1.Pod) bool { return pod.Status.Phase != phase })) == count
	})
}

// expectNeverUnder fails if one of the workloads has had fewer ready pods at any moment since the mark.
func (p *pool) expectNeverUnder(least int, workloads ...*kubetest.Workload) {
	p.t.Helper()
	for _, workload := range workloads {
		if lowest := workload.LowestReady(); lowest < least {
			p.t.Errorf("%s fell to %d ready pods, want at least %d; the evictions were %v", workload.Name, lowest, least, p.Cluster.Evictions())
		}
	}
}

func (p *pool) expectNoEvictions() {
	p.t.Helper()
	acctest.Equal(p.t, "evictions", p.Cluster.Evictions(), nil)
}

// expectKept fails if one of the old members has gone or is going.
func (p *pool) expectKept() {
	p.t.Helper()
	acctest.Equal(p.t, "removed members", p.old.Without(p.Pool.Members().In(poolkind.Ready)).IDs(), nil)
}

// expectUntouched fails unless the pool has just its old members, and no pod was evicted.
func (p *pool) expectUntouched() {
	p.t.Helper()
	acctest.Equal(p.t, "members", p.Pool.Members(), p.old)
	p.expectNoEvictions()
}

// expectReplaced fails unless each old member has given way to a new one, and no pod was killed on the way.
func (p *pool) expectReplaced() {
	p.t.Helper()
	p.expectOnlyNewMembers()
	p.ExpectNothingForced()
}

func (p *pool) expectOnlyNewMembers() {
	p.t.Helper()
	members := p.Pool.Members()
	acctest.Equal(p.t, "members", len(members), len(p.old))
	acctest.Equal(p.t, "new members that are ready", len(members.Without(p.old).In(poolkind.Ready)), len(p.old))
}

// expectOriginalType fails unless the pool has its first size, and only members of its first type.
func (p *pool) expectOriginalType() {
	p.t.Helper()
	members := p.Pool.Members()
	acctest.Equal(p.t, "members", len(members), len(p.old))
	acctest.Equal(p.t, "members of the original type", len(members.Of(p.original.Machine)), len(p.old))
}

// expectNoMention fails if an error or a warning holds the phrase.
func (p *pool) expectNoMention(result *acctest.Result, phrase string) {
	p.t.Helper()
	if result.Has("error", phrase) || result.Has("warning", phrase) {
		p.t.Errorf("want no mention of %q; %s", phrase, result)
	}
}

package workloads_test

import (
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kubelets"
)

// runSlowToStop starts a StatefulSet whose pods take so long to stop, which is well within their grace period.
func (p *pool) runSlowToStop(name string, replicas int, stopTime time.Duration) *kubetest.Workload {
	set := p.Cluster.AddStatefulSet(name, replicas, "100m", p.Cluster.Zones()[0], func(spec *appsv1.StatefulSetSpec) {
		spec.Template.Spec.TerminationGracePeriodSeconds = new(int64(600))
	})
	set.WaitForReady(replicas)
	p.Kubelets.Configure(func(s *kubelets.Settings) { s.PodStopTime = stopTime })
	p.mark()
	return set
}

func TestAStatefulSetsPodThatIsSlowToStopGetsTheDrainTimeout(t *testing.T) {
	p := newPool(t, poolkind.Kapsule, 1)
	db := p.runSlowToStop("db", 2, 8*time.Second)

	p.roll(shortWait).Apply()

	p.expectNeverUnder(1, db)
	p.expectReplaced()
}

func TestAStatefulSetThatIsRestartingAPodIsWaitedFor(t *testing.T) {
	p := newPool(t, poolkind.Kapsule, 1)
	db := p.runSlowToStop("db", 3, time.Hour)
	p.Must(p.Cluster.Client.CoreV1().Pods(p.Cluster.Namespace).Delete(t.Context(), "db-2", metav1.DeleteOptions{}))
	db.WaitForReady(2)
	hasBegun := func() bool { return len(p.Pool.Members()) > 1 }
	p.When(hasBegun, func() { p.Kubelets.Configure(func(s *kubelets.Settings) { s.PodStopTime = 0 }) })

	p.roll(patient).Apply()

	p.expectNeverUnder(2, db)
	p.expectReplaced()
}

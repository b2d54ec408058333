package workloads_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
)

func TestPodsThatShareAReadWriteOnceVolumeMoveTogether(t *testing.T) {
	p := newPool(t, poolkind.Kapsule, 1)
	uploads := p.Cluster.AddClaim("uploads", p.Cluster.Zones()[0])
	mounting := func(spec *appsv1.DeploymentSpec) { spec.Template.Spec.Volumes = []corev1.Volume{uploads} }
	web, worker := p.run("web", 1, "100m", mounting), p.run("worker", 1, "100m", mounting)

	p.roll(patient).Apply().ExpectWarning("2 workloads", "briefly down")

	acctest.Equal(t, "ready pods", []int{web.Ready(), worker.Ready()}, []int{1, 1})
	p.expectReplaced()
}

func TestARetryKeepsASingleReplicaWhoseNewPodIsNotReady(t *testing.T) {
	p := newPool(t, poolkind.Kapsule, 1)
	admin := p.run("admin", 1, "100m")
	cannotPull := admin.CrashRule(p.Kind.Type(poolkind.Large))
	cannotPull.Reason = "ImagePullBackOff"
	p.Kubelets.AddBootRule(cannotPull)
	p.roll(shortWait).TryApply().ExpectError("admin", cannotPull.Reason)

	p.TryApply().ExpectError("admin", cannotPull.Reason)

	p.expectNeverUnder(1, admin)
	p.expectKept()
}

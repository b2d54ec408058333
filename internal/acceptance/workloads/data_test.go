package workloads_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/blueprint"
)

func TestTheEphemeralVolumeOfADaemonSetHoldsNoDrainUp(t *testing.T) {
	p := newPool(t, poolkind.Kapsule, 1)
	agent := blueprint.Agent("agent")
	agent.Volume = blueprint.EphemeralVolume
	running := p.deploy(agent, blueprint.Web("shop", 2))

	p.roll(patient).Apply()

	running.ExpectPace()
	p.expectReplaced()
}

func TestALocalVolumeKeepsItsMachineThoughItsPodCrashes(t *testing.T) {
	p := newPool(t, poolkind.Kops, 1)
	db := p.Cluster.AddStatefulSetOnNode("db", "500m", p.Cluster.Nodes()[0].Name)
	db.WaitForReady(1)
	p.Kubelets.AddBootRule(db.CrashRule(""))
	db.WaitForReady(0)
	p.ResetLog()

	p.roll(patient).Plan().ExpectWarning("data that would be lost", "local volume data-db-0")
	p.TryApplyPlan().ExpectError("data that would be lost", "local volume data-db-0")

	p.ExpectNoWrites()
	p.expectUntouched()
}

func TestAStatefulSetThatWritesToItsHostsKeepsItsMachines(t *testing.T) {
	p := newPool(t, poolkind.SKS, 2)
	db := p.Cluster.AddStatefulSet("db", 2, "1200m", p.Cluster.Zones()[0], func(spec *appsv1.StatefulSetSpec) {
		spec.VolumeClaimTemplates = nil
		pod := &spec.Template.Spec
		pod.Volumes = []corev1.Volume{{Name: "disk", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/var/lib/db"}}}}
		pod.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "disk", MountPath: "/data"}}
	})
	db.WaitForReady(2)
	p.mark()

	refusal := []string{"data that would be lost", "and 1 more of StatefulSet " + p.Cluster.Namespace + "/db", "hostPath /var/lib/db"}
	p.roll(patient).Plan().ExpectWarning(refusal...)
	p.TryApplyPlan().ExpectError(refusal...)

	p.expectNeverUnder(2, db)
	p.expectUntouched()
}

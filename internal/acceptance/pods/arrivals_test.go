package pods_test

import (
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kubelets"
)

func TestADaemonSetThatCrashesOnTheNewMachineStopsTheRollout(t *testing.T) {
	b := onKapsule(t)
	c := b.CreatePool(poolkind.Fixed(2))
	old, oldNodes := b.Pool.Members(), b.Cluster.Nodes()
	b.Cluster.AddDaemonSet("agent", "50m").WaitForReady(2)
	run(b, "shop", 4, "900m")
	b.Kubelets.AddBootRule(kubelets.BootRule{UserData: "broken", DaemonSets: true})

	b.Configure(c.Break().Rolling(shortWait)).TryApply().ExpectError("DaemonSet", "agent", "CrashLoopBackOff")

	expectEvictions(t, b, 0)
	expectKept(t, b, old)
	expectNoMarks(t, b, oldNodes)
}

func TestWorkloadsThatWereAlreadyBrokenHoldNothingUp(t *testing.T) {
	b := onKapsule(t)
	c := b.CreatePool(poolkind.Fixed(2))
	old := b.Pool.Members()
	agent := b.Cluster.AddDaemonSet("agent", "50m", func(spec *appsv1.DaemonSetSpec) {
		metav1.SetMetaDataAnnotation(&spec.Template.ObjectMeta, kubelets.CrashAnnotation, "true")
	})
	legacy := b.Cluster.AddDeployment("legacy", 2, "100m", kubetest.Crashing())
	waitForCrashes(b, agent, 2)
	waitForCrashes(b, legacy, 2)
	legacy.AddBudget(1)
	shop := run(b, "shop", 4, "900m")

	b.Configure(c.Customize().Rolling(`ready_timeout = "20s", drain_timeout = "20s"`)).Apply()

	acctest.Equal(t, "ready pods when the apply ends", shop.Ready(), 4)
	expectReplaced(t, b, old, 2)
}

func TestNoPodMovesWhileANewNodeHasItsStartupTaint(t *testing.T) {
	b := onKapsule(t)
	c := poolkind.Config{Machine: b.Kind.FourCPUs, Size: poolkind.Fixed(1), Extra: `startup_taints = [{ key = "booting", effect = "NoSchedule" }]`}
	b.Configure(c).Apply()
	old := b.Pool.Members()
	shop := run(b, "shop", 2, "900m")
	b.Kubelets.Configure(func(s *kubelets.Settings) { s.StartupTaintTime = time.Hour })

	b.Configure(c.Customize().Rolling(shortWait)).TryApply().ExpectError("startup taint booting")
	expectEvictions(t, b, 0)
	expectKept(t, b, old)

	b.Kubelets.Configure(func(s *kubelets.Settings) { s.StartupTaintTime = time.Second })
	b.Configure(c.Customize()).Apply()
	acctest.Equal(t, "ready pods when the apply ends", shop.Ready(), 2)
	expectReplaced(t, b, old, 1)
}

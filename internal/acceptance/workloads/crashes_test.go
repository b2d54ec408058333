package workloads_test

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/blueprint"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kubelets"
)

const goBackAdvice = "Restore the earlier configuration"

func TestEachWorkloadThatCrashesOnTheNewTypeLosesOnePodAtMost(t *testing.T) {
	p := newPool(t, poolkind.SKS, 1)
	web, api, pay := p.run("web", 3, "100m"), p.run("api", 2, "100m"), p.run("pay", 2, "100m")
	p.crashOnNewType(api, pay)

	p.roll(shortWait).TryApply().ExpectError("crashes", "CrashLoopBackOff", goBackAdvice)
	p.expectKept()
	p.goBack().Apply()

	p.expectNeverUnder(2, web)
	p.expectNeverUnder(1, api, pay)
	acctest.Equal(t, "ready pods after going back", []int{web.Ready(), api.Ready(), pay.Ready()}, []int{3, 2, 2})
	p.expectOriginalType()
}

func TestACanaryThatCrashesAfterItWasReadyIsTheOnlyPodLost(t *testing.T) {
	t.Parallel()
	for name, strategy := range map[string]string{"rolling": "", "blue-green": blueGreen} {
		t.Run(name, func(t *testing.T) {
			p := newPool(t, poolkind.InstancePool, 2)
			shop, api := p.run("shop", 9, "100m"), p.run("api", 3, "100m")
			p.Kubelets.AddBootRule(kubelets.BootRule{NodeType: p.Kind.Type(poolkind.Large), After: time.Second})

			p.roll(shortWait+`, canary_time = "4s"`+strategy).TryApply().ExpectError("shop", "crashes", goBackAdvice)

			p.expectNeverUnder(8, shop)
			p.expectNeverUnder(3, api)
			p.expectKept()
		})
	}
}

func TestACrashBehindABudgetIsBlamedAndNotTheBudget(t *testing.T) {
	p := newPool(t, poolkind.Kapsule, 1)
	web, api := p.run("web", 4, "100m"), p.run("api", 3, "100m")
	api.AddBudget(1)
	p.crashOnNewType(api)

	// The drain's time runs out first, and must not be taken for the cause.
	result := p.roll(`ready_timeout = "5s", drain_timeout = "2s"`).TryApply().ExpectError("api", "crashes", "CrashLoopBackOff", goBackAdvice)

	p.expectNoMention(result, "force")
	p.expectNeverUnder(3, web)
	p.expectNeverUnder(2, api)
	p.expectKept()
}

func TestJobsThatCrashOnTheNewTypeStopTheRollout(t *testing.T) {
	p := newPool(t, poolkind.Kops, 1)
	render := p.deploy(blueprint.Batch("render", 2)).Workload("render")
	p.crashOnNewType(render)

	// A Job takes ten seconds to replace a pod.
	p.roll(`ready_timeout = "13s", drain_timeout = "20s"`).TryApply().ExpectError("render", "crashes", goBackAdvice)

	p.expectNeverUnder(1, render)
	p.expectKept()
}

func TestARolloutWhosePodsAllGoToAnotherPoolWarnsThatNothingWasProven(t *testing.T) {
	p := newPool(t, poolkind.SKS, 1)
	own := p.Cluster.Nodes()[0].Name
	configure := func(c poolkind.Config) *acctest.Workspace {
		c.UsesKubernetes = true
		return p.Config(p.Kind.Write(c) + p.Kind.Write(poolkind.Config{Name: "roomy", Machine: poolkind.Large, Size: poolkind.Fixed(1)}))
	}
	configure(p.original).Apply()
	roomy := slices.DeleteFunc(p.Cluster.WaitForNodes(2), func(node corev1.Node) bool { return node.Name == own })[0].Name
	var shop *kubetest.Workload
	p.whileCordoned(roomy, func() { shop = p.run("shop", 2, "100m", preferring(roomy)) })

	configure(p.original.Break().Rolling(patient)).Apply().ExpectWarning("Nothing has proven the new Nodes")

	p.expectNeverUnder(1, shop)
	acctest.Equal(t, "pods on the other pool", len(p.Cluster.Pods(roomy)), 2)
	acctest.Equal(t, "members of both pools", len(p.Pool.Members()), 2)
	acctest.Equal(t, "replaced members", p.old.Without(p.Pool.Members()), p.old)
}

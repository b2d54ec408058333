package contract_test

import (
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

func TestARolloutAndADestroyDrainEveryMember(t *testing.T) {
	onEveryKind(t, func(t *testing.T, p *pool) {
		k := p.joinCluster()
		c := config{Size: autoscaled(2, 9), UsesKubernetes: true, Extra: "drain_on_destroy = true"}
		p.configure(c).Apply()
		p.cloud.Grow(3)
		k.Sync()
		stopLimits := p.holdLimits(5, 7)
		stopShields := p.Before(func(call core.Call) {
			if !call.Matches("PUT", "*:evict") && !strings.Contains(call.Body, "poweroff") {
				return
			}
			for _, m := range k.Sync() {
				shield := k.Node(m.Node).Annotations["cluster-autoscaler.kubernetes.io/scale-down-disabled"]
				if m.Type == p.kind.Type(medium) && shield != "true" {
					t.Errorf("new member %s is not shielded from scale-down while an old one goes", m.Name)
				}
			}
		})
		p.configure(c.On(medium)).Apply()
		stopLimits()
		stopShields()
		p.expectSettled(5, medium)
		p.expectRemoved(5)
		acctest.Equal(t, "pods evicted by the rollout", k.evictions(), 5)
		k.expectTidy()

		p.expectDestroyLeavesNothing()
		acctest.Equal(t, "pods evicted by the rollout and the destroy", k.evictions(), 10)
		k.expectTidy()
	})
}

func TestAResumedRolloutStopsAtTheWrongCluster(t *testing.T) {
	onEveryKind(t, func(t *testing.T, p *pool) {
		c := config{Size: fixed(2), Rollout: noSurge}
		p.configure(c).Apply()
		// The apply stops while the last new member starts, so no outdated member is left.
		p.cloud.SetBoot(medium, poolkind.Stalls, 1)
		p.When(func() bool { return len(p.members().Of(medium).In(poolkind.Ready, poolkind.Starting)) == 2 }, p.Interrupt)
		p.expectFailure(p.configure(c.On(medium)).TryApply())
		p.cloud.SetBoot(medium, poolkind.Boots, 0)
		p.Settle()
		healthy := p.ready()
		acctest.Equal(t, "ready members of the new machine", len(healthy.Of(medium)), 2)

		stranger := kube.Cluster(t)
		p.connect(stranger)
		c.UsesKubernetes = true
		p.pollSlowly()
		result := p.configure(c.On(medium).Rolling(noSurge + `, ready_timeout = "1s"`)).TryApply()
		acctest.Equal(t, "members", p.members(), healthy)
		acctest.Equal(t, "changes to the other cluster", stranger.Events(), nil)
		result.ExpectError("wrong Kubernetes cluster")
	}, prefersTheProvidersAccess)
}

func TestDrainOnDestroyFailsWithoutKubernetes(t *testing.T) {
	onEveryKind(t, func(_ *testing.T, p *pool) {
		p.configure(config{UsesKubernetes: true, Extra: "drain_on_destroy = true"}).Apply()
		p.AllowNoOutage()
		p.TryDestroy().ExpectError("without Kubernetes")
		p.expectSettled(1, small)
	})
}

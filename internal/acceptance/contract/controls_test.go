package contract_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

func (p *pool) expectStatus(phase string, replaced, total int) {
	p.t.Helper()
	state := p.state()
	got := fmt.Sprint(state.Get("rollout_status.phase"), " ", state.Get("rollout_status.replaced"), "/", state.Get("rollout_status.total"))
	acctest.Equal(p.t, "rollout_status", got, fmt.Sprint(phase, " ", replaced, "/", total))
}

func (p *pool) expectReady(old, replaced int) {
	p.t.Helper()
	acctest.Equal(p.t, "ready small and medium members", [2]int{len(p.ready().Of(small)), len(p.ready().Of(medium))}, [2]int{old, replaced})
	acctest.Equal(p.t, "members", len(p.members()), old+replaced)
}

func (p *pool) expectPlannedChange(replace, add, remove, batches int) {
	p.t.Helper()
	planned := p.Planned(p.address)
	got := [4]int{planned.Int("change.replace"), planned.Int("change.add"), planned.Int("change.remove"), planned.Int("change.batches")}
	acctest.Equal(p.t, "replace, add, remove and batches", got, [4]int{replace, add, remove, batches})
}

func TestAPausedRolloutGoesOnInSteps(t *testing.T) {
	onEveryKind(t, func(t *testing.T, p *pool) {
		c := config{Size: fixed(4)}
		p.configure(c).Apply()
		acctest.Equal(t, "the phase", p.state().Get("rollout_status.phase"), "none")
		p.holdLimits(4, 5)

		p.configure(c.On(medium).Rolling("pause_at = 1")).Plan().ExpectWarning(p.count(1)+" will be replaced", "pauses")
		p.expectPlannedChange(1, 0, 0, 1)
		p.ApplyPlan().ExpectWarning("is paused")
		p.expectReady(3, 1)
		p.expectStatus("paused", 1, 4)
		p.ExpectEmptyPlan().ExpectWarning("is paused", "1 of 4")

		p.configure(c.On(medium).Rolling(`pause_at = "75%"`)).Apply()
		p.expectReady(1, 3)
		p.expectStatus("paused", 3, 4)

		p.configure(c.On(medium)).Apply()
		p.expectSettled(4, medium)
		p.expectRemoved(4)
		acctest.Equal(t, "the phase", p.state().Get("rollout_status.phase"), "none")
		p.ExpectEmptyPlan().ExpectNoWarnings()
	})
}

func TestAPausedPoolAutoscalesOnTheOldMachineAndTakesLiveSettings(t *testing.T) {
	onEveryKind(t, func(t *testing.T, p *pool) {
		c := config{Size: autoscaled(3, 6)}
		p.configure(c).Apply()
		paused := c.On(medium).Rolling("pause_at = 1")
		p.configure(paused).Apply()
		p.holdCeilings(8 + 1)

		p.cloud.Grow(1)
		p.Settle()
		p.expectReady(3, 1)
		p.ExpectEmptyPlan()

		paused.Size, paused.Extra = autoscaled(3, 8), `labels = { team = "shop" }`
		p.configure(paused).Apply().ExpectWarning("is paused")
		acctest.Equal(t, "the label is set", p.cloud.HasLabel("team", "shop"), true)
		p.cloud.Grow(4)
		p.Settle()
		if p.kind == poolkind.Kops {
			p.Apply() // servers that something else has made lack the group's label
		}
		p.expectReady(7, 1)
		p.ExpectEmptyPlan()

		p.configure(paused.Rolling("max_surge = 1")).Apply()
		p.expectSettled(8, medium)
		p.expectAutoscaled(3, 8)
	})
}

func TestAPausedRolloutCanGoBackOnToAThirdMachineOrAway(t *testing.T) {
	t.Parallel()
	c := config{Size: autoscaled(3, 6), Rollout: "pause_at = 1"}
	for name, next := range map[string]func(*pool){
		"back": func(p *pool) {
			survivors := p.members().Of(small)
			p.configure(c).Apply()
			p.expectSettled(3, small)
			acctest.Equal(p.t, "old members that were replaced", survivors.Without(p.members()), nil)
			p.ExpectEmptyPlan()
		},
		"third": func(p *pool) {
			p.configure(c.On(large)).Apply().ExpectWarning("is paused")
			acctest.Equal(p.t, "large members", len(p.members().Of(large)), 1)
			p.ExpectEmptyPlan()
			p.configure(c.On(large).Rolling("")).Apply()
			p.expectSettled(3, large)
		},
		"destroy": (*pool).expectDestroyLeavesNothing,
	} {
		t.Run(name, func(t *testing.T) {
			onEveryKind(t, func(_ *testing.T, p *pool) {
				p.configure(c).Apply()
				p.configure(c.On(medium)).Apply()
				next(p)
			})
		})
	}
}

func TestRemovingTheArgumentThatAPausedRolloutSetGoesBack(t *testing.T) {
	onEveryKind(t, func(t *testing.T, p *pool) {
		c := config{Size: fixed(3), Rollout: "pause_at = 1"}
		p.configure(c).Apply()
		larger := c
		larger.Extra = "root_volume_size_in_gb = 70"
		if p.kind == poolkind.SKS || p.kind == poolkind.InstancePool {
			larger.Extra = "disk_size = 70"
		}
		for _, changed := range []config{larger, c.Customize()} {
			before := p.members()
			p.configure(changed).Apply().ExpectWarning("is paused")
			canary := p.members().Without(before)

			p.configure(c).Apply().ExpectWarning(p.count(1)+" will be replaced", "goes back")
			p.expectSettled(3, small)
			acctest.Equal(t, "canaries that have gone", canary.Without(p.members()), canary)
			p.ExpectEmptyPlan().ExpectNoWarnings()
		}
	})
}

func TestTheSoakEndsWithTheFirstApplyAfterIt(t *testing.T) {
	onEveryKind(t, func(t *testing.T, p *pool) {
		cluster := p.joinCluster()
		c := config{Size: autoscaled(2, 4), UsesKubernetes: true, Rollout: `strategy = "blue_green"`}
		p.configure(c).Apply()
		cluster.Sync()
		p.holdLimits(2, 4)

		p.configure(c.On(medium)).Apply().ExpectWarning("is soaking")
		p.expectReady(2, 2)
		p.expectStatus("soaking", 2, 2)
		for _, member := range p.members() {
			node := cluster.Node(cluster.NodeOf(member.ID))
			acctest.Equal(t, "cordoned", node.Spec.Unschedulable, member.Machine == small)
			acctest.Equal(t, "shielded", node.Annotations["cluster-autoscaler.kubernetes.io/scale-down-disabled"], "true")
		}
		p.ExpectEmptyPlan().ExpectWarning("is soaking", "2 kept")

		p.configure(c.On(medium).Rolling(c.Rollout+`, soak_time = "1ms"`)).Plan().ExpectWarning("will be removed", "soak is over")
		p.expectPlannedChange(0, 0, 2, 0)
		p.ApplyPlan()
		p.expectSettled(2, medium)
		p.expectAutoscaled(2, 4)
		cluster.expectTidy()
		p.ExpectEmptyPlan()
	})
}

// soak takes a pool of two small members to a soak on medium ones.
func (p *pool) soak(rollout string) config {
	p.t.Helper()
	cluster := p.joinCluster()
	c := config{Size: fixed(2), UsesKubernetes: true, Rollout: `strategy = "blue_green"` + rollout}
	p.configure(c).Apply()
	cluster.Sync()
	result := p.configure(c.On(medium)).Apply()
	acctest.Equal(p.t, "a warning of growth", result.Has("warning", "Something else is growing"), false)
	return c.On(medium)
}

func TestARollbackFromAThirdMachineReturnsToTheOneThatWasSoaking(t *testing.T) {
	onEveryKind(t, func(t *testing.T, p *pool) {
		c := p.soak(`, on_failure = "rollback"`)
		serving := p.members().Of(medium)
		p.cloud.SetBoot(large, poolkind.Fails, 0)
		p.configure(c.On(large)).TryApply().ExpectWarning("2 old " + p.kind.Noun + "s will be removed").ExpectError("was then rolled back")
		acctest.Equal(t, "members", p.members(), serving)
		p.configure(c).ExpectEmptyPlan()
	})
}

func TestLeavingBlueGreenDuringASoakSaysThatTheOldMembersGo(t *testing.T) {
	onEveryKind(t, func(_ *testing.T, p *pool) {
		c := p.soak("")
		p.configure(c.Rolling("")).Plan().ExpectWarning("2 old " + p.kind.Noun + "s will be removed")
		p.configure(c.Rolling(`strategy = "manual"`)).Plan().ExpectWarning("2 old " + p.kind.Noun + "s will be removed")
		p.expectPlannedChange(0, 0, 2, 0)
		p.ApplyPlan()
		p.expectSettled(2, medium)
	})
}

func TestPauseAtMayBeUnknownInThePlan(t *testing.T) {
	onEveryKind(t, func(_ *testing.T, p *pool) {
		c := config{Size: fixed(3)}
		p.configure(c).Apply()
		p.Config(p.kind.Write(c.On(medium).Rolling("pause_at = terraform_data.late.output")) + `resource "terraform_data" "late" { input = 1 }`).Apply()
		p.expectReady(2, 1)
	})
}

func TestAFailedRolloutRollsBackWithinItsApply(t *testing.T) {
	onEveryKind(t, func(t *testing.T, p *pool) {
		c := config{Size: autoscaled(3, 6), Rollout: `max_surge = 1, on_failure = "rollback"`}
		p.configure(c).Apply()
		p.holdLimits(3, 4)
		p.cloud.SetBoot(medium, poolkind.Fails, 1)

		p.configure(c.On(medium)).TryApply().ExpectError(p.kind.BootFailure, "was then rolled back")
		p.expectSettled(3, small)
		p.expectAutoscaled(3, 6)
		p.Plan().ExpectWarning(p.count(3) + " will be replaced")
		p.configure(c).ExpectEmptyPlan()
	})
}

func TestPoolsThatHaveNoTimeLeftAreNotTouched(t *testing.T) {
	onEveryKind(t, func(t *testing.T, p *pool) {
		c := config{Size: fixed(2)}
		p.configure(c).Apply()
		p.Provider(`max_rollout_time = "1ms"`)
		p.ResetLog()
		p.configure(c.Customize()).Apply().ExpectWarning("did not start", "max_rollout_time")
		p.ExpectNoWrites()

		p.Provider("")
		p.Apply().ExpectWarning(p.count(2) + " will be replaced")
		p.expectSettled(2, small)
		p.expectRemoved(2)
		p.ExpectEmptyPlan()
	})
}

func TestOnlyMembersThatAreTooOldAreReplaced(t *testing.T) {
	t.Parallel()
	for _, kind := range kinds {
		t.Run(kind.Name, func(t *testing.T) {
			t.Parallel()
			p := newPoolWith(t, kind, sim.Options{Behind: 72 * time.Hour})
			c := config{Size: fixed(2)}
			p.configure(c).Apply()
			p.Advance(48 * time.Hour)
			old := p.members()
			p.configure(c.Sized(fixed(3)).Rolling(`max_member_age = "100h"`)).Apply()
			young := p.members().Without(old)
			p.holdLimits(3, 4)

			p.configure(c.Sized(fixed(3)).Rolling(`max_member_age = "48h"`)).Plan().ExpectWarning(p.count(2)+" will be replaced", "max_member_age")
			p.expectPlannedChange(2, 0, 0, 2)
			p.ApplyPlan()
			p.expectSettled(3, small)
			p.expectRemoved(2)
			acctest.Equal(t, "young members that were replaced", young.Without(p.members()), nil)
			p.ExpectEmptyPlan()
		})
	}
}

func TestAnotherConfigurationSeesARolloutRunAndStop(t *testing.T) {
	dataSources := map[*poolkind.Kind][2]string{
		poolkind.Kapsule:      {`kubepool_kapsule_pools" "all" { cluster_id = "` + kapsule.ClusterID + `" }`, "kubepool_kapsule_pools.all.pools[0]"},
		poolkind.ThreeZones:   {`kubepool_kapsule_pools" "all" { cluster_id = "` + kapsule.ClusterID + `" }`, "kubepool_kapsule_pools.all.pools[0]"},
		poolkind.Kops:         {`kubepool_kops_cluster" "all" { cluster_name = "prod" }`, "kubepool_kops_cluster.all.instance_groups[0]"},
		poolkind.SKS:          {`kubepool_exoscale_pools" "all" {}`, "kubepool_exoscale_pools.all.pools[0]"},
		poolkind.InstancePool: {`kubepool_exoscale_pools" "all" {}`, "kubepool_exoscale_pools.all.pools[0]"},
	}
	onEveryKind(t, func(t *testing.T, p *pool) {
		c := config{Size: fixed(2)}
		p.configure(c).Apply()
		reader := p.Sibling()
		reader.Config("data \"%s\noutput \"status\" { value = data.%s.rollout_status }", dataSources[p.kind][0], dataSources[p.kind][1])
		expectPhase := func(phase string) {
			t.Helper()
			reader.Apply()
			acctest.Equal(t, "the phase", reader.Output("status.phase"), phase)
		}
		expectPhase("none")

		pause := p.PauseAt(func(call core.Call) bool { return call.Method == http.MethodGet && len(p.ready().Of(medium)) > 0 })
		apply := p.configure(c.On(medium)).StartApply().WaitUntilPaused(pause)
		expectPhase("running")
		acctest.Equal(t, "the target", reader.Output("status.target"), p.kind.Type(medium))
		p.cloud.RefuseRemovals(0)
		pause.Resume()
		apply.Wait().ExpectError("403")
		expectPhase("stopped")
	})
}

func TestControlsThatCannotWorkTogetherFailThePlan(t *testing.T) {
	onEveryKind(t, func(_ *testing.T, p *pool) {
		for rollout, fix := range map[string]string{
			`strategy = "recreate", pause_at = 0`:            "Remove pause_at",
			`soak_time = "1h"`:                               `Set strategy = "blue_green"`,
			`strategy = "blue_green", cloud_only = true`:     "Remove cloud_only",
			`strategy = "recreate", max_member_age = "720h"`: "remove max_member_age",
		} {
			p.configure(config{Size: fixed(1), UsesKubernetes: true, Rollout: rollout}).TryPlan().ExpectErrorAt("rollout", fix)
		}
	})
}

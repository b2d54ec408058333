package contract_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

func TestAFailedRolloutLeavesTheServingMachineItsBoundsAndCanBeDestroyed(t *testing.T) {
	onEveryKind(t, func(t *testing.T, p *pool) {
		ceiling := 2
		if !p.has(isInOneZone) {
			ceiling = 3
		}
		c := config{Size: autoscaled(1, ceiling)}
		p.configure(c).Apply()
		original := p.members()
		stop := p.holdLimits(1, 2)
		p.holdCeilings(ceiling + 1)
		p.failRollout(c.On(medium), 0)
		acctest.Equal(t, "ready members", p.ready(), original)
		p.expectAutoscaled(1, ceiling)
		acctest.Equal(t, "members of the new machine that were tried", len(p.everyMember().Of(medium)), 1)
		stop()
		p.expectDestroyLeavesNothing()
	})
}

func TestGrowthGetsTheOldMachineUntilTheNewOneIsAccepted(t *testing.T) {
	t.Parallel()
	c := config{Size: autoscaled(3, 9), Rollout: "max_surge = 1"}
	for name, test := range map[string]struct {
		stop func(*pool)
		want poolkind.Machine
	}{
		"first_member_fails":        {func(p *pool) { p.failRollout(c.On(medium), 0) }, small},
		"first_member_is_too_young": {func(p *pool) { p.interruptFirstNewMember(c.On(medium)) }, small},
		"second_member_fails":       {func(p *pool) { p.failRollout(c.On(medium), 1) }, medium},
	} {
		t.Run(name, func(t *testing.T) {
			onEveryKind(t, func(t *testing.T, p *pool) {
				p.configure(c).Apply()
				p.holdCeilings(9 + 1)
				test.stop(p)
				if test.want == medium && !p.has(isInOneZone) {
					p.cloud.Grow(100) // the zones that the rollout has not replaced still grow on the old machine
					p.Settle()
					acctest.Equal(t, "members that did not fail", len(p.members())-len(p.members().In(poolkind.Failed)), 9)
					return
				}
				for _, group := range p.cloud.Groups() {
					if group.Machine != test.want && group.Bounds.Max > group.Size {
						t.Errorf("the autoscaler may still grow the pool of %s members: %+v", group.Machine, group)
					}
				}
				before := p.members()
				p.cloud.Grow(2)
				added := p.members().Without(before)
				acctest.Equal(t, "members added", len(added), 2)
				acctest.Equal(t, test.want.String()+" members added", len(added.Of(test.want)), 2)
			}, growsFromATemplate)
		})
	}
}

func TestAMemberThatKeepsFlappingFailsAtTheReadyTimeout(t *testing.T) {
	onEveryKind(t, func(t *testing.T, p *pool) {
		c := config{Rollout: `min_ready_time = "1s", ready_timeout = "2s"`, Extra: `timeouts = { update = "10s" }`}
		p.configure(config{}).Apply()
		original := p.members()
		p.flapNewMember(medium)
		p.pollSlowly()
		p.configure(c.On(medium)).TryApply().ExpectError("ready_timeout")
		acctest.Equal(t, "members of the old machine", p.members().Of(small), original)
	})
}

// flapNewMember makes the first member of a machine, once it has booted, ready for only two requests in every seven.
// Counting requests rather than time keeps it from ever looking stable, however slow the test runs.
func (p *pool) flapNewMember(machine poolkind.Machine) {
	var mu sync.Mutex
	var flapping poolkind.Members
	p.Before(func(call core.Call) {
		mu.Lock()
		defer mu.Unlock()
		if len(flapping) == 0 {
			flapping = p.ready().Of(machine)
			return
		}
		p.cloud.SetReady(flapping[0].ID, call.Seq%7 < 2)
	})
}

func TestAFailedRolloutStopsTheQueuedOnes(t *testing.T) {
	onEveryKind(t, func(t *testing.T, p *pool) {
		threePools := func(machine poolkind.Machine) string {
			var blocks []string
			for _, name := range []string{"a", "b", "c"} {
				blocks = append(blocks, p.kind.Write(config{Name: name, Machine: machine}))
			}
			return strings.Join(blocks, "")
		}
		p.Config(threePools(small)).Apply()
		original := p.members()
		p.cloud.SetBoot(medium, poolkind.Fails, 0)
		result := p.Config(threePools(medium)).TryApply().ExpectError(p.kind.Type(medium))
		acctest.Equal(t, "members of the failing machine that were tried", len(p.everyMember().Of(medium)), 1)
		acctest.Equal(t, "ready members", p.ready(), original)
		acctest.Equal(t, "rollouts that were stopped", result.Count("error", "an earlier rollout"), 2)
	})
}

func TestARolloutWithNoQuotaToSurgeSaysHowToGoOn(t *testing.T) {
	onEveryKind(t, func(t *testing.T, p *pool) {
		c := config{Size: fixed(2)}
		p.configure(c).Apply()
		original := p.members()
		p.cloud.SetQuota(2)
		p.configure(c.On(medium)).TryApply().ExpectError("quota", "max_unavailable = 1")
		acctest.Equal(t, "members", p.members(), original)
		p.expectRemoved(0)

		p.holdLimits(1, 2)
		p.configure(c.On(medium).Rolling(noSurge)).Apply().ExpectWarning(p.count(2) + " will be replaced")
		p.expectSettled(2, medium)
		p.expectRemoved(2)
	})
}

func TestThePlanWarnsOfAQuotaThatCannotHoldTheSurge(t *testing.T) {
	onEveryKind(t, func(t *testing.T, p *pool) {
		c := config{Size: fixed(3)}
		p.configure(c).Apply()
		// Scaleway limits each type, and Exoscale all instances together.
		p.SetQuota(core.QuotaServerType(p.kind.Type(medium)), 2)
		p.cloud.SetQuota(3)
		p.configure(c.On(medium)).Plan().ExpectWarning("is too low", "rollout.max_surge = 0")

		p.SetQuota(core.QuotaServerType(p.kind.Type(medium)), 3)
		p.cloud.SetQuota(4)
		acctest.Equal(t, "a warning of the quota", p.Plan().Has("warning", "is too low"), false)
	})
}

func TestTheOldMachineGetsItsFloorBackAfterARolloutWithNoSurge(t *testing.T) {
	onEveryKind(t, func(t *testing.T, p *pool) {
		c := config{Size: autoscaled(1, 3), Rollout: noSurge}
		p.configure(c).Apply()
		for range 2 {
			p.failRollout(c.On(medium), 0)
			p.Settle()
			acctest.Equal(t, "ready members of the old machine", len(p.ready().Of(small)), 1)
		}
		p.cloud.Grow(1)
		acctest.Equal(t, "ready members after growth", len(p.ready().Of(small)), 2)
	}, growsFromATemplate)
}

func TestGrowthGetsTheOldMachineAfterAKilledRolloutFailsAgain(t *testing.T) {
	onEveryKind(t, func(t *testing.T, p *pool) {
		c := config{Size: autoscaled(2, 9), Rollout: "max_surge = 1"}
		p.configure(c).Apply()
		p.cloud.SetBoot(medium, poolkind.Fails, 0)
		p.killWhen(c.On(medium), func() bool { return len(p.members().Of(medium)) > 0 })
		p.failRollout(c.On(medium), 0)
		p.cloud.Grow(2)
		acctest.Equal(t, "ready members of the old machine", len(p.ready().Of(small)), 4)
	}, growsFromATemplate)
}

func TestAFailedMemberTakesNoRoomFromTheAutoscaler(t *testing.T) {
	onEveryKind(t, func(t *testing.T, p *pool) {
		c := config{Size: autoscaled(2, 3)}
		p.configure(c).Apply()
		p.failRollout(c.On(medium), 0)
		for _, group := range p.cloud.Groups() {
			if group.Machine == small {
				acctest.Equal(t, "the size that the autoscaler sees", group.Size, 2)
			}
		}
	}, growsFromATemplate)
}

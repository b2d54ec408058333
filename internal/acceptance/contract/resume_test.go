package contract_test

import (
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
)

func TestTheNextApplyFinishesAFailedRollout(t *testing.T) {
	onEveryKind(t, func(_ *testing.T, p *pool) {
		c := config{Size: fixed(2)}
		p.configure(c).Apply()
		p.holdLimits(2, 3)
		p.failRollout(c.On(medium), 0)
		p.Apply().ExpectChange(p.address, "update")
		p.expectSettled(2, medium)
	})
}

func TestAThirdMachineDoesNotMistakeTheSurgeForGrowth(t *testing.T) {
	onEveryKind(t, func(t *testing.T, p *pool) {
		c := config{Size: autoscaledFrom(4, 1, 20), Rollout: `max_surge = "100%"`}
		p.configure(c).Apply()
		p.holdLimits(4, 8)
		p.holdCeilings(20 + 4)
		p.cloud.RefuseRemovals(0)
		p.configure(c.On(medium)).TryApply().ExpectError("403")
		if p.has(isInOneZone) {
			acctest.Equal(t, "members when the rollout stopped", len(p.members()), 8)
		}

		p.ClearFaults()
		p.configure(c.On(large)).Apply()
		p.expectSettled(4, large)
	})
}

func TestAResumedRolloutKeepsWhatTheAutoscalerAddedMeanwhile(t *testing.T) {
	onEveryKind(t, func(_ *testing.T, p *pool) {
		c := config{Size: autoscaled(2, 12), Rollout: "max_surge = 3"}
		p.configure(c).Apply()
		p.failRollout(c.On(medium), 0)
		p.cloud.Grow(6)
		p.configure(c.Sized(autoscaled(2, 4))).Plan().ExpectWarning(p.count(4) + " will be removed")

		p.holdLimits(8, 11)
		p.configure(c.On(medium)).Apply()
		p.expectSettled(8, medium)
	})
}

func TestTheStartingCountSurvivesWhenNoMemberIsLeft(t *testing.T) {
	t.Parallel()
	for name, obstruct := range map[string]func(*pool){
		"successor_fails_to_boot": func(p *pool) { p.cloud.SetBoot(medium, poolkind.Fails, 0) },
		"successor_is_refused":    func(p *pool) { p.cloud.SetQuota(0) },
		"provider_is_killed": func(p *pool) {
			p.Separate()
			p.When(func() bool { return len(p.members()) == 0 }, p.KillProvider)
		},
	} {
		t.Run(name, func(t *testing.T) {
			onEveryKind(t, func(t *testing.T, p *pool) {
				c := config{Size: autoscaledFrom(1, 0, 3), Rollout: noSurge}
				if !p.has(autoscalesFromZero) {
					c.Size = autoscaled(1, 3)
				}
				p.configure(c).Apply()
				p.holdLimits(0, 1)
				obstruct(p)
				p.expectFailure(p.configure(c.On(medium)).TryApply())
				acctest.Equal(t, "new members when the rollout stopped", p.ready().Of(medium), nil)

				p.Rejoin()
				p.cloud.SetQuota(-1)
				p.cloud.SetBoot(medium, poolkind.Boots, 0)
				p.Apply()
				p.expectSettled(1, medium)
			})
		})
	}
}

func TestMinReadyTimeDoesNotRestartWithEachApply(t *testing.T) {
	onEveryKind(t, func(_ *testing.T, p *pool) {
		p.configure(config{}).Apply()
		p.pollSlowly()
		p.configure(config{Machine: medium, Rollout: `min_ready_time = "2500ms"`, Extra: `timeouts = { update = "2s" }`})
		result := p.TryApply().ExpectError("timed out")
		// One more apply is enough on an idle machine. If the wait restarted, no number of them would be.
		for attempt := 0; attempt < 4 && result.Failed; attempt++ {
			result = p.TryApply()
		}
		result.ExpectSuccess()
		p.expectSettled(1, medium)
	})
}

func TestAResizeThatCameWithARolloutIsKept(t *testing.T) {
	t.Parallel()
	for name, sizes := range map[string]struct{ from, to int }{"growth": {2, 6}, "shrink": {6, 2}} {
		t.Run(name, func(t *testing.T) {
			onEveryKind(t, func(_ *testing.T, p *pool) {
				c := config{Size: fixed(sizes.from), Rollout: "max_surge = 1"}
				p.configure(c).Apply()
				if sizes.to > sizes.from {
					p.stopHalfWay(c.On(medium).Sized(fixed(sizes.to)), 0)
				} else {
					p.failRollout(c.On(medium).Sized(fixed(sizes.to)), 1)
				}
				// Nothing but the cloud now says what the count should be.
				want := min(len(p.ready()), max(sizes.from, sizes.to))
				p.configure(c.On(large).Sized(autoscaled(1, 10))).Apply()
				p.expectSettled(want, large)
			})
		})
	}
}

func TestGrowthIsKeptAfterTheSurgeWasScaledAway(t *testing.T) {
	onEveryKind(t, func(_ *testing.T, p *pool) {
		c := config{Size: autoscaledFrom(4, 1, 20), Rollout: `max_surge = "100%"`}
		p.configure(c).Apply()
		p.stopHalfWay(c.On(medium), 0)
		p.scaleDown(medium, 1)
		p.Apply("-refresh-only")
		p.cloud.Grow(3)
		p.Apply()
		p.expectSettled(7, medium)
	})
}

func TestThePlanSaysThatARolloutGoesBackToItsStartingCount(t *testing.T) {
	onEveryKind(t, func(_ *testing.T, p *pool) {
		c := config{Size: autoscaledFrom(6, 1, 10), Rollout: "max_surge = 1"}
		p.configure(c).Apply()
		p.failRollout(c.On(medium), 0)
		p.scaleDown(small, 2)
		p.Plan().ExpectWarning("will be added", "began with 6")
	})
}

func TestTheStartingCountSurvivesTheLossOfAllNewMembers(t *testing.T) {
	t.Parallel()
	p := newPool(t, poolkind.Kops)
	c := config{Size: autoscaledFrom(4, 1, 9), Rollout: "max_surge = 1"}
	p.configure(c).Apply()
	p.stopHalfWay(c.On(medium), 2)
	p.scaleDown(medium, 0)
	p.Apply()
	p.expectSettled(4, medium)
}

func TestMembersThatFailInAKilledResizeAreReplaced(t *testing.T) {
	onEveryKind(t, func(_ *testing.T, p *pool) {
		p.configure(config{Size: fixed(2)}).Apply()
		p.cloud.SetBoot(small, poolkind.Fails, 0)
		p.killWhen(config{Size: fixed(4)}, func() bool { return len(p.members()) == 4 })
		p.cloud.SetBoot(small, poolkind.Boots, 0)
		p.Apply()
		p.expectSettled(4, small)
	})
}

func TestAFloorThatCouldNotBeReachedCanBeLoweredAgain(t *testing.T) {
	onEveryKind(t, func(_ *testing.T, p *pool) {
		p.configure(config{Size: autoscaled(2, 9)}).Apply()
		p.cloud.SetBoot(small, poolkind.Fails, 0)
		p.expectFailure(p.configure(config{Size: autoscaled(5, 9)}).TryApply())
		p.Settle()
		p.configure(config{Size: autoscaled(2, 9)}).Apply()
		p.expectSettled(2, small)
	}, tellsFailedFromStopped)
}

func TestAThirdMachineKeepsTheCeilingsWithinTheSurge(t *testing.T) {
	onEveryKind(t, func(_ *testing.T, p *pool) {
		c := config{Size: autoscaledFrom(3, 1, 4), Rollout: `max_surge = "100%"`}
		p.configure(c).Apply()
		p.holdCeilings(4 + 3)
		p.stopHalfWay(c.On(medium), 0)
		p.configure(c.On(large)).Apply()
		p.expectSettled(3, large)
	}, hasBoundsInTheCloud)
}

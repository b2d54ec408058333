package contract_test

import (
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
)

func TestTheAutoscalerOwnsTheCount(t *testing.T) {
	onEveryKind(t, func(t *testing.T, p *pool) {
		c := config{Size: autoscaledFrom(3, 3, 8)}
		p.configure(c).Apply().ExpectNoWarnings()
		p.expectSettled(3, small)
		p.cloud.Grow(2)
		p.ResetLog()
		acctest.Equal(t, "changes after the autoscaler grew the pool", p.Apply().Changes, nil)
		p.ExpectNoWrites()
		p.expectSettled(5, small)

		// A saved plan does not undo the growth that came after it.
		c = config{Size: autoscaledFrom(4, 3, 8), Extra: `labels = { team = "a" }`}
		p.configure(c).Plan().ExpectChange(p.address, "update").ExpectWarning("size has no effect")
		p.cloud.Grow(2)
		p.ApplyPlan()
		for _, call := range p.Log().Writes() {
			if p.cloud.Resizes(call) {
				t.Errorf("the count was touched: %s %s %s", call.Method, call.Path, call.Body)
			}
		}
		p.expectSettled(7, small)
		p.expectAutoscaled(3, 8)
		acctest.Equal(t, "the cloud has the new label", p.cloud.HasLabel("team", "a"), true)
		p.expectDestroyLeavesNothing()
	})
}

func TestOneApplyMovesTheCountInsideItsBounds(t *testing.T) {
	onEveryKind(t, func(t *testing.T, p *pool) {
		p.configure(config{Size: autoscaled(3, 6)}).Apply()
		p.cloud.Resize(1)
		removedOutside := p.cloud.ForcedRemovals()
		p.Apply().ExpectChange(p.address, "update").ExpectWarning(p.count(2)+" will be added", "takes it to 3")
		p.expectSettled(3, small)
		p.expectAutoscaled(3, 6)

		p.configure(config{Size: autoscaled(5, 6)}).Apply().ExpectWarning(p.count(2)+" will be added", "takes it to 5")
		p.expectSettled(5, small)
		p.expectAutoscaled(5, 6)

		oldest := p.members()[:3]
		p.configure(config{Size: autoscaled(1, 3)}).Apply().ExpectWarning(p.count(2) + " will be removed")
		p.expectSettled(3, small)
		p.expectAutoscaled(1, 3)
		acctest.Equal(t, "the members that stay", p.members(), oldest)
		acctest.Equal(t, "forced removals", p.cloud.ForcedRemovals(), removedOutside)
	})
}

func TestAnOutsideResizeIsDriftOnlyWhileAutoscalingIsOff(t *testing.T) {
	onEveryKind(t, func(t *testing.T, p *pool) {
		// A module passes all the arguments, whichever way its variable is set.
		const bounds = "autoscaling = var.on\nmin_size = 1\nmax_size = 6\n"
		const on, off = "-var=on=true", "-var=on=false"
		p.Write("variables.tf", `variable "on" { type = bool }`)
		sized := config{Size: bounds + fixed(2)}
		p.configure(sized).Apply(off)
		p.expectFixed(2)
		original := p.members()
		p.cloud.Resize(4)
		p.Plan(off).ExpectChange(p.address, "update").ExpectWarning(p.count(2) + " will be removed")

		p.Apply(on)
		p.cloud.Grow(2)
		p.ExpectEmptyPlan(on)

		// With no size, turning autoscaling off keeps the live count.
		p.configure(config{Size: bounds}).Apply(off).ExpectNoWarnings()
		p.expectSettled(6, small)
		p.expectFixed(6)

		p.configure(sized).Apply(off).ExpectWarning(p.count(4) + " will be removed")
		p.expectSettled(2, small)
		p.expectFixed(2)
		p.expectRemoved(4)
		acctest.Equal(t, "the members that stay", p.members(), original)
	})
}

func TestTurningAutoscalingOffWithASizeShrinksThePool(t *testing.T) {
	onEveryKind(t, func(_ *testing.T, p *pool) {
		p.configure(config{Size: autoscaledFrom(6, 2, 6)}).Apply()
		p.configure(config{Size: fixed(2)}).Apply().ExpectWarning(p.count(4) + " will be removed")
		p.expectSettled(2, small)
		p.expectFixed(2)
		p.expectRemoved(4)
		p.ExpectEmptyPlan()
	})
}

func TestMembersThatFailInAResizeAreReplacedByTheNextApply(t *testing.T) {
	t.Parallel()
	for name, obstruct := range map[string]func(*pool){
		"over_quota":    func(p *pool) { p.cloud.SetQuota(3) },
		"fails_to_boot": func(p *pool) { p.cloud.SetBoot(small, poolkind.Fails, 1) },
	} {
		t.Run(name, func(t *testing.T) {
			onEveryKind(t, func(t *testing.T, p *pool) {
				// In these modes the cloud takes an order that it cannot fill.
				p.Must(p.SetMode("pool_shortage", "creation_error"))
				p.Must(p.SetMode("exoscale_over_quota", "accept"))
				p.configure(config{Size: fixed(2)}).Apply()
				original := p.members()
				obstruct(p)
				p.configure(config{Size: fixed(5)}).TryApply().ExpectError()

				p.cloud.SetQuota(-1)
				p.cloud.SetBoot(small, poolkind.Boots, 0)
				p.Apply().ExpectChange(p.address, "update")
				p.expectSettled(5, small)
				acctest.Equal(t, "original members that have gone", original.Without(p.members()), nil)
			})
		})
	}
}

package contract_test

import (
	"cmp"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
)

func TestAPlanOverTheBudgetFails(t *testing.T) {
	onEveryKind(t, func(t *testing.T, p *pool) {
		// Ten machines alone cost 409.53. Their root volumes and addresses are on top.
		total := map[*poolkind.Kind]string{poolkind.Kops: "493.48", poolkind.SKS: "460.63", poolkind.InstancePool: "460.63"}[p.kind]
		total = cmp.Or(total, "465.01")
		c := config{Size: autoscaled(1, 10), Budget: "410"}
		p.configure(c).TryApply().ExpectErrorAt("monthly_budget", total+" EUR", "pays for 8 nodes")
		p.ExpectNoWrites()

		c.Budget = total
		p.configure(c).Apply().ExpectNoWarnings()
		acctest.Equal(t, "cost.max_monthly", p.state().Get("cost.max_monthly"), total)
		acctest.Equal(t, "cost.node_hourly", p.state().Get("cost.node_hourly"), "0.0561")
		p.configure(c.On(medium)).TryPlan().ExpectErrorAt("monthly_budget", "over the budget")
	})
}

func TestARecreatedPoolIsHeldToItsBudget(t *testing.T) {
	onEveryKind(t, func(_ *testing.T, p *pool) {
		c := config{Size: fixed(3), Budget: "200", Rollout: `strategy = "recreate"`}
		p.configure(c).Apply()
		p.ResetLog()
		p.configure(c.On(large)).TryApply().ExpectError("over the budget")
		p.ExpectNoWrites()
		p.expectSettled(3, small)
	})
}

func TestANewPoolIsHeldToItsBudgetWhileAnotherIsRemoved(t *testing.T) {
	onEveryKind(t, func(t *testing.T, p *pool) {
		p.configure(config{Name: "old", Machine: medium}).Apply()
		const lateSize = `resource "terraform_data" "late" { input = 3 }`
		p.Config(p.kind.Write(config{Size: "size = terraform_data.late.output", Budget: "50"}) + lateSize).Plan()
		// One step at a time, the removal comes before the size is known.
		p.TryApply("-parallelism=1", acctest.PlanFile).ExpectError("over the budget")
		acctest.Equal(t, "members of the new pool", p.everyMember().Of(small), nil)
	})
}

func TestARenamedBlockThatIsOverItsBudgetKeepsTheOldPool(t *testing.T) {
	onEveryKind(t, func(t *testing.T, p *pool) {
		c := config{Size: fixed(2), Budget: "100"}
		first := p.kind.Write(config{Name: "first"})
		p.Write("base.tf", first+p.kind.Write(config{Name: "second", Extra: "depends_on = [" + p.kind.Address("first") + "]"}))
		p.configure(c).Apply()
		// With a dependency, the new block is planned after the old one's refresh, as a tainted pool would be.
		c.Extra = "depends_on = [" + p.kind.Address("second") + "]"
		p.Config(strings.Replace(p.kind.Write(c.On(large)), `"web" {`, `"other" {`, 1))
		p.TryApply().ExpectError("over the budget")
		acctest.Equal(t, "ready members", len(p.ready().Of(small)), 4)
	})
}

func TestAReplacementOfUnknownSizeWarnsThatItsBudgetCannotHold(t *testing.T) {
	onEveryKind(t, func(_ *testing.T, p *pool) {
		c := config{Size: fixed(1), Budget: "100", Rollout: `strategy = "recreate"`}
		p.configure(c).Apply()
		p.Write("late.tf", `resource "terraform_data" "late" { input = 5 }`)
		p.configure(c.On(large).Sized("size = terraform_data.late.output")).Plan().ExpectWarning("budget cannot stop this replacement")
	})
}

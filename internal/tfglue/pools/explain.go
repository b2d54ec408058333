package pools

import (
	"context"
	"fmt"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// explainRollout says what the plan does about outdated members, once their price is known.
func (p *Planner) explainRollout(ctx context.Context) {
	policy := p.machines.Policy
	switch {
	case p.replaces:
	case p.outlook.Rests && p.progress.In(scaling.Paused):
		_, message := p.progress.Report(policy.RefreshedAt)
		p.Report(problem.Warnf("", "The rollout of "+p.what+" is paused", "%s", sentences(message, p.costOfKept(p.progress.Kept()))))
	case p.outlook.Rests:
		p.Report(problem.Warnf("", "The rollout of "+p.what+" is soaking", "%s",
			sentences(soakNotice(policy, p.progress), p.costOfKept(p.progress.Kept()))))
	case !p.rolls || p.plan.Revision.IsUnknown():
	case p.outlook.EndsSoak:
		p.Report(problem.Warnf("", p.title(p.machines.Outdated, "old ", "will be removed"),
			"The soak is over, and their pods have already moved. Going back after this apply needs new machines."))
	case p.outlook.Replace == 0:
		p.Report(problem.Warnf("", "The rollout of "+p.what+" will move no pods", "%s", p.howItEnds()))
	case p.plan.RolloutKnown(ctx, "max_surge", "max_unavailable", "pause_at", "soak_time"):
		p.Report(problem.Warnf("", p.title(p.outlook.Replace, "", "will be replaced"), "%s",
			sentences(p.why(), p.howItGoes(), p.howItEnds(), p.costOfExtra())))
	default:
		p.Report(problem.Warnf("", p.title(p.machines.Outdated, "", "will be replaced"), "%s", p.why()))
	}
}

func sentences(parts ...string) string {
	return strings.Join(pick.Where(parts, func(part string) bool { return part != "" }), " ")
}

// title is like `Pool "web": 3 nodes will be replaced`.
func (p *Planner) title(members int, adjective, effect string) string {
	return fmt.Sprintf("%s: %s %s", strings.ToUpper(p.what[:1])+p.what[1:], problem.Count(members, adjective+p.member), effect)
}

func (p *Planner) why() string {
	switch {
	case p.outlook.Back:
		return "This goes back to the machine that the unfinished rollout began with."
	case !p.machines.CreatedUntil.IsZero():
		return fmt.Sprintf("They are older than rollout.max_member_age (%s).", p.plan.RolloutText("max_member_age").ValueString())
	case len(p.newMachine) > 0:
		return fmt.Sprintf("The cause is the change of %s.", strings.Join(p.causes(), " and "))
	case p.machines.OlderVersion:
		return "They run an earlier minor version of Kubernetes than the cluster."
	case p.progress != nil:
		return "This continues a rollout that an earlier apply began."
	}
	return "They differ from the configured machine."
}

func (p *Planner) howItGoes() string {
	batches := fmt.Sprintf("%d batches", p.outlook.Batches)
	if p.outlook.Batches == 1 {
		batches = "1 batch"
	}
	if p.outlook.KeepsOld {
		return fmt.Sprintf("The rollout starts from the live count, now %d. It makes the new %ss first, and then drains the old ones in %s.",
			p.count, p.member, batches)
	}
	surge, unavailable := p.machines.Policy.Limits(min(p.count, p.size().Target(p.count)))
	return fmt.Sprintf("The rollout starts from the live count, now %d. It runs up to %d extra at a time, and lets up to %d be unavailable, which makes %s.",
		p.count, surge, unavailable, batches)
}

func (p *Planner) howItEnds() string {
	switch {
	case p.outlook.Pauses:
		return fmt.Sprintf("It then pauses (rollout.pause_at), with %s still to replace.",
			problem.Count(p.machines.Outdated-p.progress.Kept()-p.outlook.Replace, p.member))
	case p.outlook.KeepsOld && p.machines.Policy.SoakTime > 0:
		return fmt.Sprintf("The old %ss are then kept for %s (rollout.soak_time), and until the first apply after that.",
			p.member, p.machines.Policy.SoakTime)
	}
	return ""
}

// costOfExtra prices the members above the count. Those of a blue-green rollout end up being the old ones.
func (p *Planner) costOfExtra() string {
	if p.outlook.KeepsOld {
		return p.costOfKept(p.outlook.Extra)
	}
	return p.costOf(p.outlook.Extra, "extra ", p.plan.Price())
}

func (p *Planner) costOfKept(members int) string {
	if p.progress == nil {
		return p.costOf(members, "kept ", p.state.Price())
	}
	return p.costOf(members, "kept ", p.history.Price)
}

func (p *Planner) costOf(members int, adjective string, price *scaling.Price) string {
	if members == 0 {
		return ""
	}
	count := problem.Count(members, adjective+p.member)
	if price == nil {
		return fmt.Sprintf("Meanwhile you pay for %s.", count)
	}
	hourly := price.Hourly.Mul(decimal.NewFromInt(int64(members)))
	return fmt.Sprintf("Meanwhile you pay for %s: %s %s an hour.", count, hourly.RoundCeil(3), price.Currency)
}

func soakNotice(policy scaling.Policy, progress *scaling.Progress) string {
	return fmt.Sprintf("All pods have moved. The old members are kept, cordoned, and the first apply after %s removes them. "+
		"Until then, restoring the old machine moves the pods back at once.", scaling.FormatTime(policy.SoakEnds(progress)))
}

package pools

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/drain"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/timeout"
)

// A plan has one warning for each pool whose members it moves. Its title names the pool and the effects.
// Its text gives the cause, the pace, the time, the cost and what is done for pods.

// Effect adds to that warning's title, like "3 nodes will be removed", with the sentences that explain it.
func (p *Planner) Effect(effect, explanation string) {
	p.effects = append(p.effects, effect)
	p.Note(explanation)
}

// Note adds sentences to that warning, if the plan has one.
func (p *Planner) Note(sentences string) { p.notes = append(p.notes, sentences) }

// naming puts the pool's name into each title that lacks it. Terraform shows only one of the warnings that have the same title.
func naming(what string, problems ...problem.Problem) []problem.Problem {
	named := slices.Clone(problems)
	for i, found := range named {
		if _, name, known := strings.Cut(what, `"`); known && !strings.Contains(found.Summary, `"`+name) {
			named[i].Summary = capitalized(what) + ": " + found.Summary
		}
	}
	return named
}

func capitalized(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

// explain puts the warning before all others.
func (p *Planner) explain(ctx context.Context) {
	var title, text string
	switch {
	case p.replaces:
		title, text = capitalized(p.what)+" will be destroyed and created again", p.explainReplacement()
	case p.decision.Outlook.Rests && p.growth == 0:
		title, text = fmt.Sprintf("The rollout of %s is %s", p.what, p.progress.Status.Phase), p.explainHold()
	default:
		var effects []string
		effects, text = p.explainMoves(ctx)
		if len(effects) == 0 {
			return
		}
		title = capitalized(p.what) + ": " + strings.Join(effects, " and ")
	}
	p.problems = slices.Insert(p.problems, 0, problem.Warnf("", title, "%s", text))
}

func (p *Planner) explainReplacement() string {
	cause := ""
	if len(p.replacedBy) > 0 {
		cause = fmt.Sprintf("A change of %s cannot be made in place.", strings.Join(p.replacedBy, " or "))
	}
	outage := ""
	if members := int(p.state.CurrentSize.ValueInt64()); members > 0 {
		outage = sentences(fmt.Sprintf("Its %s will go before any new one is made.", problem.Count(members, p.member)), howPodsLeave(p.state, p.pods))
	}
	return sentences(cause, outage, sentences(p.notes...))
}

func (p *Planner) explainHold() string {
	policy := p.decision.Policy
	_, notice := p.progress.Report(p.refreshedAt)
	if p.progress.In(scaling.Soaking) {
		notice = soakNotice(policy, p.progress)
	}
	return sentences(notice, p.costOfKept(p.progress.Kept()))
}

func (p *Planner) explainMoves(ctx context.Context) (effects []string, text string) {
	var causes, course []string
	count := func(members int, adjective string) string { return problem.Count(members, adjective+p.member) }
	certain := p.Rolls() && !p.plan.Revision.IsUnknown() && !p.decision.Outlook.EndsSoak
	switch {
	case certain && !p.paceKnown(ctx):
		effects, causes = append(effects, "up to "+count(p.decision.Outdated, "")+" will be replaced"), append(causes, p.why())
	case certain && p.replaced() > 0:
		effects, causes = append(effects, count(p.replaced(), "")+" will be replaced"), append(causes, p.why())
		course = []string{p.howItGoes(), p.howLong(), p.costOfExtra(), p.howItEnds()}
	case certain && p.decision.Outlook.Pauses:
		effects, causes = append(effects, "no "+p.member+" will be replaced yet"), append(causes, p.why())
		course = []string{p.whatIsTried(), p.howItEnds()}
	case certain && p.decision.Outlook.KeepsOld:
		effects, course = append(effects, "the soak will begin"), []string{p.howItEnds()}
	}
	if p.decision.Outlook.Dropped > 0 {
		effects, causes = append(effects, count(p.decision.Outlook.Dropped, "old ")+" will be removed"), append(causes, p.whyDropped())
	}
	switch {
	case p.growth < 0:
		effects, causes = append(effects, count(-p.growth, "")+" will be removed"), append(causes, p.whyResized())
	case p.growth > 0 && (p.plan.Autoscaling.ValueBool() || len(effects) > 0 || p.decision.Outlook.Rests):
		effects, causes = append(effects, count(p.growth, "")+" will be added"), append(causes, p.whyResized())
	}
	if p.decision.Outlook.Rests {
		course = append(course, p.explainHold())
	}
	pods := sentences(p.howPodsFare(), p.pods.Moves, p.whichChecks())
	return append(effects, p.effects...), paragraphs(sentences(slices.Concat(causes, p.notes)...), sentences(course...), pods)
}

func sentences(parts ...string) string { return joinSome(parts, " ") }

func paragraphs(parts ...string) string { return joinSome(parts, "\n\n") }

func joinSome(parts []string, separator string) string {
	return strings.Join(pick.Where(parts, func(part string) bool { return part != "" }), separator)
}

func (p *Planner) why() string {
	switch {
	case p.decision.Intent.Cause == scaling.Revert:
		return "This goes back to the configuration that the unfinished rollout began with."
	case p.decision.Intent.Cause == scaling.Age:
		return fmt.Sprintf("They are older than rollout.max_member_age (%s).", p.plan.RolloutText("max_member_age").ValueString())
	case len(p.edits) > 0:
		return sentences(p.edits...)
	case p.decision.OlderVersion:
		return "They run an earlier minor version of Kubernetes than the cluster."
	case p.progress != nil:
		return "This continues a rollout that an earlier apply began."
	case p.decision.Misplaced > 0:
		return "Their zones have more than their share of the pool, and other zones have less."
	}
	return "They differ from the configured machine."
}

func (p *Planner) whyDropped() string {
	const consequence = "Their pods have already moved. Going back to them after this apply needs new machines."
	switch {
	case p.decision.Outlook.LeavesSoak:
		return "The configuration has changed again, so the old " + p.member + "s that were kept for going back are removed too."
	case p.decision.Policy.Strategy != scaling.BlueGreen:
		return `Only the strategy "blue_green" keeps the old ` + p.member + "s. " + consequence
	}
	return "The soak is over. " + consequence
}

func (p *Planner) whyResized() string {
	size, target := p.size(), p.count+p.growth
	if target != size.Target(p.count) {
		return fmt.Sprintf("min_size and max_size are split evenly over the zones. Moving each zone into its bounds takes the pool from %s to %d.",
			problem.Count(p.count, p.member), target)
	}
	return fmt.Sprintf("The pool has %s, and %s takes it to %d.", problem.Count(p.count, p.member), size.Cause(p.count), target)
}

func (p *Planner) howItGoes() string {
	batches := fmt.Sprintf("%d batches", p.batches())
	if p.batches() == 1 {
		batches = "1 batch"
	}
	switch {
	case p.decision.Outlook.KeepsOld:
		return fmt.Sprintf("All the new %ss are made first. The old ones are then drained in %s.", p.member, batches)
	case p.decision.Outlook.Back && p.progress.In(scaling.Soaking):
		return fmt.Sprintf("The pods move back to the %ss that were kept, in %s.", p.member, batches)
	}
	surge, unavailable := p.decision.Policy.Limits(min(p.count, p.size().Target(p.count)))
	return fmt.Sprintf("The rollout starts from the live count, now %d. It goes in %s, with up to %d extra and up to %d unavailable at a time.",
		p.count, batches, surge, unavailable)
}

func (p *Planner) howLong() string {
	policy, outlook := p.decision.Policy, p.decision.Outlook
	outlook.Replace, outlook.Batches = p.replaced(), p.batches()
	estimate := outlook.Duration(policy)
	text := fmt.Sprintf("That takes about %s, if a new %s is ready in %s and a drain takes %s.",
		minutes(estimate), p.member, minutes(scaling.AssumedStart+policy.MinReadyTime), minutes(scaling.AssumedDrain))
	if estimate < scaling.AssumedStart { // no member is added
		text = fmt.Sprintf("That takes about %s, if a drain takes %s.", minutes(estimate), minutes(scaling.AssumedDrain))
	}
	if limit := timeout.Of(p.plan.Timeouts, timeout.Update, UpdateTimeout); estimate > limit {
		text += " timeouts.update is shorter than that, so raise it."
	}
	return text
}

func minutes(d time.Duration) string {
	return problem.Count(int(d.Round(time.Minute).Minutes()), "minute")
}

func (p *Planner) whatIsTried() string {
	if p.growth <= 0 {
		return ""
	}
	return fmt.Sprintf("The added %ss get the new node template, and one pod is moved to try it.", p.member)
}

func (p *Planner) howItEnds() string {
	switch {
	case p.decision.Outlook.Pauses:
		return fmt.Sprintf("The rollout then pauses (rollout.pause_at), with %s still to replace.",
			problem.Count(p.decision.Outdated-p.progress.Kept()-p.decision.Outlook.Replace, p.member))
	case p.decision.Outlook.KeepsOld && p.decision.Policy.SoakTime > 0:
		return fmt.Sprintf("The old %ss are kept for %s (rollout.soak_time), and until the first apply after that.",
			p.member, cmp.Or(p.plan.RolloutText("soak_time").ValueString(), "1h"))
	}
	return ""
}

// howPodsFare is empty for a plan that evicts nothing.
func (p *Planner) howPodsFare() string {
	policy, replaces := p.decision.Policy, p.replaced() > 0 && !p.plan.Revision.IsUnknown()
	switch {
	case !replaces && p.growth >= 0:
		return ""
	case policy.CloudOnly:
		return "Pods are not checked, because rollout.cloud_only is set."
	case p.pods.Checks == drain.Unchecked:
		return "Pods are drained, but not checked: this is the only control-plane server, and rollout.max_unavailable allows its outage."
	case p.pods.Checks == drain.Unseen && p.decision.Outlook.KeepsOld:
		return "This plan has not checked the pods. A blue-green rollout needs Kubernetes, so the apply stops if it has no access."
	case p.pods.Checks == drain.Unseen:
		return "This plan has not checked the pods."
	case policy.IgnorePods:
		return "Pods are drained, but nothing waits for them to be ready again, because rollout.check_pods is false."
	case !replaces:
		return "Pods are checked: they move workload by workload, and the apply stops first if some have nowhere to run."
	}
	return "Pods are checked: the rollout stops if they have nowhere to run, or do not become ready again."
}

// costOfExtra prices the members above the count. Those of a blue-green rollout end up being the old ones.
func (p *Planner) costOfExtra() string {
	if p.decision.Outlook.KeepsOld {
		return p.costOfKept(p.decision.Outlook.Extra)
	}
	return p.costOf(p.decision.Outlook.Extra, "extra ", p.successor.Price)
}

func (p *Planner) costOfKept(members int) string {
	if p.progress == nil || p.decision.Outlook.LeavesSoak {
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
	hourly := price.Node().Mul(decimal.NewFromInt(int64(members)))
	return fmt.Sprintf("Meanwhile you pay for %s: %s %s an hour.", count, hourly.RoundCeil(3), price.Currency)
}

func soakNotice(policy scaling.Policy, progress *scaling.Progress) string {
	return fmt.Sprintf("All pods have moved. The old members are kept, cordoned, and the first apply after %s removes them. "+
		"Until then, restoring the earlier configuration moves the pods back at once.", scaling.FormatTime(policy.SoakEnds(progress)))
}

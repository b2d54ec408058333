package kubenodes

import (
	"context"
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/rollout"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// Admit implements rollout.PodKeeper. Members with a pod that asks not to be evicted go
// last, and a member that gets a successor goes only when its pods have room.
func (p *Pool) Admit(ctx context.Context, batch rollout.Batch) (rollout.Admission, error) {
	asChosen := rollout.Admission{Members: batch.Chosen}
	guarded := batch.Replaces && !p.goal.Policy.IgnorePods
	// Members that are not ready serve nothing, so nothing holds them back.
	unready := pick.Where(batch.Chosen, func(m scaling.Member) bool { return !isRunning(m) })
	if p.cluster.client == nil || p.cluster.cloudOnly || len(unready) == len(batch.Chosen) || !guarded && len(batch.Others) == 0 {
		return asChosen, nil
	}
	if guarded && p.gate.open && batch.Settling {
		return rollout.Admission{Pending: "the successors of the last batch, which its pods need"}, nil
	}
	if err := p.awaitEarlierPods(ctx); err != nil {
		return rollout.Admission{}, err
	}
	v, err := p.lookPatiently(ctx)
	if err != nil {
		return rollout.Admission{}, err
	}
	candidates := slices.Concat(pick.Where(batch.Chosen, isRunning), batch.Others)
	free, protected := v.inDrainOrder(candidates)
	wanted := len(batch.Chosen) - len(unready)
	if !batch.Replaces {
		return rollout.Admission{Members: slices.Concat(unready, free, protected)[:len(batch.Chosen)]}, nil
	}
	if len(free) == 0 {
		free = protected
	}
	if !guarded {
		return rollout.Admission{Members: slices.Concat(unready, free[:min(wanted, len(free))])}, nil
	}
	admission, err := p.admitWithRoom(newJudge(v, p.cluster.what, p.goal, batch.Count), free, wanted, batch)
	if len(unready) > 0 && len(admission.Members) == 0 {
		return rollout.Admission{Members: unready}, nil
	}
	admission.Members = slices.Concat(unready, admission.Members)
	return admission, err
}

// inDrainOrder sets the members with protected pods apart. Among the others, those whose
// pods are all unready come first: they may be what keeps a disruption budget from being met.
func (v *view) inDrainOrder(members []scaling.Member) (free, protected []scaling.Member) {
	var broken, working []scaling.Member
	for _, m := range members {
		names := namesOf(v.nodes.of(m))
		pods := v.Evictable(names)
		switch {
		case len(v.Protected(names)) > 0:
			protected = append(protected, m)
		case len(pods) > 0 && !slices.ContainsFunc(pods, func(pod *workloads.Pod) bool { return pod.Ready }):
			broken = append(broken, m)
		default:
			working = append(working, m)
		}
	}
	return slices.Concat(broken, working), protected
}

// admitWithRoom admits up to wanted of the candidates, or else says what has to happen first.
func (p *Pool) admitWithRoom(j judge, candidates []scaling.Member, wanted int, batch rollout.Batch) (rollout.Admission, error) {
	if err := p.stopFor(j.obstacles()...); err != nil {
		return rollout.Admission{}, err
	}
	if j.growsTo() > j.count && !batch.Partial {
		return rollout.Admission{Needed: j.growsTo()}, nil
	}
	if members := j.thoseThatFit(candidates, wanted, j.roomBeside(j.Old)); len(members) > 0 {
		return rollout.Admission{Members: members}, nil
	}
	if batch.Settling {
		return rollout.Admission{Pending: "room for the pods of the next member"}, nil
	}
	// Pods that move to another old member have to move twice. That is accepted only where no member may be added instead.
	surge, _ := p.goal.Policy.Limits(j.count)
	most, _ := j.ceiling()
	if surge == 0 || j.count >= most {
		if members := j.thoseThatFit(candidates, 1, j.roomBeside(workloads.Names{})); len(members) > 0 {
			return rollout.Admission{Members: members}, nil
		}
	}
	if j.count < most {
		return rollout.Admission{Needed: j.count + 1}, nil
	}
	return rollout.Admission{}, p.stopFor(j.noRoomToStart())
}

func (v *view) thoseThatFit(candidates []scaling.Member, most int, room *workloads.Room) []scaling.Member {
	var fitting []scaling.Member
	for _, m := range candidates {
		if len(fitting) < most && room.TakeNodes(namesOf(v.nodes.of(m))) {
			fitting = append(fitting, m)
		}
	}
	return fitting
}

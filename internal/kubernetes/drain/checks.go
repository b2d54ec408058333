package drain

import (
	"context"
	"sync"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubenodes"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/moves"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/rollout"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

const goOnAnyway = "To go on anyway, set rollout.check_pods = false."

// predicting lets one pool predict at a time, since each holds several copies of the cluster meanwhile.
var predicting sync.Mutex

// predict plays the rest of an operation. With check_pods = false it also returns what the checks would have stopped it for.
func predict(v *view, members []scaling.Member, progress *scaling.Progress) (prediction moves.Prediction, waived *problem.Problem) {
	predicting.Lock()
	defer predicting.Unlock()
	if v.Cause == scaling.Retaint {
		return moves.PredictVacating(v.Situation, v.namesOf(members)), nil
	}
	observed := scaling.Observed{Members: members, Progress: progress}
	prediction = moves.Predict(v.Situation, v.pool, observed)
	if !v.Policy.IgnorePods {
		return prediction, nil
	}
	checked := *v.Situation
	checked.Policy.IgnorePods = false
	return prediction, moves.Predict(&checked, v.pool, observed).Stop
}

// rehearseOnceRoomHasCome is the check before the first write. It lets the rest of the apply add room first.
func (p *Pool) rehearseOnceRoomHasCome(ctx context.Context) error {
	since, lastPending := time.Now(), ""
	return p.Waiter.Until(ctx, func(context.Context) (pending string, err error) {
		if p.Entry.AheadAnywhere() != "" {
			since = time.Now()
		}
		pending, err = p.rehearseOrWait(ctx, time.Since(since))
		if pending != "" && pending != lastPending {
			p.Tell(ctx, rollout.Event{Reason: "Waiting", Message: p.cluster.What + ": waiting for " + pending})
		}
		lastPending = pending
		return pending, cloudapi.Permanent(err)
	})
}

func (p *Pool) rehearseOrWait(ctx context.Context, waited time.Duration) (pending string, err error) {
	p.outside.autoscaled, err = readAutoscaled(ctx, p.cluster, p.goal)
	if err != nil {
		return "", err
	}
	v, err := p.look(ctx)
	if err != nil {
		return "", err
	}
	if err := p.Held(); err != nil && kubenodes.EvictsPods(p.seen, p.goal) {
		return "", err
	}
	if pending, err := p.awaitedBeforeJudging(ctx, v, waited); pending != "" || err != nil {
		return pending, err
	}
	stop := p.rehearse(v)
	if stop == nil {
		return "", nil
	}
	if pending, err := p.awaitedForRoom(ctx, v, waited); pending != "" || err != nil {
		return pending, err
	}
	return "", p.stopFor(*stop)
}

// rehearse returns why the operation could not finish, or nil. Until there is a new Node, it works from a prediction of one.
func (p *Pool) rehearse(v *view) *problem.Problem {
	prediction, waived := predict(v, p.outside.withDepartures(v, p.seen.Members), p.seen.Progress)
	if waived != nil && p.goal.Policy.IgnorePods {
		p.cluster.Warn(*waived)
	}
	p.needed = prediction.Needed
	return prediction.Stop
}

// rehearseWithNewNodes is the check that comes before the first eviction, since the first real Node corrects the prediction.
func (p *Pool) rehearseWithNewNodes(v *view) error {
	if p.rehearsed || len(v.Old) == 0 || len(v.New) == 0 || p.rests || p.rules.Policy.IgnorePods || p.goal.EndsPool() {
		return nil
	}
	p.rehearsed = true
	if stop := p.rehearse(v); stop != nil {
		return p.stopFor(*stop)
	}
	return nil
}

// stopFor returns the error that ends the operation. If the obstacle is an outage that is allowed, it returns nil, and the rules give way.
func (p *Pool) stopFor(obstacle problem.Problem) error {
	outcome := "This apply has evicted nothing from " + p.cluster.What + "."
	if p.history.Disrupted {
		outcome = "The apply has stopped, and evicts nothing more."
	}
	err := refuse(p.cluster, *p.rules, obstacle, outcome)
	if err == nil {
		p.rules.Outage, p.rules.Abandons = true, true
	}
	return err
}

// These end the refusal of a pool's deletion, when it is replaced and when it is removed.
const (
	insteadOfReplacing = "Terraform deletes a pool before it creates its replacement. To get new machines with no outage, change rollout.triggers instead. " +
		"To give the resource another address, add a `moved` block. To keep a tainted one, run `terraform untaint`."
	beforeRemoving = "Terraform holds back the growth of a pool that this one depended on. In that case, apply that pool first, with -target."
)

// refuse adds the outcome and the ways on to an obstacle. A rollout that cannot finish is no outage that allow_outage could allow.
func refuse(cluster *kubenodes.Cluster, rules moves.Rules, obstacle problem.Problem, outcome string) error {
	if rules.Replaces || rules.Outage {
		obstacle.Detail += "\n\n" + outcome + " " + goOnAnyway
		return obstacle
	}
	switch {
	case cluster.AllowsOutage:
	case rules.Cause != scaling.Removal:
		obstacle.Detail += "\n\n" + outcome
	case cluster.IsReplaced:
		obstacle.Detail += "\n\n" + outcome + " " + insteadOfReplacing
	default:
		obstacle.Detail += "\n\n" + outcome + " " + beforeRemoving
	}
	return cluster.Refuse(obstacle)
}

// CheckData refuses to take away members that hold the only copy of some data.
func (p *Pool) CheckData(ctx context.Context, members []scaling.Member) error {
	if p.mirror == nil {
		return nil
	}
	v, err := p.look(ctx)
	if err != nil {
		return err
	}
	if loss := moves.CheckData(v.Situation, v.namesOf(members)); loss != nil {
		return p.stopFor(*loss)
	}
	return nil
}

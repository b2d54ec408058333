package drain

import (
	"sync"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/moves"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

const goOnAnyway = "To go on anyway, set rollout.check_pods = false."

// predicting lets one pool predict at a time, since each holds several copies of the cluster meanwhile.
var predicting sync.Mutex

// predict plays the rest of an operation. With check_pods = false it also returns what the checks would have stopped it for.
func predict(v *view, members []scaling.Member, progress *scaling.Progress) (prediction moves.Prediction, waived *problem.Problem) {
	predicting.Lock()
	defer predicting.Unlock()
	observed := scaling.Observed{Members: members, Progress: progress}
	prediction = moves.Predict(v.Situation, v.pool, observed)
	if !v.Policy.IgnorePods {
		return prediction, nil
	}
	checked := *v.Situation
	checked.Policy.IgnorePods = false
	return prediction, moves.Predict(&checked, v.pool, observed).Stop
}

// rehearse fails if the operation could not finish. Until there is a new Node, it works from a prediction of one.
func (p *Pool) rehearse(v *view) error {
	prediction, waived := predict(v, p.seen.Members, p.seen.Progress)
	if waived != nil && p.goal.Policy.IgnorePods {
		p.cluster.Warn(*waived)
	}
	p.needed = prediction.Needed
	if prediction.Stop != nil {
		return p.stopFor(*prediction.Stop)
	}
	return nil
}

// rehearseWithNewNodes is the check that comes before the first eviction, since the first real Node corrects the prediction.
func (p *Pool) rehearseWithNewNodes(v *view) error {
	if p.rehearsed || len(v.Old) == 0 || len(v.New) == 0 || p.rests || p.rules.Policy.IgnorePods {
		return nil
	}
	p.rehearsed = true
	return p.rehearse(v)
}

func (p *Pool) stopFor(obstacle problem.Problem) error {
	outcome := "This apply has evicted nothing."
	if p.history.Disrupted {
		outcome = "The apply has stopped, and evicts nothing more."
	}
	obstacle.Detail += "\n\n" + outcome + " " + goOnAnyway
	return obstacle
}

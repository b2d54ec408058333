package drain

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubeapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/moves"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// record is what a rollout or a shrink waits for, as it is written on a Node that stays. Without it, each retry
// of a failed apply would take the pods that are down for "already unready", and evict more.
type record struct {
	// bearers names the Nodes that have one. It is nil until those of an earlier apply have been looked for.
	bearers workloads.Names
	written []workloads.Expectation
}

// readRecord takes over what an earlier apply was waiting for. A resting rollout leaves that to the apply that takes it up.
func (p *Pool) readRecord(v *view) {
	isResumable := p.seen.Progress != nil || p.goal.Cause == scaling.Resize
	if p.record.bearers != nil || p.rests || !isResumable || p.goal.EndsPool() || p.goal.Cause == scaling.Retaint {
		return
	}
	p.record.bearers = workloads.Names{}
	for _, node := range pick.Where(v.own, func(node kubeapi.Node) bool { return len(node.Expected) > 0 }) {
		p.record.bearers[node.Name] = true
		if v.Old[node.Name] {
			p.history.Recall(v.Situation, node.Expected)
		} else {
			p.history.Inherit(v.Situation, node.Expected)
		}
	}
}

// writeRecord puts the expectations on one of the new Nodes, and takes any others off. With none, v may be nil.
func (p *Pool) writeRecord(ctx context.Context, v *view, expected []workloads.Expectation) error {
	r, client := &p.record, p.cluster.Client()
	if r.bearers == nil {
		return nil
	}
	bearer := ""
	if len(expected) > 0 {
		staying := pick.Where(slices.Collect(maps.Keys(v.New)), func(name string) bool { return !v.Leaving[name] })
		if len(staying) == 0 {
			return nil
		}
		bearer = slices.Min(staying)
	}
	if bearer != "" && (!r.bearers[bearer] || !slices.Equal(expected, r.written)) {
		r.bearers[bearer] = true
		if err := client.ExpectPods(ctx, bearer, expected); err != nil {
			return p.cluster.Explain(err)
		}
	}
	r.written = expected
	for name := range r.bearers {
		if name == bearer {
			continue
		}
		if err := client.ExpectPods(ctx, name, nil); err != nil {
			return p.cluster.Explain(err)
		}
		delete(r.bearers, name)
	}
	return nil
}

// recordFailure leaves on record what is still missing, and steers pods away from the new Nodes on which they failed.
// If the cluster cannot be read, the record stays as it is.
func (p *Pool) recordFailure(ctx context.Context) error {
	if p.mirror == nil || p.record.bearers == nil {
		return nil
	}
	p.current = nil
	v, err := p.look(ctx)
	if errors.Is(err, kubeapi.ErrUnreachable) {
		return nil
	}
	if err == nil {
		err = p.writeRecord(ctx, v, p.history.Open(v.Situation, nil))
	}
	if err != nil || !p.podsFailed || p.seen.Progress == nil {
		return err
	}
	return p.cluster.OnNodes(ctx, p.cluster.Client().MarkOutdated, v.named(moves.Suspects(v.Situation)))
}

package lifecycle

import (
	"context"
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/agenda"
	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/rollout"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// Remover is the part of a Driver that Retire needs.
type Remover interface {
	rollout.Cloud
	Announcer
}

// Retirement is what an action asks for.
type Retirement struct {
	Job Job
	// Members are all that the pool has, and Chosen are those that go.
	Members, Chosen []scaling.Member
	// AddSuccessor, if set, is called once the checks have passed. It returns a new member that runs.
	AddSuccessor func(context.Context) (scaling.Member, error)
}

// Retire drains and removes some of a pool's members outside any apply, and waits until they have gone.
func Retire(ctx context.Context, shared *Shared, pool Remover, order Retirement) (err error) {
	run := shared.newRun(pool, order.Job, agenda.Shrinks)
	defer func() { run.cleanUp(err) }()
	order.Job.Kubernetes.SubjectIsDown = !slices.ContainsFunc(order.Chosen, isRunning)
	w := work{Situation: Situation{Observation: rollout.Observation{Members: order.Members}}, goal: scaling.Goal{Intent: order.Job.Goal.Intent}}
	if err := w.checkPods(ctx, pool, run); err != nil {
		return err
	}
	if err := w.addSuccessor(ctx, order); err != nil {
		return err
	}
	err = run.begin(ctx)
	if cloudapi.IsForbidden(err) {
		// A key that may only remove members cannot announce itself.
		run.id, err = "", nil
	}
	if err == nil {
		err = rollout.Retire(ctx, pool, w.drain, run.work(w.goal), order.Chosen)
	}
	return run.end(ctx, err, false)
}

func (w *work) addSuccessor(ctx context.Context, order Retirement) error {
	if order.AddSuccessor == nil {
		return nil
	}
	if err := w.drain.CheckData(ctx, order.Chosen); err != nil {
		return err
	}
	successor, err := order.AddSuccessor(ctx)
	if err != nil {
		return err
	}
	return w.drain.AwaitNode(ctx, successor)
}

package kubenodes

import (
	"context"
	"errors"
	"fmt"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubeapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

const (
	goOnAnyway = "To go on anyway, set rollout.check_pods = false."
	forceDrain = `To remove the member anyway once rollout.drain_timeout has passed, set rollout.on_blocked_drain = "force".`
)

// judge puts the checks of one pool's rollout into words.
type judge struct {
	*view
	what string
	goal scaling.Goal
	// count is the count that the rollout leads to, unless the pods need more.
	count    int
	forecast workloads.Forecast
}

func newJudge(v *view, what string, goal scaling.Goal, count int) judge {
	return judge{view: v, what: what, goal: goal, count: count, forecast: v.Forecast(v.Rollout)}
}

// ceiling returns the most members that the pool may end with, and the argument that says so.
func (j judge) ceiling() (int, string) {
	if !j.goal.Size.Autoscaling {
		return j.count, "size"
	}
	_, most := j.goal.Size.Range(j.count)
	return most, "max_size"
}

// growsTo is the count at which the pool holds its pods, as far as its ceiling allows.
func (j judge) growsTo() int {
	most, _ := j.ceiling()
	return max(j.count, min(j.forecast.Wanted, most))
}

// obstacles returns the reasons not to evict anything.
func (j judge) obstacles() []problem.Problem {
	var found []problem.Problem
	if stranded := j.forecast.Stranded; len(stranded) > 0 {
		found = append(found, problem.Errorf("", fmt.Sprintf("%s of %s would have nowhere to run", problem.Count(len(stranded), "pod"), j.what),
			"They can run neither on the new Nodes nor on any other:%s\n\n"+
				"Change the pool's type, zones, labels or taints, or what these pods ask for. If they are evicted, they stay Pending.", workloads.DescribeObstacles(stranded)))
	}
	if most, _ := j.ceiling(); j.forecast.Needed > most {
		found = append(found, j.tooSmall(j.forecast.Needed))
	}
	if blocked := j.BlockedForEver(j.Old); len(blocked) > 0 && j.goal.Policy.OnBlockedDrain != scaling.ForceDrain {
		found = append(found, j.blockedForEver(blocked))
	}
	return found
}

func (j judge) tooSmall(needed int) problem.Problem {
	most, argument := j.ceiling()
	return problem.Errorf(argument, fmt.Sprintf("The pods of %s would not fit", j.what),
		"%d Nodes of the new machine are needed to hold them, and %s is %d. The free room of other pools has been counted. "+
			"Set %[2]s to at least %[1]d, or choose a larger type.", needed, argument, most)
}

func (j judge) blockedForEver(blocked []workloads.Obstacle) problem.Problem {
	return problem.Errorf("", fmt.Sprintf("A disruption budget blocks every drain of %s", j.what),
		"These pods can never be evicted:%s\n\nRelax their PodDisruptionBudget, or add replicas. %s", workloads.DescribeObstacles(blocked), forceDrain)
}

// noRoomToStart explains a pool that could hold its pods in the end, but has nowhere to put those of the next member.
func (j judge) noRoomToStart() problem.Problem {
	most, argument := j.ceiling()
	return problem.Errorf("rollout.max_surge", fmt.Sprintf("There is no room for the pods of any member of %s", j.what),
		"A member is drained only when its pods fit on the ready Nodes that stay, after the pods that are already waiting for a Node. "+
			"Raise rollout.max_surge, or set %s to at least %d.", argument, max(j.forecast.Wanted, most+1))
}

// anyCanGo reports whether the pods of some old Node fit on the others.
func (j judge) anyCanGo() bool {
	for name := range j.Old {
		if j.roomBeside(workloads.Names{}).TakeNodes(workloads.Names{name: true}) {
			return true
		}
	}
	return len(j.Old) == 0
}

// roomBeside is the room on all Nodes but the given ones, and those that another pool's rollout is about to drain.
func (v *view) roomBeside(excluded workloads.Names) *workloads.Room {
	return v.Room(func(node workloads.Node) bool { return !excluded[node.Name] && (v.pool[node.Name] || !node.Outdated()) })
}

// obstaclesAtStart adds the one obstacle that is certain only before a rollout with no surge begins.
func (j judge) obstaclesAtStart() []problem.Problem {
	found := j.obstacles()
	surge, _ := j.goal.Policy.Limits(j.count)
	most, _ := j.ceiling()
	if len(found) == 0 && surge == 0 && len(j.pool) >= most && !j.anyCanGo() {
		found = append(found, j.noRoomToStart())
	}
	return found
}

// checkPods is the check before the first write. With no new Node yet, it works from a prediction.
func (p *Pool) checkPods(ctx context.Context, count int) error {
	v, err := p.look(ctx)
	if p.goal.Policy.IgnorePods && errors.Is(err, kubeapi.ErrUnreachable) {
		return nil // the checks would only warn
	}
	if err != nil {
		return err
	}
	p.arrivals.old = v
	return p.stopFor(newJudge(v, p.cluster.what, p.goal, count).obstaclesAtStart()...)
}

// stopFor returns the obstacles as an error. With check_pods = false they are warnings.
func (p *Pool) stopFor(obstacles ...problem.Problem) error {
	var failures []error
	for _, obstacle := range obstacles {
		if p.goal.Policy.IgnorePods {
			p.cluster.Warn(obstacle)
			continue
		}
		outcome := "This apply has evicted nothing."
		if p.gate.evicted {
			outcome = "The rollout has stopped, and evicts nothing more."
		}
		obstacle.Detail += "\n\n" + outcome + " " + goOnAnyway
		failures = append(failures, obstacle)
	}
	return errors.Join(failures...)
}

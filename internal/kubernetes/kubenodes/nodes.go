// Package kubenodes is the Kubernetes side of a rollout, for the pool kinds whose
// cloud does not drain. A rollout.Pool adapter uses it like this:
//
//	Observe: members, err = nodes.Observe(ctx, members, start)
//	Remove:  nodes.Drain(ctx, batch), delete the machines, nodes.Delete(ctx, batch)
//	Finish:  nodes.Release(ctx), then erase the starting count
//	Abandon: nodes.Release(ctx)
//
// A member's ID must be its machine's UUID, and its State must be Ready when the machine runs.
package kubenodes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/drain"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/providerid"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// How long a call may go unanswered: rollout.ready_timeout, within these bounds.
const (
	minPatience = 3 * time.Second
	maxPatience = 30 * time.Second
)

// ErrUnreachable is wrapped by the error of a call that Kubernetes did not answer in time.
var ErrUnreachable = errors.New("the Kubernetes API server cannot be reached")

// Connect gives a client, or nil when there is no access. It is called only once Kubernetes is needed.
type Connect func(context.Context) (*drain.Client, error)

// Nodes follows the Nodes of one pool through one operation. Calls must not overlap.
type Nodes struct {
	cloud, what string
	goal        scaling.Goal
	connect     Connect
	patience    time.Duration

	client    *drain.Client
	connected bool
	// reached is set by the first answer, and silentSince by an outage after it.
	reached     bool
	silentSince time.Time
	// verified says that a member has matched a Node; skipped, that a repair goes on without Kubernetes.
	verified, skipped bool

	// staying holds the members whose Nodes Release puts back; departed, those whose Nodes are still to be deleted.
	staying, departed map[string]bool
	shielded          map[string]bool
}

// New makes no request. cloud is providerid.Scaleway or Exoscale, and what names the pool, like `pool "web"`.
func New(cloud, what string, goal scaling.Goal, connect Connect) *Nodes {
	return &Nodes{
		cloud: cloud, what: what, goal: goal, connect: connect, patience: min(max(goal.Policy.ReadyTimeout, minPatience), maxPatience),
		staying: map[string]bool{}, departed: map[string]bool{}, shielded: map[string]bool{},
	}
}

// Observe adds what Kubernetes knows to the cloud's view: a running member with no
// Ready Node becomes Pending, and Cordoned is set. start is the recorded starting
// count of a rollout, during which the Nodes of up-to-date members are shielded.
//
// Kubernetes is asked only to replace or remove members, so creating and growing never need it.
func (n *Nodes) Observe(ctx context.Context, members []scaling.Member, start *int) ([]scaling.Member, error) {
	for _, m := range members {
		n.staying[key(m)] = m.State != scaling.Leaving
	}
	replaces, shrinks := n.intent(members, start)
	required := replaces || shrinks
	if !slices.ContainsFunc(members, isRunning) || !required && (start == nil || n.skipped) {
		return members, nil
	}
	switch available, err := n.available(ctx); {
	case err != nil:
		return nil, err
	case !available && replaces && !n.goal.Policy.CloudOnly:
		return nil, NoAccess(n.what)
	case !available:
		return members, nil
	}

	nodes, err := n.list(ctx)
	switch {
	case errors.Is(err, ErrUnreachable) && n.reached && time.Since(n.silentSince) < n.goal.Policy.ReadyTimeout:
		// The control plane may be what is rolling, so its new member must still be ordered.
		return annotate(members, nil, ErrUnreachable.Error()), nil
	case errors.Is(err, ErrUnreachable) && !n.reached && !required:
		tflog.Warn(ctx, "Repairing "+n.what+" with no Node check: "+err.Error())
		n.skipped = true
		return members, nil
	case err != nil:
		return nil, err
	}
	if required {
		if err := n.verify(members, nodes); err != nil {
			return nil, err
		}
	}
	if start != nil {
		if err := n.protect(ctx, members, nodes); err != nil {
			return nil, err
		}
	}
	n.deleteDeparted(ctx, nodes)
	return annotate(members, nodes, "it has not joined Kubernetes"), nil
}

// intent says whether the goal takes running members away, with or without successors.
func (n *Nodes) intent(members []scaling.Member, start *int) (replaces, shrinks bool) {
	live, outdated := 0, false
	for _, m := range members {
		if m.State != scaling.Leaving {
			live++
		}
		outdated = outdated || m.Outdated && isRunning(m) && n.goal.Policy.Strategy != scaling.Manual
	}
	count := live
	if start != nil {
		count = *start
	}
	return outdated && n.goal.Size.Target(count) > 0, n.goal.Size.Target(live) < live
}

// NoAccess is the refusal to replace running members that cannot be drained.
func NoAccess(what string) problem.Problem {
	return problem.Errorf("kubernetes", "Replacing running members needs Kubernetes",
		"The members of %s cannot be drained, nor their successors checked. Set `kubernetes` here or on the provider. "+
			"To replace them with no drain and no Node check, set rollout.cloud_only = true.", what)
}

// Verify is the wrong-cluster guard, for a caller that drains without Observe. It takes all the pool's members.
func (n *Nodes) Verify(ctx context.Context, members []scaling.Member) error {
	if !slices.ContainsFunc(members, isRunning) {
		return nil
	}
	if available, err := n.available(ctx); !available {
		return err
	}
	nodes, err := n.list(ctx)
	if err != nil {
		return err
	}
	return n.verify(members, nodes)
}

func (n *Nodes) verify(members []scaling.Member, nodes byMachine) error {
	if n.verified = n.verified || slices.ContainsFunc(members, func(m scaling.Member) bool { return len(nodes[key(m)]) > 0 }); n.verified {
		return nil
	}
	return problem.Errorf("", "This may be the wrong Kubernetes cluster",
		"No member of %s matches the provider ID of any Node, so nothing was drained or removed. Check `kubernetes`, "+
			"and that the cloud controller manager sets provider IDs. If these machines are not Nodes, set rollout.cloud_only = true.", n.what)
}

// Reached reports whether Kubernetes has answered in this operation.
func (n *Nodes) Reached() bool { return n.reached }

// Ready gives the IDs, in lower case, of all the cloud's machines that have a Ready
// Node, whatever their pool. It gives nil under cloud_only and with no access.
func (n *Nodes) Ready(ctx context.Context) (map[string]bool, error) {
	if available, err := n.available(ctx); !available {
		return nil, err
	}
	nodes, err := n.list(ctx)
	if err != nil {
		return nil, err
	}
	ready := map[string]bool{}
	for id, own := range nodes {
		if slices.ContainsFunc(own, isReady) {
			ready[id] = true
		}
	}
	return ready, nil
}

func annotate(members []scaling.Member, nodes byMachine, whenAbsent string) []scaling.Member {
	members = slices.Clone(members)
	for i := range members {
		m := &members[i]
		own := nodes[key(*m)]
		m.Cordoned = slices.ContainsFunc(own, func(node drain.Node) bool { return node.Cordoned })
		switch {
		case !isRunning(*m) || slices.ContainsFunc(own, isReady):
		case len(own) == 0:
			m.State, m.Detail = scaling.Pending, "the machine runs, but "+whenAbsent
		default:
			m.State, m.Detail = scaling.Pending, "Node "+own[0].Name+" is not Ready"
		}
	}
	return members
}

func (n *Nodes) available(ctx context.Context) (bool, error) {
	if n.goal.Policy.CloudOnly || n.connect == nil {
		return false, nil
	}
	if !n.connected {
		client, err := n.connect(ctx)
		if err != nil {
			return false, err
		}
		n.client, n.connected = client, true
	}
	return n.client != nil, nil
}

// byMachine holds Nodes by the UUID in their provider ID. A renamed machine has several.
type byMachine map[string][]drain.Node

func (n *Nodes) list(ctx context.Context) (byMachine, error) {
	began := time.Now()
	var all []drain.Node
	err := n.call(ctx, func(ctx context.Context) (err error) {
		all, err = n.client.Nodes(ctx)
		return err
	})
	if err != nil {
		if n.silentSince.IsZero() {
			n.silentSince = began
		}
		return nil, err
	}
	n.reached, n.silentSince = true, time.Time{}
	nodes := byMachine{}
	for _, node := range all {
		if id, err := providerid.Parse(node.ProviderID); err == nil && id.Cloud == n.cloud {
			nodes[id.UUID] = append(nodes[id.UUID], node)
		}
	}
	return nodes, nil
}

// call bounds a request, which the client would otherwise retry until ctx ends.
func (n *Nodes) call(ctx context.Context, request func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, n.patience)
	defer cancel()
	err := request(limited)
	if err == nil || limited.Err() == nil || ctx.Err() != nil {
		return err
	}
	// Only the cause's words are kept, so that no waiter takes it for its own timeout or tries again.
	return fmt.Errorf("%w within %s (%s). Check `kubernetes`; to go on with no drain and no Node check, set rollout.cloud_only = true",
		ErrUnreachable, n.patience, err.Error())
}

func key(m scaling.Member) string     { return strings.ToLower(m.ID) }
func isRunning(m scaling.Member) bool { return m.State == scaling.Ready }
func isReady(node drain.Node) bool    { return node.Ready }

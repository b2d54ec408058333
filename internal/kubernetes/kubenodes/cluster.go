// Package kubenodes adds Kubernetes to a pool whose cloud does not drain: a member counts as ready
// once its Node is, and is drained before it is removed. Wrap does this for any rollout.Pool.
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

// Connect returns a client, or nil when there is no access. It is called only once Kubernetes is needed.
type Connect func(context.Context) (*drain.Client, error)

// contact is how far one operation has got with Kubernetes. It only moves forward.
type contact int

const (
	notConnected contact = iota
	// connected means that Connect has been called, whether or not it returned a client.
	connected
	// reached means that the API server has answered.
	reached
	// verified means that a machine of ours has matched a Node, so this is the right cluster.
	verified
)

// Cluster is one operation's access to Kubernetes. Calls must not overlap.
type Cluster struct {
	// Peers, if set, lists other machines of the cluster. They vouch for it when none of the pool's own has joined.
	Peers func(context.Context) ([]scaling.Member, error)

	cloud, what string
	connect     Connect
	cloudOnly   bool
	patience    time.Duration

	contact contact
	client  *drain.Client
	// silentSince is set while the API server does not answer.
	silentSince time.Time
	released    bool
	// unjoined is set if the members may never have become Nodes.
	unjoined bool
}

// NewCluster makes no request. cloud is providerid.Scaleway or Exoscale, and what names the pool, like `pool "web"`.
func NewCluster(cloud, what string, policy scaling.Policy, connect Connect) *Cluster {
	patience := min(max(policy.ReadyTimeout, minPatience), maxPatience)
	return &Cluster{cloud: cloud, what: what, connect: connect, cloudOnly: policy.CloudOnly, patience: patience}
}

// NoAccess is the refusal to replace running members that cannot be drained.
func NoAccess(what string) problem.Problem {
	return problem.Errorf("kubernetes", "Replacing running members needs Kubernetes",
		"The members of %s cannot be drained, nor their successors checked. Set `kubernetes` here or on the provider. "+
			"To replace them with no drain and no Node check, set rollout.cloud_only = true.", what)
}

// Available connects if need be. It reports false under cloud_only and with no access.
func (c *Cluster) Available(ctx context.Context) (bool, error) {
	if c.cloudOnly || c.connect == nil {
		return false, nil
	}
	if c.contact == notConnected {
		client, err := c.connect(ctx)
		if err != nil {
			return false, err
		}
		c.client, c.contact = client, connected
	}
	return c.client != nil, nil
}

// DoWithout turns Kubernetes off for the rest of the operation, as cloud_only does.
func (c *Cluster) DoWithout() { c.cloudOnly = true }

// AllowUnjoined is for a pool whose members may never have become Nodes. They are drained if they are, and that none is does not mean the wrong cluster.
func (c *Cluster) AllowUnjoined() { c.unjoined = true }

// Reached reports whether Kubernetes has answered in this operation.
func (c *Cluster) Reached() bool { return c.contact >= reached }

// Released reports whether a failed operation has lifted all its cordons.
func (c *Cluster) Released() bool { return c.released }

// verifyNow fails unless one of the machines is a Node, which shows that this is their cluster. It passes if none of them runs.
func (c *Cluster) verifyNow(ctx context.Context, machines []scaling.Member) error {
	if c.contact == verified || !slices.ContainsFunc(machines, isRunning) {
		return nil
	}
	nodes, err := c.nodesIfAvailable(ctx)
	if nodes == nil {
		return err
	}
	return c.verify(ctx, machines, nodes)
}

func (c *Cluster) verify(ctx context.Context, machines []scaling.Member, nodes byMachine) error {
	isNode := func(m scaling.Member) bool { return len(nodes[key(m)]) > 0 }
	matched := c.contact == verified || c.unjoined || slices.ContainsFunc(machines, isNode)
	if !matched && c.Peers != nil {
		peers, err := c.Peers(ctx)
		if err != nil {
			return err
		}
		matched = slices.ContainsFunc(peers, isNode)
	}
	if matched {
		c.contact = verified
		return nil
	}
	return problem.Errorf("", "This may be the wrong Kubernetes cluster",
		"No member of %s matches the provider ID of any Node, so nothing was drained or removed. Check `kubernetes`, "+
			"and that the cloud controller manager sets provider IDs. If these machines are not Nodes, set rollout.cloud_only = true.", c.what)
}

// Ready returns the IDs, in lower case, of all the cloud's machines that have a Ready
// Node, whatever their pool. It returns nil under cloud_only and with no access.
func (c *Cluster) Ready(ctx context.Context) (map[string]bool, error) {
	nodes, err := c.nodesIfAvailable(ctx)
	if nodes == nil {
		return nil, err
	}
	ready := map[string]bool{}
	for id, own := range nodes {
		ready[id] = slices.ContainsFunc(own, isReady)
	}
	return ready, nil
}

// byMachine holds Nodes by the UUID in their provider ID. A renamed machine has several.
type byMachine map[string][]drain.Node

// nodesIfAvailable returns nil when Kubernetes is not available.
func (c *Cluster) nodesIfAvailable(ctx context.Context) (byMachine, error) {
	available, err := c.Available(ctx)
	if !available {
		return nil, err
	}
	began := time.Now()
	var all []drain.Node
	err = c.call(ctx, func(ctx context.Context) (err error) {
		all, err = c.client.Nodes(ctx)
		return err
	})
	if err != nil {
		if c.silentSince.IsZero() {
			c.silentSince = began
		}
		return nil, err
	}
	c.contact, c.silentSince = max(c.contact, reached), time.Time{}
	nodes := byMachine{}
	for _, node := range all {
		if id, err := providerid.Parse(node.ProviderID); err == nil && id.Cloud == c.cloud {
			nodes[id.UUID] = append(nodes[id.UUID], node)
		}
	}
	return nodes, nil
}

// call bounds a request, which the client would otherwise retry until ctx ends.
func (c *Cluster) call(ctx context.Context, request func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, c.patience)
	defer cancel()
	err := request(limited)
	if err == nil || limited.Err() == nil || ctx.Err() != nil {
		return err
	}
	// Only the cause's words are kept, so that no waiter takes it for its own timeout or tries again.
	return fmt.Errorf("%w within %s (%s). Check `kubernetes`; to go on with no drain and no Node check, set rollout.cloud_only = true",
		ErrUnreachable, c.patience, err.Error())
}

// onNode is call for one of the client's methods that take a Node's name.
func (c *Cluster) onNode(ctx context.Context, method func(context.Context, string) error, node drain.Node) error {
	return c.call(ctx, func(ctx context.Context) error { return method(ctx, node.Name) })
}

func key(m scaling.Member) string     { return strings.ToLower(m.ID) }
func isRunning(m scaling.Member) bool { return m.State == scaling.Ready }
func isReady(node drain.Node) bool    { return node.Ready }

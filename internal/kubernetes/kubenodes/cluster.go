// Package kubenodes ties a pool's members to their Nodes. It holds the access to Kubernetes, counts a member as
// ready only once its Node is, and lifts our cordons and other marks again. Package drain moves the pods.
//
// A member's MachineID, or else its ID, must be its machine's UUID, and its State must be Ready when the machine runs.
package kubenodes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubeapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubemeta"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/providerid"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// How long a request may go unanswered: rollout.ready_timeout, within these bounds.
const (
	minPatience = 3 * time.Second
	maxPatience = 10 * time.Second
)

// Patience is how long a request may go unanswered.
func Patience(policy scaling.Policy) time.Duration {
	return min(max(policy.ReadyTimeout, minPatience), maxPatience)
}

// Denied is the error of a Connect that found no access, which is no failure. It says why.
type Denied string

func (d Denied) Error() string { return string(d) }

// Connect returns a client, or nil when there is no access. It is called only once Kubernetes is needed.
type Connect func(context.Context) (*kubeapi.Client, error)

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
	// What names the pool, like `pool "web"`.
	What string
	// Peers, if set, lists other machines of the cluster. They vouch for it when none of the pool's own has joined.
	Peers func(context.Context) ([]scaling.Member, error)
	// Change, if set, says how the configuration alters the pool's Nodes. It must not write.
	Change func(context.Context) (workloads.Change, error)
	// IsOutage, if set, reports that the members' pods can have nowhere to go, and that the user has allowed for that. It must not write.
	IsOutage func(context.Context) (bool, error)
	// Autoscaled, if set, lists the other pools that an autoscaler may grow. It must not write.
	Autoscaled func(context.Context) ([]Autoscaled, error)
	// Names are those by which allow_outage can name the pool, its own first. AllowsOutage is set if it does.
	Names        []string
	AllowsOutage bool
	// StartupTaints are those that the pool's new Nodes have to shed.
	StartupTaints []kubemeta.Taint
	// LeastVersion is set if the new members of a rollout must have at least its minor version of Kubernetes.
	LeastVersion string
	// CloudDrains is set if the cloud drains a member by itself, which is all that there is without Kubernetes.
	CloudDrains bool
	// ForAction is set for an action, whose cloud_only is not inside `rollout`.
	ForAction bool
	// SubjectIsDown is set if none of the members that an action takes away runs.
	SubjectIsDown bool
	// IsReplaced is set for a deletion after which Terraform creates the pool again.
	IsReplaced bool
	// HasNeverServed is set for the deletion of what an unfinished create has left. Its cluster may not exist yet, so it needs no access.
	HasNeverServed bool

	cloud     string
	connect   Connect
	cloudOnly bool
	patience  time.Duration
	denied    Denied
	warnings  []problem.Problem

	contact contact
	client  *kubeapi.Client
	// silentSince is set while the API server does not answer.
	silentSince time.Time
	// unjoined is set if the members may never have become Nodes.
	unjoined bool
}

// Autoscaled is a pool whose Nodes bear a label with a value.
type Autoscaled struct {
	Label, Value string
	Max          int
	// Change makes one of its Nodes out of one of ours, in case it has none.
	Change workloads.Change
}

// NewCluster makes no request. cloud is providerid.Scaleway or Exoscale, and what names the pool, like `pool "web"`.
func NewCluster(cloud, what string, policy scaling.Policy, connect Connect) *Cluster {
	return &Cluster{cloud: cloud, What: what, connect: connect, cloudOnly: policy.CloudOnly, patience: Patience(policy)}
}

// Available connects if need be. It reports false under cloud_only and with no access.
func (c *Cluster) Available(ctx context.Context) (bool, error) {
	if !c.MayConnect() {
		return false, nil
	}
	if c.contact == notConnected {
		client, err := c.connect(ctx)
		if err != nil && !errors.As(err, &c.denied) {
			return false, c.Explain(err)
		}
		if client != nil {
			c.client = client.WithPatience(c.patience)
		}
		c.contact = connected
	}
	return c.client != nil, nil
}

// DoWithout turns Kubernetes off for the rest of the operation, as cloud_only does.
func (c *Cluster) DoWithout() { c.cloudOnly = true }

// AllowUnjoined is for a pool whose members may never have become Nodes. They are drained if they are, and that none is does not mean the wrong cluster.
func (c *Cluster) AllowUnjoined() { c.unjoined = true }

// Reached reports whether Kubernetes has answered in this operation.
func (c *Cluster) Reached() bool { return c.contact >= reached }

// Client returns nil unless Available has reported true.
func (c *Cluster) Client() *kubeapi.Client {
	if c.cloudOnly {
		return nil
	}
	return c.client
}

// NodeChange asks Change once, since the first write of an apply makes the pool look as configured.
func (c *Cluster) NodeChange(ctx context.Context) (workloads.Change, error) {
	if c.Change == nil {
		return workloads.Change{}, nil
	}
	change, err := c.Change(ctx)
	if err == nil {
		c.Change = func(context.Context) (workloads.Change, error) { return change, nil }
	}
	return change, err
}

// MayConnect reports whether there is any way to Kubernetes to try.
func (c *Cluster) MayConnect() bool { return !c.cloudOnly && c.connect != nil }

// verifyNow fails unless one of the machines is a Node, which shows that this is their cluster. It passes if none of them runs.
func (c *Cluster) verifyNow(ctx context.Context, machines []scaling.Member) error {
	if c.contact == verified || !slices.ContainsFunc(machines, isRunning) {
		return nil
	}
	nodes, err := c.nodesIfAvailable(ctx)
	if nodes == nil {
		return err
	}
	return c.Verify(ctx, machines, nodes)
}

// Verify fails unless one of the machines, or of their peers, is among the Nodes.
func (c *Cluster) Verify(ctx context.Context, machines []scaling.Member, nodes ByMachine) error {
	isNode := func(m scaling.Member) bool { return len(nodes[Key(m)]) > 0 }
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
			"and that the cloud controller manager sets provider IDs. If these machines are not Nodes, set %s = true.", c.What, c.cloudOnlySetting())
}

func (c *Cluster) cloudOnlySetting() string {
	if c.ForAction {
		return "cloud_only"
	}
	return "rollout.cloud_only"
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

// Versions is like Ready, and returns the version of each machine's kubelet.
func (c *Cluster) Versions(ctx context.Context) (map[string]string, error) {
	nodes, err := c.nodesIfAvailable(ctx)
	versions := map[string]string{}
	for id, own := range nodes {
		versions[id] = own[0].Version
	}
	return versions, err
}

// ByMachine holds Nodes by the UUID in their provider ID. A renamed machine has several.
type ByMachine map[string][]kubeapi.Node

// nodesIfAvailable returns nil when Kubernetes is not available.
func (c *Cluster) nodesIfAvailable(ctx context.Context) (ByMachine, error) {
	available, err := c.Available(ctx)
	if !available {
		return nil, err
	}
	began := time.Now()
	all, err := c.client.Nodes(ctx)
	if err != nil {
		if c.silentSince.IsZero() {
			c.silentSince = began
		}
		return nil, c.Explain(err)
	}
	c.contact, c.silentSince = max(c.contact, reached), time.Time{}
	return c.Index(all), nil
}

// Index sorts Nodes by their machines.
func (c *Cluster) Index(all []kubeapi.Node) ByMachine {
	nodes := ByMachine{}
	for _, node := range all {
		if id, err := providerid.Parse(node.ProviderID); err == nil && id.Cloud == c.cloud {
			nodes[id.UUID] = append(nodes[id.UUID], node)
		}
	}
	return nodes
}

// Of returns the Nodes of the members, in their order.
func (nodes ByMachine) Of(members ...scaling.Member) []kubeapi.Node {
	var own []kubeapi.Node
	for _, m := range members {
		own = append(own, nodes[Key(m)]...)
	}
	return own
}

// Explain adds the way out to the error of an API server that does not answer, or refuses the credential.
func (c *Cluster) Explain(err error) error {
	if !errors.Is(err, kubeapi.ErrUnreachable) && !kubeapi.IsRefused(err) {
		return err
	}
	without := "go on with no drain and no Node check"
	if c.CloudDrains {
		without = "let the cloud drain by itself, with no check of pods"
	}
	return fmt.Errorf("%w. Check `kubernetes`; to %s, set %s = true", err, without, c.cloudOnlySetting())
}

// OnNodes calls one of the client's methods for each Node, a few at a time.
func (c *Cluster) OnNodes(ctx context.Context, method func(context.Context, string) error, nodes []kubeapi.Node) error {
	const atOnce = 8
	var calls errgroup.Group
	calls.SetLimit(atOnce)
	var silent atomic.Bool
	for _, node := range nodes {
		calls.Go(func() error {
			if silent.Load() {
				return nil // the others would each wait as long
			}
			err := method(ctx, node.Name)
			silent.CompareAndSwap(false, errors.Is(err, kubeapi.ErrUnreachable))
			return err
		})
	}
	return c.Explain(calls.Wait())
}

// Key is how a member is found among Nodes.
func Key(m scaling.Member) string     { return strings.ToLower(cmp.Or(m.MachineID, m.ID)) }
func isRunning(m scaling.Member) bool { return m.State == scaling.Ready }
func isReady(node kubeapi.Node) bool  { return node.Ready }

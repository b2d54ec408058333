package kapsule

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

// Node is a node as the API shows it.
type Node struct {
	Region       string            `json:"region"`
	ID           string            `json:"id"`
	ClusterID    string            `json:"cluster_id"`
	CreatedAt    time.Time         `json:"created_at"`
	UpdatedAt    time.Time         `json:"updated_at"`
	PoolID       string            `json:"pool_id"`
	Status       string            `json:"status"`
	Conditions   map[string]string `json:"conditions"`
	Name         string            `json:"name"`
	PublicIPv4   string            `json:"public_ip_v4"`
	PublicIPv6   *string           `json:"public_ip_v6"`
	ProviderID   string            `json:"provider_id"`
	ErrorMessage string            `json:"error_message"`
	// The API does not show these on a node.
	NodeType string `json:"-"`
	Version  string `json:"-"`
}

type node struct {
	Node
	pool   *pool
	server *core.ManagedServer
	// A node is launched, then listed, then has joined, and is at last leaving.
	launched, listed, joined, leaving bool
	// stalled means that a boot rule keeps it from joining.
	stalled bool
	// patching is true while it is being upgraded in place.
	patching bool
	// givenUp means that it has been in creation_error for so long that its pool no longer waits for it.
	givenUp bool
	// shortage says why it has no machine.
	shortage string
	// lowersSize means that the pool's size drops when it is gone.
	lowersSize bool
	// removal indexes its record, once it is leaving.
	removal  int
	draining bool
	// evicting is true while it waits for FinishDrain.
	evicting bool
}

// Reason is why a node was removed.
type Reason string

// The reasons. The first four drain the node.
const (
	NodeDeleted    Reason = "delete_node"
	NodeReplaced   Reason = "replace_node"
	Upgraded       Reason = "upgrade"
	ScaledDown     Reason = "autoscaler"
	Shrunk         Reason = "shrink"
	PoolDeleted    Reason = "delete_pool"
	ClusterDeleted Reason = "delete_cluster"
)

// Removal records a node that began to leave.
type Removal struct {
	NodeID   string `json:"node_id"`
	NodeName string `json:"node_name"`
	NodeType string `json:"node_type"`
	PoolID   string `json:"pool_id"`
	PoolName string `json:"pool_name"`
	// Status is the one that the node had until then.
	Status string `json:"status"`
	Reason Reason `json:"reason"`
	// Drained turns false if the pool goes while the drain is still running.
	Drained bool      `json:"drained"`
	Time    time.Time `json:"time"`
}

// nodeName shortens both names by the same amount, and fills up to 46 characters with the ID.
func nodeName(cluster, pool, id string) string {
	const room, length = 34, 46
	c, p := []rune(cluster), []rune(pool)
	for turn := 0; len(c)+len(p) > room; turn++ {
		if turn%2 == 0 && len(c) > 1 || len(p) <= 1 {
			c = c[:len(c)-1]
		} else {
			p = p[:len(p)-1]
		}
	}
	name := []rune(fmt.Sprintf("scw-%s-%s-%s", string(c), string(p), strings.ReplaceAll(id, "-", "")))
	return string(name[:min(length, len(name))])
}

func (k *Kapsule) newNode(p *pool, shortage string) *node {
	id := k.world.NewID()
	return &node{pool: p, shortage: shortage, Node: Node{
		Region: p.Region, ID: id, ClusterID: p.ClusterID, PoolID: p.ID, NodeType: p.NodeType, Version: p.Version,
		Name: nodeName(p.cluster.Name, p.Name, id),
	}}
}

func (k *Kapsule) setStatus(n *node, status, message string) {
	n.Status, n.ErrorMessage, n.UpdatedAt = status, message, k.world.Stamp()
	switch status {
	case StatusDeleting:
	case StatusCreating:
		n.Conditions = map[string]string{"Creating": "True", "Ready": "False"}
	case StatusReady:
		n.Conditions = map[string]string{"DiskPressure": "False", "MemoryPressure": "False", "PIDPressure": "False", "Ready": "True"}
		n.joined = true
	case StatusCreationError:
		n.Conditions = map[string]string{"Ready": "False"}
		k.world.After(giveUpTime, func() {
			n.givenUp = true
			k.reconcile(n.pool)
		})
	default:
		n.Conditions = map[string]string{"Ready": "False"}
	}
}

// launch takes a node through being listed, getting a server and booting.
func (k *Kapsule) launch(n *node) {
	n.launched = true
	k.world.After(nodeListedTime, func() {
		if n.leaving {
			return
		}
		n.listed = true
		k.setStatus(n, StatusCreating, "")
		n.CreatedAt = n.UpdatedAt
		k.nodes.Add(n.ID, n)
		k.world.After(nodeServerTime, func() { k.provision(n) })
	})
}

func (k *Kapsule) provision(n *node) {
	if n.leaving {
		return
	}
	rule := k.bootRuleFor(n)
	if failure := cmp.Or(n.shortage, rule.Error); failure != "" {
		k.setStatus(n, StatusCreationError, failure)
		return
	}
	k.giveServer(n)
	if n.stalled = rule.Stall; !n.stalled {
		k.boot(n)
	}
}

func (k *Kapsule) boot(n *node) {
	wait := nodeBootTime
	if n.pool.first {
		wait = firstNodeBootTime
	}
	k.world.After(wait, func() {
		if n.Status == StatusCreating && !n.leaving {
			k.setStatus(n, StatusReady, "")
			k.reconcile(n.pool)
		}
	})
}

func (k *Kapsule) startRemoval(n *node, reason Reason) {
	n.leaving = true
	if !n.listed {
		k.removeNode(n)
		return
	}
	n.draining = slices.Contains([]Reason{NodeDeleted, NodeReplaced, Upgraded, ScaledDown}, reason) ||
		reason == Shrunk && k.world.Modes.ShrinkDrains == core.On
	n.removal = len(k.removals)
	k.removals = append(k.removals, Removal{
		NodeID: n.ID, NodeName: n.Name, NodeType: n.NodeType, PoolID: n.PoolID, PoolName: n.pool.Name,
		Status: n.Status, Reason: reason, Drained: n.draining, Time: k.world.Now(),
	})
	k.setStatus(n, StatusDeleting, n.ErrorMessage)
	if k.needsRealDrain(n, reason) {
		n.evicting = true
		return
	}
	var drain time.Duration
	if n.draining {
		drain = min(k.drainTime, n.pool.gracePeriod())
	}
	k.world.After(drain, func() { k.deleteDrained(n) })
}

func (k *Kapsule) deleteDrained(n *node) {
	n.draining = false
	k.world.After(nodeDeleteTime, func() {
		k.removeNode(n)
		k.reconcile(n.pool)
	})
}

func (k *Kapsule) cutDrainShort(n *node) {
	if n.draining {
		k.removals[n.removal].Drained = false
	}
}

func (k *Kapsule) removeNode(n *node) {
	p := n.pool
	if n.lowersSize {
		n.lowersSize = false
		k.dropSize(p)
	}
	p.members = slices.DeleteFunc(p.members, func(member *node) bool { return member == n })
	k.nodes.Delete(n.ID)
}

func (k *Kapsule) listNodes(r *core.Request, c *cluster) (any, error) {
	poolID := r.Query.Get("pool_id")
	matching := slices.DeleteFunc(k.nodes.Listed(), func(n *node) bool {
		return n.ClusterID != c.ID || poolID != "" && n.PoolID != poolID
	})
	nodes, total, err := page(r, matching, func(n *node) sortable {
		return sortable{n.Name, n.Status, n.Version, n.CreatedAt, n.UpdatedAt}
	})
	return struct {
		Total int     `json:"total_count"`
		Nodes []*node `json:"nodes"`
	}{total, nodes}, err
}

func (k *Kapsule) findNode(r *core.Request) (*node, error) {
	n := k.nodes.Get(r.ID())
	if n == nil || n.Region != r.Region() {
		return nil, core.NotFound("node", r.ID())
	}
	return n, nil
}

func (k *Kapsule) getNode(r *core.Request) (any, error) { return k.findNode(r) }

// changeNode wraps a write that answers with the node.
func (k *Kapsule) changeNode(change func(*node) error) core.Handler {
	return func(r *core.Request) (any, error) {
		n, err := k.findNode(r)
		switch {
		case err != nil:
		case n.pool.holds > 0:
			err = n.pool.checkNotHeld()
		case n.leaving:
			err = k.world.Refuse(core.Refusal{Resource: "node", ID: n.ID, State: n.Status, Help: "the node is being deleted"})
		case n.Status == StatusLocked:
			err = core.Locked("node", n.ID)
		default:
			if err = k.poolTakesWrites(n.pool); err == nil {
				err = change(n)
			}
		}
		return n, err
	}
}

func (k *Kapsule) deleteNode(n *node) error {
	p := n.pool
	if err := k.checkResize(p); err != nil {
		return err
	}
	if !k.pinned(&p.Pool) && k.target(p) <= p.MinSize && k.world.Modes.DeleteNodeAtMin == core.Refuse {
		return core.Invalid("node_id", "the pool is at its min_size of %d", p.MinSize)
	}
	if k.world.Modes.DeleteNodeSizeDrop == core.Delayed {
		n.lowersSize = k.target(p) > k.lowestSize(p)
	} else {
		k.dropSize(p)
	}
	p.UpdatedAt = k.world.Stamp()
	k.startRemoval(n, NodeDeleted)
	k.startScaling(p)
	return nil
}

func (k *Kapsule) replaceNode(n *node) error {
	k.startRemoval(n, NodeReplaced)
	k.startScaling(n.pool)
	return nil
}

func (k *Kapsule) rebootNode(n *node) error {
	if !n.joined {
		return k.world.Refuse(core.Refusal{Resource: "node", ID: n.ID, State: n.Status, Help: "the node has not started yet"})
	}
	k.setStatus(n, StatusRebooting, "")
	if k.realDrains == NoRealDrains {
		k.rebootAfter(n, min(k.drainTime, n.pool.gracePeriod()))
	} else {
		n.evicting = true
	}
	return nil
}

func (k *Kapsule) rebootAfter(n *node, drain time.Duration) {
	k.world.After(drain+nodeRebootTime, func() {
		if n.Status == StatusRebooting {
			k.setStatus(n, StatusReady, "")
			k.reconcile(n.pool)
		}
	})
}

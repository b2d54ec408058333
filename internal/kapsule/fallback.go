package kapsule

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// shortage is a type that the cloud could not supply, and its word on why.
type shortage struct{ nodeType, reason string }

func (z *zonePools) isSoldOut(nodeType string) bool {
	return slices.ContainsFunc(z.soldOut, func(s shortage) bool { return scaleway.SameType(s.nodeType, nodeType) })
}

// nextType returns the first of the configured types that has not failed yet, or "" if all have.
func (z *zonePools) nextType() string {
	for _, nodeType := range append([]string{z.spec.NodeType}, z.spec.Fallbacks...) {
		if !z.isSoldOut(nodeType) {
			return nodeType
		}
	}
	return ""
}

// giveUpOn sends the zone's new nodes to the next type. That has no target yet, unless a current pool has it.
func (z *zonePools) giveUpOn(nodeType, reason string) {
	if z.isSoldOut(nodeType) {
		return
	}
	nodeType = scaleway.InstanceType(nodeType)
	z.soldOut = append(z.soldOut, shortage{nodeType, reason})
	next := z.nextType()
	z.targetID = pick.Value(pick.First(z.pools(), func(p *Pool) bool { return z.isCurrent(p) && scaleway.SameType(p.NodeType, next) })).ID
	if next != "" {
		z.Warn(problem.Warnf("fallback_node_types", fmt.Sprintf("Pool %q falls back from %s to %s in %s", z.spec.Name, nodeType, next, z.zone),
			"Scaleway could not supply %s: %s", nodeType, reason))
	}
}

// mayFallBack reports a node that another type could stand in for. How Kapsule words a shortage is not documented, so any
// node that it could not create counts as one. A node that was created and does not become ready, or a quota, does not.
func (d *Driver) mayFallBack(m scaling.Member) bool {
	return len(d.spec.Fallbacks) > 0 && (m.Unlisted || m.State == scaling.Failed) && !m.OverQuota
}

// giveUpOnTypesOf follows the removal of nodes that Kapsule could not supply.
func (d *Driver) giveUpOnTypesOf(leaving []scaling.Member) {
	for _, m := range leaving {
		pool := d.pool(d.poolOf[m.ID])
		if pool == nil || !m.HasFallback || !m.Broken() || m.Outdated {
			continue
		}
		reason := m.Detail
		if m.State != scaling.Failed {
			reason = fmt.Sprintf("no node appeared within %s (rollout.ready_timeout)", d.spec.Policy.ReadyTimeout)
		}
		d.zoneOf(pool.ID).giveUpOn(pool.NodeType, reason)
	}
}

// addOfAnyType orders n nodes, and goes on to the next type for as long as Kapsule refuses for lack of stock.
func (z *zonePools) addOfAnyType(ctx context.Context, n int) error {
	for z.nextType() != "" {
		nodeType := z.nextType()
		if target := z.target(); target != nil {
			nodeType = target.NodeType
		}
		err := z.add(ctx, n)
		if len(z.spec.Fallbacks) == 0 || !scaleway.IsOutOfStock(err) {
			return err
		}
		z.giveUpOn(nodeType, "it is out of stock")
	}
	var reasons strings.Builder
	for _, s := range z.soldOut {
		fmt.Fprintf(&reasons, "\n  - %s: %s", s.nodeType, s.reason)
	}
	return problem.Errorf("fallback_node_types", fmt.Sprintf("No node type of %s can be had in %s", z.what(), z.zone),
		"Each was tried:%s\n\nTry again later, or add another type to fallback_node_types.", &reasons)
}

// preferTargetWithNodes passes the part of the target on if it is missing or empty, so that an empty one can be deleted.
func (z *zonePools) preferTargetWithNodes() {
	for _, sibling := range z.siblings() {
		if target := z.target(); target == nil || target.Size == 0 && sibling.Size > 0 {
			z.targetID = sibling.ID
		}
	}
}

// deleteFailedAttempts follows a failure. It leaves the resource at least one pool, which carries its marks.
func (d *Driver) deleteFailedAttempts(ctx context.Context) error {
	failed := pick.Where(d.owned(), func(p *Pool) bool {
		return d.isCurrent(p) && p.Size == 0 && !p.inState && d.zoneOf(p.ID).isSoldOut(p.NodeType)
	})
	if len(failed) > 0 && len(failed) == len(d.owned()) {
		failed = failed[1:]
	}
	if len(failed) == 0 {
		return nil
	}
	err := d.deletePools(ctx, func(p *Pool) bool {
		return p.Size == 0 && slices.ContainsFunc(failed, func(attempt *Pool) bool { return attempt.ID == p.ID })
	})
	if _, stillGoing := errors.AsType[*cloudapi.WaitError](err); stillGoing {
		return nil
	}
	return err
}

// FallbackWarnings says which of the pools have a fallback type.
func (o Owned) FallbackWarnings(nodeType string) (warnings []problem.Problem) {
	for _, p := range o.Standing() {
		if actual := scaleway.InstanceType(p.NodeType); p.FallbackFor != "" && !scaleway.SameType(actual, nodeType) {
			warnings = append(warnings, problem.Warnf("fallback_node_types", fmt.Sprintf("Pool %q uses the fallback type %s in %s", p.Name, actual, p.Zone),
				"Scaleway could not supply %s there, so the pool has %s of this type in its place. The next rollout tries %[1]s again. "+
					"To start one, change rollout.triggers.", p.FallbackFor, problem.Count(p.Size, "node")))
		}
	}
	return warnings
}

package group

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// The gate lets one control-plane server go at a time, and only while all the others are healthy.
// Terraform updates the groups in parallel, so each has a gate of its own, and those of one process share a plane.

// standing is something that a group does in this run, and that the other groups' gates have to allow for.
type standing int

const (
	// expectAServer groups should have one, so they are unhealthy without.
	expectAServer standing = iota
	// startAServer groups create or repair theirs, which is worth waiting for.
	startAServer
	// finishARemoval groups complete one that an earlier run began.
	finishARemoval
	// areDestroyed groups are being destroyed right now.
	areDestroyed
	// haveFailed groups did not complete a replacement or a repair.
	haveFailed
)

// plane is what this run knows of one cluster's control plane.
type plane struct {
	// turn is held from before a server goes until its successor is healthy.
	turn chan struct{}
	// sizeToKeep is how many servers it had before a group was deleted for its replacement. Only the holder of the turn uses it.
	sizeToKeep int

	mu     sync.Mutex
	groups map[standing][]string
}

func newPlane() *plane { return &plane{turn: make(chan struct{}, 1), groups: map[standing][]string{}} }

func (s *Service) plane(cluster kops.Cluster) *plane {
	p, _ := s.planes.LoadOrStore(ClusterKey(cluster), newPlane())
	return p.(*plane)
}

func (p *plane) set(group string, what standing, holds bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.groups[what] = pick.Where(p.groups[what], func(name string) bool { return name != group })
	if holds {
		p.groups[what] = append(p.groups[what], group)
	}
}

func (p *plane) groupsThat(what standing) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.groups[what])
}

func (p *plane) checkNotFailed() error {
	if failed := p.groupsThat(haveFailed); len(failed) > 0 {
		return fmt.Errorf("nothing was replaced, because control-plane group %q failed earlier in this apply; fix that, then apply again", failed[0])
	}
	return nil
}

// phase is how far one group has come through the gate.
type phase int

const (
	outside phase = iota
	// holdingTurn groups are checking the others.
	holdingTurn
	// passed groups still hold the turn, and have been allowed to take a server away.
	passed
)

// gate is one group's way through the plane.
type gate struct {
	plane *plane
	group string
	phase phase
	// sole is set when the group has passed with the cluster's only control-plane server.
	sole bool
}

func (g *gate) takeTurn(ctx context.Context) error {
	if g.phase != outside {
		return nil
	}
	select {
	case g.plane.turn <- struct{}{}:
		g.phase = holdingTurn
		return nil
	case <-ctx.Done():
		return &cloudapi.WaitError{Pending: "another control-plane group to finish", Cause: ctx.Err()}
	}
}

func (g *gate) giveUpTurn() {
	if g.phase != outside {
		g.phase = outside
		<-g.plane.turn
	}
}

// leave ends the group's part, and tells those that wait of a failure. Being refused is not
// a failure: the unhealthy group may be next in line, and its update may fix it.
func (g *gate) leave(outcome error) {
	if outcome != nil && (g.phase == passed || slices.Contains(g.plane.groupsThat(startAServer), g.group)) {
		g.plane.set(g.group, haveFailed, true)
	}
	g.plane.set(g.group, finishARemoval, false)
	g.plane.set(g.group, areDestroyed, false)
	g.giveUpTurn()
}

// verdict is what a group does after it has checked the others.
type verdict int

const (
	pass verdict = iota
	// giveWay lets another group finish its removal, without which this one's peers cannot be healthy.
	giveWay
	keepWaiting
	refuse
)

// decide judges a check that has found trouble or not. sawDestroy is set if a group was being destroyed when it began.
func (g *gate) decide(healthy, sawDestroy, timeIsUp bool) verdict {
	finishing := g.plane.groupsThat(finishARemoval)
	switch {
	case healthy:
		return pass
	case timeIsUp:
		return refuse
	case len(finishing) > 0 && !slices.Contains(finishing, g.group) && g.phase != passed:
		return giveWay
	case sawDestroy || len(g.plane.groupsThat(startAServer)) > 0:
		return keepWaiting
	}
	return refuse
}

// tellOtherGroups tells the gates of other groups what this one, with these members, is about to do.
func (r *Driver) tellOtherGroups(members []*Member) {
	if !r.isControlPlane() {
		return
	}
	wantsServer := r.sizeRule().Target(0) > 0
	r.gate.plane.set(r.ref.Name, expectAServer, wantsServer)
	r.gate.plane.set(r.ref.Name, startAServer, wantsServer && !slices.ContainsFunc(members, (*Member).running))
	r.gate.plane.set(r.ref.Name, finishARemoval, slices.ContainsFunc(members, (*Member).leaving))
}

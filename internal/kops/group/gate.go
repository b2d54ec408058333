package group

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/lifecycle"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/rollout"
)

// The gate lets one control-plane server go at a time, and only while all the others are healthy.
// Terraform updates the groups in parallel, so each has a gate of its own, and they share a plane.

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

// announce tells the gates of other groups what this one, with these members, is about to do.
func (r *Driver) announce(members []*Member) {
	if !r.isControlPlane() {
		return
	}
	wantsServer := r.sizeRule().Target(0) > 0
	r.gate.plane.set(r.ref.Name, expectAServer, wantsServer)
	r.gate.plane.set(r.ref.Name, startAServer, wantsServer && !slices.ContainsFunc(members, (*Member).running))
	r.gate.plane.set(r.ref.Name, finishARemoval, slices.ContainsFunc(members, (*Member).leaving))
}

// holdBackOtherGroups begins a destroy: it waits for a replacement that is under way, and keeps others from
// starting. It asks nothing of the control plane's health, and destroys do not wait for each other.
func (r *Driver) holdBackOtherGroups(ctx context.Context) error {
	if !r.destroying || !r.isControlPlane() || slices.Contains(r.gate.plane.groupsThat(areDestroyed), r.ref.Name) {
		return nil
	}
	r.gate.plane.set(r.ref.Name, expectAServer, false)
	if err := r.gate.takeTurn(ctx); err != nil {
		return err
	}
	r.gate.plane.set(r.ref.Name, areDestroyed, true)
	r.gate.giveUpTurn()
	return nil
}

// ErrOutage refuses to take away a cluster's only control-plane server.
var ErrOutage = problem.Errorf("rollout.max_unavailable", "This takes the whole control plane down",
	"The group holds the cluster's only control-plane server, so the Kubernetes API is down until a successor is up. "+
		"To accept that, set rollout.max_unavailable = 1.")

// passGate returns once the victims may go.
func (r *Driver) passGate(ctx context.Context, victims []*Member) error {
	if !r.isControlPlane() || r.Operation != lifecycle.Update || !slices.ContainsFunc(victims, (*Member).running) {
		return nil
	}
	if len(victims) > 1 {
		return fmt.Errorf("%d control-plane servers of %s would go at once; remove them one by one with the action kubepool_kops_delete_server",
			len(victims), r.ref.what())
	}
	var deadline time.Time
	for {
		if err := r.gate.takeTurn(ctx); err != nil {
			return err
		}
		if deadline.IsZero() {
			r.report(ctx, "Checking the rest of the control plane")
			deadline = time.Now().Add(r.spec.Policy.ReadyTimeout)
		}
		sawDestroy := len(r.gate.plane.groupsThat(areDestroyed)) > 0
		sole, trouble, err := r.awaitHealthyPeers(ctx, victims[0])
		if err != nil {
			return err
		}
		switch r.gate.decide(len(trouble) == 0, sawDestroy, time.Now().After(deadline)) {
		case pass:
			if sole && !r.spec.AllowOutage {
				return ErrOutage
			}
			r.gate.phase, r.gate.sole = passed, sole
			return nil
		case giveWay:
			r.gate.giveUpTurn()
		case refuse:
			return fmt.Errorf("%s %w, because the rest of the control plane is not healthy: %s. Fix that first",
				describe(victims[0].Server), rollout.ErrRefused, strings.Join(trouble, "; "))
		}
	}
}

// awaitHealthyPeers polls for as long as a list or a health check may lag. sole says that there are no peers.
func (r *Driver) awaitHealthyPeers(ctx context.Context, victim *Member) (sole bool, trouble []string, err error) {
	_, err = r.kops.Waiter.Appears(ctx, func(ctx context.Context) (_ bool, err error) {
		if err := r.gate.plane.checkNotFailed(); err != nil {
			return false, err
		}
		trouble = nil
		for _, name := range r.gate.plane.groupsThat(areDestroyed) {
			trouble = append(trouble, fmt.Sprintf("group %q is being destroyed", name))
		}
		if len(trouble) == 0 {
			sole, trouble, err = r.examinePeers(ctx, victim)
		}
		return len(trouble) == 0, err
	})
	return sole, trouble, err
}

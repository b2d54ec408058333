package group

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"
	instance "github.com/scaleway/scaleway-sdk-go/api/instance/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops/turn"
	"github.com/kubepool/terraform-provider-kubepool/internal/lifecycle"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/rollout"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// A control-plane server may go once its group has two turns: that of this process (gate.go), and that of the cluster (package turn).

// ErrOutage refuses to take away a cluster's only control-plane server.
var ErrOutage = problem.Errorf("rollout.max_unavailable", "This takes the whole control plane down",
	"The group holds the cluster's only control-plane server, so the Kubernetes API is down until a successor is up. "+
		"To accept that, set rollout.max_unavailable = 1.")

func (r *Driver) needsGate(victims []*Member) bool {
	return r.isControlPlane() && r.Operation == lifecycle.Update && slices.ContainsFunc(victims, (*Member).running)
}

// passGate returns once the victims may go.
func (r *Driver) passGate(ctx context.Context, victims []*Member) error {
	if !r.needsGate(victims) {
		return nil
	}
	if len(victims) > 1 {
		return fmt.Errorf("%d control-plane servers of %s would go at once; remove them one by one with the action kubepool_kops_delete_server",
			len(victims), r.ref.what())
	}
	var deadline time.Time
	for {
		if err := r.takeTurnInProcess(ctx); err != nil {
			return err
		}
		if deadline.IsZero() {
			r.report(ctx, "Checking the rest of the control plane")
			deadline = time.Now().Add(r.spec.Policy.ReadyTimeout)
		}
		sawDestroy := len(r.gate.plane.groupsThat(areDestroyed)) > 0
		others, err := r.takeTurnInCluster(ctx, victims[0])
		if err != nil {
			return err
		}
		switch r.gate.decide(len(others.trouble) == 0, sawDestroy, time.Now().After(deadline)) {
		case pass:
			return r.holdTurn(ctx, victims[0], others.sole)
		case giveWay:
			r.gate.giveUpTurn()
		case refuse:
			return fmt.Errorf("%s %w, because the rest of the control plane is not healthy: %s. Fix that first",
				describe(victims[0].Server), rollout.ErrRefused, strings.Join(others.trouble, "; "))
		case keepWaiting:
		}
	}
}

func (r *Driver) takeTurnInProcess(ctx context.Context) error {
	if r.gate.phase == outside {
		// The group whose turn it is would wait for a claim of ours, while we wait for that group.
		if err := r.claim.drop(ctx); err != nil {
			return err
		}
	}
	return r.gate.takeTurn(ctx)
}

// takeTurnInCluster returns once the victim bears the only claim and the others are healthy, or with trouble that no run is fixing.
func (r *Driver) takeTurnInCluster(ctx context.Context, victim *Member) (others peerReport, err error) {
	err = r.kops.Waiter.Until(ctx, func(poll context.Context) (string, error) {
		if err := r.gate.plane.checkNotFailed(); err != nil {
			return "", err
		}
		var view turn.View
		view, others, err = r.viewControlPlane(poll, victim)
		if err != nil || others.sole {
			return "", err
		}
		switch r.contender.Next(view) {
		case turn.Pass, turn.Refuse:
			r.actBy = view.Own.ActBy(view.Written)
			return "", nil
		case turn.Write:
			err = r.claim.put(ctx, victim.ID, view.Own.Rank)
		case turn.Withdraw:
			err = r.claim.drop(ctx)
		case turn.Wait:
		}
		return others.pending(), err
	})
	return others, err
}

func (r *Driver) viewControlPlane(ctx context.Context, victim *Member) (view turn.View, others peerReport, err error) {
	view.Own, view.Written = r.claim.current()
	view.Began = time.Now()
	others, err = r.examinePeers(ctx, victim)
	if err != nil {
		return view, others, err
	}
	// The victim comes last, since another group's write to its tags may have erased the claim.
	own, err := r.server(ctx, victim.ID)
	if err != nil {
		return view, others, err
	}
	if own == nil {
		return view, others, fmt.Errorf("%s was deleted while it waited for another control-plane server to be replaced; apply again", describe(victim.Server))
	}
	r.noteRetagged(victim, own) // the next look reads its roster
	view.Ended, view.Standing = time.Now(), r.claim.isOn(own.Tags)
	view.Claims, view.Healthy, view.Vacant = others.claims, len(others.trouble) == 0, others.vacant
	return view, others, r.run.YieldTo(readMarks(own.Tags).Run, r.ref.what())
}

func (r *Driver) holdTurn(ctx context.Context, victim *Member, sole bool) error {
	if sole && !r.spec.AllowOutage {
		return ErrOutage
	}
	r.gate.phase, r.gate.sole = passed, sole
	if own, _ := r.claim.current(); sole || own.Rank == turn.Holding {
		return nil
	}
	return r.claim.put(ctx, victim.ID, turn.Holding)
}

// powerOffInTurn checks the control plane again, since a drain may be long, and stops the victim before that check is out of date.
func (r *Driver) powerOffInTurn(ctx context.Context, victims []*Member) error {
	if !r.needsGate(victims) {
		return nil
	}
	if err := r.passGate(ctx, victims); err != nil || r.gate.sole {
		return err
	}
	inTurn, cancel := context.WithDeadline(ctx, r.actBy)
	defer cancel()
	err := r.act(inTurn, victims[0].Server, instance.ServerActionPoweroff)
	if err != nil && inTurn.Err() != nil && ctx.Err() == nil {
		return fmt.Errorf("%s did not accept a power-off before its lock on the control plane expired; apply again", describe(victims[0].Server))
	}
	return err
}

// claimWhileStarting tells runs in other processes that a server which is not healthy yet is worth waiting for.
func (r *Driver) claimWhileStarting(ctx context.Context, server string) error {
	if !r.isControlPlane() || r.Operation != lifecycle.Update || r.gate.sole {
		return nil
	}
	return r.claim.put(ctx, server, turn.Holding)
}

// holdBackOtherGroups begins a destroy: it waits for a replacement that is under way, and keeps others from
// starting. Unless an apply deletes the group, it asks nothing of the control plane's health, and destroys do not wait for each other.
func (r *Driver) holdBackOtherGroups(ctx context.Context) error {
	if !r.destroying || !r.isControlPlane() || slices.Contains(r.gate.plane.groupsThat(areDestroyed), r.ref.Name) {
		return nil
	}
	r.gate.plane.set(r.ref.Name, expectAServer, false)
	if err := r.gate.takeTurn(ctx); err != nil {
		return err
	}
	if r.spec.Cause == scaling.Removal {
		if err := r.checkQuorum(ctx); err != nil {
			return err
		}
	}
	r.gate.plane.set(r.ref.Name, areDestroyed, true)
	if r.spec.Cause != scaling.Removal {
		r.gate.giveUpTurn()
	}
	if err := r.holdBackOtherProcesses(ctx); err != nil {
		tflog.Warn(ctx, "The destroy does not wait for other runs: "+err.Error())
	}
	return ctx.Err()
}

func (r *Driver) holdBackOtherProcesses(ctx context.Context) error {
	own, err := r.servers(ctx, cloudapi.Fresh)
	if err != nil || len(own) == 0 {
		return err
	}
	claimed := false
	return r.kops.Waiter.Until(ctx, func(poll context.Context) (string, error) {
		view := turn.View{Began: time.Now()}
		peers, _, err := r.readPeers(poll, own[0].ID)
		if err != nil {
			return "", err
		}
		view.Claims, view.Ended = claimsOn(peers), time.Now()
		if slices.ContainsFunc(r.contender.Alive(view), func(c turn.Claim) bool { return c.Rank == turn.Holding }) {
			claimed = false
			return "another run to finish with its control-plane server", r.claim.drop(ctx)
		}
		if claimed || len(peers) == 0 {
			return "", nil
		}
		claimed = true
		return "the other control-plane groups to see this destroy", r.claim.put(ctx, own[0].ID, turn.Destroying)
	})
}

package group

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	instance "github.com/scaleway/scaleway-sdk-go/api/instance/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops/turn"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
)

// An apply may delete a control-plane group only if more than half of the control plane stays healthy, which etcd needs.
// Such deletions hold the turn of their process, so they go one by one.

// quorum is how a control plane would stand without one group.
type quorum struct {
	// size counts that group's servers, and one for each group that should have a server and has none.
	size, healthy int
	trouble       []string
}

func (q quorum) holds() bool { return q.healthy > q.size/2 }

// checkQuorum waits while the successor of another group is on its way, and refuses if the quorum would not hold.
func (r *Driver) checkQuorum(ctx context.Context) error {
	own, err := r.members(ctx, cloudapi.Fresh)
	hasServed := func(m *Member) bool { return m.running() && !m.marks.Creating }
	if err != nil || !slices.ContainsFunc(own, hasServed) {
		return err
	}
	var q quorum
	began, plane := time.Now(), r.gate.plane
	err = r.kops.Waiter.Until(ctx, func(ctx context.Context) (string, error) {
		q, err = r.countQuorum(ctx, own)
		q.size = max(q.size, plane.sizeToKeep)
		patience := time.Duration(0)
		switch {
		case err != nil || q.holds() || plane.checkNotFailed() != nil:
		case len(plane.groupsThat(startAServer)) > 0:
			patience = r.spec.Policy.ReadyTimeout
		case plane.sizeToKeep > 0:
			patience = r.kops.Waiter.Lateness() // Terraform is about to create the successor, unless -parallelism keeps it from that
		}
		if time.Since(began) >= patience {
			return "", err
		}
		return "the rest of the control plane", nil
	})
	switch {
	case err != nil && (ctx.Err() != nil || !r.kubernetes.AllowsOutage):
		return err
	case err == nil && !q.holds():
		err = r.kubernetes.Refuse(q.refusal(r.ref.what()))
	default:
		err = nil
	}
	if err == nil && r.Replaced {
		plane.sizeToKeep = q.size
	}
	return err
}

func (r *Driver) countQuorum(ctx context.Context, own []*Member) (q quorum, err error) {
	all, names, err := r.readPeers(ctx, "")
	if err != nil {
		return q, err
	}
	q.trouble = vacancies(all, names)
	q.size = len(all) + len(q.trouble)
	others := pick.Where(all, func(server *instance.Server) bool {
		return !slices.ContainsFunc(own, func(m *Member) bool { return m.ID == server.ID })
	})
	if len(others) == 0 {
		return q, nil
	}
	peers, err := r.locateAll(ctx, others, cloudapi.Fresh)
	if err != nil {
		return q, err
	}
	diagnose, err := r.healthCheck(ctx, slices.Concat(peers, own))
	if err != nil {
		return q, err
	}
	for _, peer := range peers {
		fault := diagnose(peer)
		switch {
		case !peer.running():
			fault = "is " + string(peer.State)
		case peer.marks.turn != "" && turn.Parse(peer.marks.turn).Rank == turn.Destroying:
			fault = "is being deleted by another run"
		}
		if fault == "" {
			q.healthy++
		} else {
			q.trouble = append(q.trouble, describe(peer.Server)+" "+fault)
		}
	}
	return q, nil
}

func (q quorum) refusal(what string) problem.Problem {
	trouble := ""
	if len(q.trouble) > 0 {
		trouble = fmt.Sprintf(" (%s)", strings.Join(q.trouble, "; "))
	}
	return problem.Errorf("", "Deleting "+what+" would cost the control plane its quorum",
		"Of its %s, %d would be left healthy%s, so the Kubernetes API would be down. The group is kept.\n\n"+
			"To get new servers, change rollout.triggers. To give the resource another address, add a `moved` block. "+
			"If other groups are being replaced, apply again once their new servers have joined.", problem.Count(q.size, "server"), q.healthy, trouble)
}

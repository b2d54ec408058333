package group

import (
	"context"
	"fmt"
	"slices"

	instance "github.com/scaleway/scaleway-sdk-go/api/instance/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops/turn"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// Etcd volumes show that a control-plane group should have a server. A group with none would
// vanish with its server, so it is on a roster: the other groups' servers bear its name.

// joinRoster puts the group's name on the other servers, and returns their groups' names for its own server to bear.
func (r *Driver) joinRoster(ctx context.Context) (others []string, err error) {
	if !r.isControlPlane() {
		return nil, nil
	}
	volumes, err := r.kops.Volumes(ctx, r.ref.Cluster.Scope, cloudapi.Cached)
	if err != nil || slices.ContainsFunc(volumes, func(v *kops.Volume) bool { return r.ref.tagged(v.Tags) && isEtcd(v) }) {
		return nil, err
	}
	peers, err := r.editRoster(ctx, func(m *marks) {
		// A server that is being created reads the roster for itself at the end, and our write could undo its last one.
		if !m.Creating && !slices.Contains(m.peers, r.ref.Name) {
			m.peers = append(m.peers, r.ref.Name)
		}
	})
	for _, peer := range peers {
		claim := readMarks(peer.Tags).turn
		if peer.State != instance.ServerStateStopping && (claim == "" || turn.Parse(claim).Rank != turn.Destroying) {
			others = append(others, kops.ParseTags(peer.Tags).Group)
		}
	}
	return others, err
}

// leaveRoster is for a group that is meant to have no server.
func (r *Driver) leaveRoster(ctx context.Context) error {
	if !r.isControlPlane() {
		return nil
	}
	_, err := r.editRoster(ctx, func(m *marks) { m.peers = pick.Where(m.peers, func(name string) bool { return name != r.ref.Name }) })
	return err
}

// editRoster edits the marks of the other groups' control-plane servers, and returns those servers.
func (r *Driver) editRoster(ctx context.Context, edit func(*marks)) (peers []*instance.Server, err error) {
	groups, err := r.controlPlane(ctx, r.ref.Cluster, cloudapi.Fresh)
	delete(groups, r.ref.Name)
	for _, servers := range groups {
		for _, listed := range servers {
			peer, err := r.remarkNow(ctx, lookupOf(listed), edit)
			if err != nil {
				return nil, err
			}
			if peer != nil {
				peers = append(peers, peer)
			}
		}
	}
	return peers, err
}

// vacancies describes the groups that are expected, or on a server's roster, and that none of the servers is in.
func vacancies(servers []*instance.Server, expected []string) (trouble []string) {
	seen := map[string]bool{}
	for _, server := range servers {
		seen[kops.ParseTags(server.Tags).Group] = true
	}
	for _, server := range servers {
		for _, name := range readMarks(server.Tags).peers {
			if !seen[name] {
				seen[name] = true
				trouble = append(trouble, fmt.Sprintf("group %q has no server (apply that group; if it is gone for good, "+
					"take the tag %s or %s off the other servers)", name, peerKey+name, awaitsKey+name))
			}
		}
	}
	for _, name := range expected {
		if !seen[name] {
			seen[name] = true
			trouble = append(trouble, fmt.Sprintf("group %q has etcd volumes or is configured, but has no server", name))
		}
	}
	return trouble
}

func isEtcd(volume *kops.Volume) bool { return kops.ParseTags(volume.Tags).Etcd != "" }

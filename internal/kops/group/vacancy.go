package group

import (
	"context"
	"fmt"
	"slices"

	instance "github.com/scaleway/scaleway-sdk-go/api/instance/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// noteVacancy marks the zone's other control-plane servers as awaiting this group's, or lifts that mark.
// With no etcd volumes, nothing else would tell their gates of a group that a failed apply left empty.
func (r *Driver) noteVacancy(ctx context.Context, vacant bool) error {
	if r.spec.Role != kops.RoleControlPlane {
		return nil
	}
	if vacant {
		volumes, err := r.kops.Volumes(ctx, r.ref.Cluster.Scope, cloudapi.Cached)
		if err != nil || slices.ContainsFunc(volumes, func(v *kops.Volume) bool { return r.ref.tagged(v.Tags) && isEtcd(v) }) {
			return err
		}
	}
	servers, err := r.kops.ClusterServers(ctx, r.ref.Cluster, cloudapi.Fresh)
	if err != nil {
		return err
	}
	peers := pick.Where(servers, func(s *instance.Server) bool { return kops.RoleOf(s) == kops.RoleControlPlane && !r.ref.tagged(s.Tags) })
	return forEach(peers, func(listed *instance.Server) error {
		peer, err := r.kops.Server(ctx, r.ref.locate(listed.ID))
		if peer == nil || peer.State == instance.ServerStateLocked {
			return err
		}
		mark := awaitsKey + r.ref.Name
		tags := pick.Where(peer.Tags, func(tag string) bool { return tag != mark })
		if vacant {
			tags = append(tags, mark)
		}
		return r.updateServer(ctx, &Member{Server: peer}, tags, "")
	})
}

// vacancies describes the groups that one of the servers awaits, and that none of them is in.
func vacancies(servers []*instance.Server) (trouble []string) {
	seen := map[string]bool{}
	for _, server := range servers {
		seen[kops.ParseTags(server.Tags).Group] = true
	}
	for _, server := range servers {
		for _, name := range readMarks(server.Tags).awaits {
			if !seen[name] {
				seen[name] = true
				trouble = append(trouble, fmt.Sprintf("group %q has no server since its replacement was cut short "+
					"(apply that group; if it is gone for good, take the tag %s off the other servers)", name, awaitsKey+name))
			}
		}
	}
	return trouble
}

func isEtcd(volume *kops.Volume) bool { return kops.ParseTags(volume.Tags).Etcd != "" }

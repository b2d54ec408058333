package kops

import (
	"context"

	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
)

// VolumeRemoval is a request to delete one of a cluster's volumes by hand.
type VolumeRemoval struct {
	Cluster string
	Volume  Ref
	// AllowEtcd admits an etcd volume, which is also detached while its server is being replaced.
	AllowEtcd bool
	Progress  func(string)
}

// RemoveVolume deletes a detached volume of either API that bears the cluster's tag.
func (s *Service) RemoveVolume(ctx context.Context, removal VolumeRemoval) error {
	volume, err := s.Volume(ctx, AnyAPI, removal.Volume.InAnyProject())
	switch {
	case err != nil:
		return err
	case volume == nil:
		return problem.Errorf("volume_id", "No such volume", "Neither the Block Storage nor the Instance API has a volume %s. Check its ID and its zone.", removal.Volume)
	}
	if _, err := removal.allows(volume); err != nil {
		return err
	}
	servers, err := s.Servers.Fresh(ctx, volume.Scope())
	if err != nil {
		return err
	}
	if server := serverOf(volume, servers); server != nil {
		return problem.Errorf("volume_id", "The volume's server still exists",
			"Nothing was deleted: %s is marked as the root volume of server %q, and may be detached for a rescue. It goes when that server does.", volume, server.Name)
	}
	removal.Progress("Deleting " + volume.String())
	if err := s.DeleteVolume(ctx, volume.API, volume.Lookup(), removal.allows); err != nil {
		return err
	}
	removal.Progress("Deleted " + volume.String())
	return nil
}

func (r VolumeRemoval) allows(volume *Volume) (bool, error) {
	switch id := ParseTags(volume.Tags); {
	case !id.In(r.Cluster):
		return false, problem.Errorf("volume_id", "The volume is not the cluster's", "Nothing was deleted: %s does not bear the tag of cluster %q.", volume, r.Cluster)
	case volume.Attached():
		return false, problem.Errorf("volume_id", "The volume is attached", "Nothing was deleted: server %s holds %s. Detach it, or delete the server first.", volume.ServerID, volume)
	case id.Etcd != "" && ownership.FromTags(volume.Tags).Owner != "":
		return false, problem.Errorf("volume_id", "A resource owns the volume",
			"Nothing was deleted: %s belongs to a kubepool_kops_etcd_volume. Destroy that resource, after importing it if its state is lost.", volume)
	case id.Etcd != "" && !r.AllowEtcd:
		return false, problem.Errorf("volume_id", "The volume holds etcd data",
			"Nothing was deleted: %s is a member of etcd cluster %q, and is also detached while its server is being replaced. If its data may go, set allow_etcd = true.", volume, id.Etcd)
	}
	return true, nil
}

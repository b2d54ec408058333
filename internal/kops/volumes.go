package kops

import (
	"context"
	"fmt"
	"slices"

	block "github.com/scaleway/scaleway-sdk-go/api/block/v1"
	instance "github.com/scaleway/scaleway-sdk-go/api/instance/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
)

// VolumeAPI is the API that holds a volume. Each answers 404 for the other's volumes.
type VolumeAPI string

// The APIs. AnyAPI is for a volume of which only the ID is known.
const (
	AnyAPI      VolumeAPI = ""
	BlockAPI    VolumeAPI = "block"
	InstanceAPI VolumeAPI = "instance"
)

// APIOf gives the API that holds one of a server's volumes.
func APIOf(volume *instance.VolumeServer) VolumeAPI {
	if volume.VolumeType == instance.VolumeServerVolumeTypeSbsVolume {
		return BlockAPI
	}
	return InstanceAPI
}

// Volume is a volume of either API.
type Volume struct {
	Ref
	API       VolumeAPI
	ProjectID string
	Name      string
	// Type is like "l_ssd" or "sbs_5k".
	Type  string
	Bytes int64
	// IOPS is 0 in the Instance API.
	IOPS  int64
	Tags  []string
	State string
	// ServerID names what holds the volume, or is letting go of it.
	ServerID string
	// Blank is set only when the API shows that no server has ever held it.
	Blank bool
}

// Scope gives the scope whose lists show the volume.
func (v *Volume) Scope() Scope { return Scope{Zone: v.Zone, ProjectID: v.ProjectID} }

func (v *Volume) String() string { return fmt.Sprintf("volume %q (%s)", v.Name, v.Ref) }

// Attached reports a volume that a server holds.
func (v *Volume) Attached() bool {
	return v.ServerID != "" || v.State == string(block.VolumeStatusInUse)
}

// Busy reports a state that passes by itself.
func (v *Volume) Busy() bool {
	return slices.Contains([]string{"creating", "deleting", "updating", "resizing", "snapshotting", "fetching", "saving", "hotsyncing", "attaching"}, v.State)
}

func (v *Volume) checkUnlocked() error {
	if v.State == string(block.VolumeStatusLocked) {
		return fmt.Errorf("%s is locked by Scaleway; ask its support to unlock it", v)
	}
	return nil
}

func blockVolume(v *block.Volume) *Volume {
	volume := &Volume{
		Ref: Ref{Zone: v.Zone, ID: v.ID}, API: BlockAPI, ProjectID: v.ProjectID, Name: v.Name, Type: v.Type, Tags: v.Tags, State: string(v.Status),
		Bytes: int64(v.Size), IOPS: int64(pick.Value(pick.Value(v.Specs).PerfIops)),
	}
	for _, reference := range v.References {
		if reference.Type != block.ReferenceTypeLink && reference.Status != block.ReferenceStatusDetached {
			volume.ServerID = reference.ProductResourceID
		}
	}
	volume.Blank = !volume.Attached() && v.LastDetachedAt == nil
	return volume
}

func instanceVolume(v *instance.Volume) *Volume {
	return &Volume{
		Ref: Ref{Zone: v.Zone, ID: v.ID}, API: InstanceAPI, ProjectID: v.Project, Name: v.Name, Type: string(v.VolumeType), Tags: v.Tags,
		State: string(v.State), ServerID: pick.Value(v.Server).ID, Bytes: int64(v.Size),
	}
}

func volumesIn[T any](scope Scope, listed []T, convert func(T) *Volume) []*Volume {
	var volumes []*Volume
	for _, item := range listed {
		if volume := convert(item); volume.ProjectID == scope.ProjectID && volume.State != string(block.VolumeStatusDeleted) {
			volumes = append(volumes, volume)
		}
	}
	return volumes
}

func (s *Service) listBlockVolumes(ctx context.Context, scope Scope) ([]*Volume, error) {
	listed, err := scaleway.List(ctx, scope.listing("block volumes"), s.block.ListVolumes,
		func(page *int32, size *uint32) *block.ListVolumesRequest {
			return &block.ListVolumesRequest{Zone: scope.Zone, ProjectID: &scope.ProjectID, Page: page, PageSize: size}
		},
		func(r *block.ListVolumesResponse) ([]*block.Volume, int) { return r.Volumes, int(r.TotalCount) },
		func(v *block.Volume) string { return v.ID })
	return volumesIn(scope, listed, blockVolume), err
}

func (s *Service) listInstanceVolumes(ctx context.Context, scope Scope) ([]*Volume, error) {
	listed, err := scaleway.List(ctx, scope.listing("Instance volumes"), s.Instance.ListVolumes,
		func(page *int32, size *uint32) *instance.ListVolumesRequest {
			return &instance.ListVolumesRequest{Zone: scope.Zone, Project: &scope.ProjectID, Page: page, PerPage: size}
		},
		func(r *instance.ListVolumesResponse) ([]*instance.Volume, int) { return r.Volumes, int(r.TotalCount) },
		func(v *instance.Volume) string { return v.ID })
	return volumesIn(scope, listed, instanceVolume), err
}

// Volumes gives the scope's volumes of both APIs.
func (s *Service) Volumes(ctx context.Context, scope Scope, freshness cloudapi.Freshness) ([]*Volume, error) {
	blocks, err := s.BlockVolumes.Read(ctx, scope, freshness)
	if err != nil {
		return nil, err
	}
	others, err := s.InstanceVolumes.Read(ctx, scope, freshness)
	return slices.Concat(blocks, others), err
}

// Volume reads one volume past any cache. It gives nil for one that is gone.
func (s *Service) Volume(ctx context.Context, api VolumeAPI, ref Ref) (*Volume, error) {
	operation := "read volume " + ref.String()
	if api != InstanceAPI {
		got, err := scaleway.Get(ctx, operation, s.block.GetVolume, &block.GetVolumeRequest{Zone: ref.Zone, VolumeID: ref.ID},
			"volume", func(v *block.Volume) bool { return v.ID == ref.ID })
		if got != nil && got.Status != block.VolumeStatusDeleted {
			return blockVolume(got), nil
		}
		if err != nil || api == BlockAPI {
			return nil, err
		}
	}
	got, err := scaleway.Get(ctx, operation, s.Instance.GetVolume, &instance.GetVolumeRequest{Zone: ref.Zone, VolumeID: ref.ID},
		"instance_volume", func(r *instance.GetVolumeResponse) bool { return r.Volume != nil && r.Volume.ID == ref.ID })
	if got == nil {
		return nil, err
	}
	return instanceVolume(got.Volume), nil
}

// AwaitVolume waits while a volume is busy. It gives nil for one that is gone.
func (s *Service) AwaitVolume(ctx context.Context, api VolumeAPI, ref Ref) (volume *Volume, err error) {
	err = s.Waiter.Until(ctx, func(ctx context.Context) (pending string, err error) {
		if volume, err = s.Volume(ctx, api, ref); volume != nil && volume.Busy() {
			pending = fmt.Sprintf("%s, which is %s", volume, volume.State)
		}
		return pending, err
	})
	return volume, err
}

// TagVolume sets a volume's tags to what retag makes of the live ones, once the
// volume takes writes. It writes nothing if they are the same, or the volume is gone.
func (s *Service) TagVolume(ctx context.Context, api VolumeAPI, ref Ref, retag func(live []string) []string) error {
	var refusals Refusals
	return s.Waiter.Until(ctx, func(ctx context.Context) (string, error) {
		volume, err := s.AwaitVolume(ctx, api, ref)
		if volume == nil || err != nil {
			return "", err
		}
		tags := append([]string{}, retag(slices.Clone(volume.Tags))...)
		if SameSet(tags, volume.Tags) {
			return "", nil
		}
		defer s.WroteVolume(volume.Scope())
		if operation := "tag " + volume.String(); volume.API == BlockAPI {
			_, err = scaleway.Call(ctx, operation, s.block.UpdateVolume, &block.UpdateVolumeRequest{Zone: ref.Zone, VolumeID: ref.ID, Tags: &tags})
		} else {
			_, err = scaleway.Call(ctx, operation, s.Instance.UpdateVolume, &instance.UpdateVolumeRequest{Zone: ref.Zone, VolumeID: ref.ID, Tags: &tags})
		}
		if err == nil {
			return "", nil
		}
		return volume.String() + " to take its tags", refusals.Bear(cloudapi.IgnoreGone(err, "volume", "instance_volume"))
	})
}

// DeleteVolume waits until nothing holds a volume, deletes it and waits until it is gone.
// guard sees every read: it gives false to leave the volume alone, or an error to fail.
func (s *Service) DeleteVolume(ctx context.Context, api VolumeAPI, ref Ref, guard func(*Volume) (bool, error)) error {
	var refusals Refusals
	return s.Waiter.Until(ctx, func(ctx context.Context) (string, error) {
		volume, err := s.Volume(ctx, api, ref)
		if volume == nil {
			return "", err
		}
		if proceed, err := guard(volume); !proceed || err != nil {
			return "", err
		}
		switch api = volume.API; {
		case volume.checkUnlocked() != nil:
			return "", volume.checkUnlocked()
		case volume.Attached():
			return fmt.Sprintf("%s to be detached from server %s", volume, volume.ServerID), nil
		case volume.Busy():
			return fmt.Sprintf("%s, which is %s", volume, volume.State), nil
		}
		pending := volume.String() + " to be deleted"
		if err := s.deleteVolume(ctx, volume); err != nil {
			return pending, refusals.Bear(err)
		}
		if left, err := s.Volume(ctx, api, ref); left == nil {
			return "", err
		}
		return pending, nil
	})
}

func (s *Service) deleteVolume(ctx context.Context, volume *Volume) error {
	defer s.WroteVolume(volume.Scope())
	operation := "delete " + volume.String()
	if volume.API == BlockAPI {
		return cloudapi.IgnoreGone(scaleway.Do(ctx, operation, s.block.DeleteVolume, &block.DeleteVolumeRequest{Zone: volume.Zone, VolumeID: volume.ID}), "volume")
	}
	return cloudapi.IgnoreGone(scaleway.Do(ctx, operation, s.Instance.DeleteVolume, &instance.DeleteVolumeRequest{Zone: volume.Zone, VolumeID: volume.ID}), "instance_volume")
}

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

// Lookup finds the volume again, in its own project.
func (v *Volume) Lookup() Lookup { return v.Scope().Lookup(v.ID) }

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
		volume := convert(item)
		if scope.covers(volume.ProjectID) && volume.State != string(block.VolumeStatusDeleted) {
			volumes = append(volumes, volume)
		}
	}
	return volumes
}

func (s *Service) listBlockVolumes(ctx context.Context, scope Scope) ([]*Volume, error) {
	listed, err := scaleway.List(ctx, scope.listing("block volumes"), s.block.ListVolumes,
		func(page *int32, size *uint32) *block.ListVolumesRequest {
			return &block.ListVolumesRequest{Zone: scope.Zone, ProjectID: scope.projectFilter(), Page: page, PageSize: size}
		},
		func(r *block.ListVolumesResponse) ([]*block.Volume, int) { return r.Volumes, int(r.TotalCount) },
		func(v *block.Volume) string { return v.ID })
	return volumesIn(scope, listed, blockVolume), err
}

func (s *Service) listInstanceVolumes(ctx context.Context, scope Scope) ([]*Volume, error) {
	listed, err := scaleway.List(ctx, scope.listing("Instance volumes"), s.Instance.ListVolumes,
		func(page *int32, size *uint32) *instance.ListVolumesRequest {
			return &instance.ListVolumesRequest{Zone: scope.Zone, Project: scope.projectFilter(), Page: page, PerPage: size}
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
func (s *Service) Volume(ctx context.Context, api VolumeAPI, at Lookup) (*Volume, error) {
	return s.volumeObject(api, at).Find(ctx, s.Waiter)
}

// AwaitVolume waits while a volume is busy. It gives nil for one that is gone.
func (s *Service) AwaitVolume(ctx context.Context, api VolumeAPI, at Lookup) (volume *Volume, err error) {
	err = s.Waiter.Until(ctx, func(ctx context.Context) (pending string, err error) {
		volume, err = s.Volume(ctx, api, at)
		if volume != nil && volume.Busy() {
			pending = fmt.Sprintf("%s, which is %s", volume, volume.State)
		}
		return pending, err
	})
	return volume, err
}

// TagVolume sets a volume's tags to what retag makes of the live ones, once the
// volume takes writes. It writes nothing if they are the same, or the volume is gone.
func (s *Service) TagVolume(ctx context.Context, api VolumeAPI, at Lookup, retag func(live []string) []string) error {
	var refusals Refusals
	return s.Waiter.Until(ctx, func(ctx context.Context) (string, error) {
		volume, err := s.AwaitVolume(ctx, api, at)
		if volume == nil || err != nil {
			return "", err
		}
		tags := append([]string{}, retag(slices.Clone(volume.Tags))...)
		if SameSet(tags, volume.Tags) {
			return "", nil
		}
		err = s.setVolumeTags(ctx, volume, tags)
		if err == nil {
			return "", nil
		}
		return volume.String() + " to take its tags", refusals.Tolerate(err)
	})
}

func (s *Service) setVolumeTags(ctx context.Context, volume *Volume, tags []string) error {
	var err error
	operation := "tag " + volume.String()
	if volume.API == BlockAPI {
		request := &block.UpdateVolumeRequest{Zone: volume.Zone, VolumeID: volume.ID, Tags: &tags}
		_, err = scaleway.Call(ctx, operation, s.block.UpdateVolume, request)
	} else {
		request := &instance.UpdateVolumeRequest{Zone: volume.Zone, VolumeID: volume.ID, Tags: &tags}
		_, err = scaleway.Call(ctx, operation, s.Instance.UpdateVolume, request)
	}
	s.WroteVolume(volume.Scope())
	return s.volumeObject(volume.API, volume.Lookup()).IgnoreIfGone(ctx, s.Waiter, err)
}

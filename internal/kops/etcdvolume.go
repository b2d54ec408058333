package kops

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"

	block "github.com/scaleway/scaleway-sdk-go/api/block/v1"
	instance "github.com/scaleway/scaleway-sdk-go/api/instance/v1"
	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
)

// The defaults and limits of an etcd volume.
const (
	DefaultEtcdGB = 20
	MaxVolumeGB   = 10_000
	StandardIOPS  = 5000
	FastIOPS      = 15000
)

// CheckIOPS explains a number that cannot be a volume's speed. The API decides which speeds it sells.
func CheckIOPS(iops int64) error {
	if iops <= 0 || iops%1000 != 0 || iops > math.MaxUint32 {
		return fmt.Errorf("%d is not a speed of Block Storage; use one such as %d or %d", iops, StandardIOPS, FastIOPS)
	}
	return nil
}

// EtcdVolume is a resource's volume and what is wanted of it.
type EtcdVolume struct {
	Owned
	Group, Etcd, Member string
	// GB and IOPS are 0 to leave them as they are.
	GB, IOPS int64
	Tags     []string
}

// VolumeName is the name that kops gives the volume.
func (e EtcdVolume) VolumeName() string { return EtcdVolumeName(e.Name, e.Etcd, e.Member) }

func (e EtcdVolume) identity() Identity {
	return Identity{Cluster: e.Name, Group: e.Group, Role: RoleControlPlane, Etcd: e.Etcd}
}

// EtcdVolumeOf reads an existing volume's name and tags. It takes the token that it finds, or makes one.
func EtcdVolumeOf(volume *Volume) (EtcdVolume, error) {
	id := ParseTags(volume.Tags)
	member, named := strings.CutSuffix(volume.Name, EtcdVolumeName(id.Cluster, id.Etcd, ""))
	if id.Cluster == "" || id.Etcd == "" || !named || member == "" {
		return EtcdVolume{}, fmt.Errorf("%s is not an etcd volume of kops, which has a cluster tag and an etcd tag, and is named <member>.etcd-<etcd cluster>.<cluster>", volume)
	}
	owned := Owned{Cluster: Cluster{Scope: volume.Scope(), Name: id.Cluster}, ID: volume.ID, Owner: ownership.FromTags(volume.Tags).OwnerOrNew()}
	return EtcdVolume{Owned: owned, Group: id.Group, Etcd: id.Etcd, Member: member}, nil
}

// Unfinished lists what is amiss beyond what the arguments show.
func (e EtcdVolume) Unfinished(volume *Volume) []string {
	var work []string
	if beingCreated(volume.Tags) {
		work = append(work, WorkFinishCreation)
	}
	if id := ParseTags(volume.Tags); volume.Name != e.VolumeName() || id.Cluster != e.Name || id.Etcd != e.Etcd || id.Role != RoleControlPlane {
		work = append(work, workRestoreNames)
	}
	return work
}

func (e EtcdVolume) sized(volume *Volume) bool {
	return (e.GB == 0 || volume.Bytes == e.GB*catalog.GB) && (e.IOPS == 0 || volume.IOPS == e.IOPS)
}

// Done reports whether the volume is all that is wanted.
func (e EtcdVolume) Done(volume *Volume) bool {
	return e.sized(volume) && len(e.Unfinished(volume)) == 0 && ParseTags(volume.Tags).Group == e.Group && SameSet(UserTags(volume.Tags), e.Tags)
}

// ReadEtcdVolume serves a refresh. It gives nil for a volume that is gone. The error may be an ownership.TakenOver.
func (s *Service) ReadEtcdVolume(ctx context.Context, e EtcdVolume, api VolumeAPI) (*Volume, error) {
	shared := s.BlockVolumes
	if api == InstanceAPI {
		shared = s.InstanceVolumes
	}
	listed, err := shared.Get(ctx, e.Scope)
	volume := pick.First(listed, func(v *Volume) bool { return v.ID == e.ID })
	if volume == nil && err == nil {
		// Scaleway moves old volumes to Block Storage under the same ID.
		volume, err = s.Volume(ctx, AnyAPI, e.lookup().WithSharedList())
	}
	if resizing(volume) {
		// For a few seconds it shows its old size and speed. The wait is short, so that a stuck volume cannot block a plan.
		_, err = s.Waiter.Appears(ctx, func(ctx context.Context) (done bool, err error) {
			volume, err = s.Volume(ctx, AnyAPI, e.lookup())
			return !resizing(volume), err
		})
	}
	switch {
	case volume == nil:
		return nil, err
	case e.foreign(volume.Tags):
		return nil, takenOver(volume.String(), volume.Tags)
	case !e.stamped(volume.Tags):
		s.Exposures.noteUnmarked(volume.ID)
	}
	return volume, err
}

func resizing(volume *Volume) bool {
	return volume != nil && (volume.State == string(block.VolumeStatusUpdating) || volume.State == string(block.VolumeStatusResizing))
}

// CreateEtcdVolume makes the volume, or finishes one that a killed run left. It gives what exists afterwards, even with an error.
func (s *Service) CreateEtcdVolume(ctx context.Context, e EtcdVolume) (*Volume, error) {
	what := fmt.Sprintf("volume %q", e.VolumeName())
	release, err := s.claim(e.Scope, "member", what)
	if err != nil {
		return nil, err
	}
	defer release()
	volume, err := sole[Volume]{
		waiter: s.Waiter, what: what,
		id: func(v *Volume) string { return v.ID },
		list: func(ctx context.Context) ([]*Volume, error) {
			listed, err := s.Volumes(ctx, e.Scope, cloudapi.Fresh)
			if err != nil {
				return nil, err
			}
			named := pick.Where(listed, func(v *Volume) bool { return v.Name == e.VolumeName() })
			return confirm(named, func(v *Volume) (*Volume, error) { return s.Volume(ctx, v.API, v.Lookup()) })
		},
		taken: func(v *Volume) error {
			// A leftover that a server has held may have data, and only a person can give that up.
			if beingCreated(v.Tags) && v.Blank {
				return nil
			}
			return errTaken("member", "a "+v.String(), "kubepool_kops_etcd_volume", v.Ref.String())
		},
		justMade: func(v *Volume) bool { return e.stamped(v.Tags) },
		fits:     func(v *Volume) bool { return v.Bytes <= e.GB*catalog.GB },
		create:   func(ctx context.Context) (*Volume, error) { return s.createBlockVolume(ctx, e) },
		remove: func(ctx context.Context, v *Volume) error {
			return s.DeleteVolume(ctx, v.API, v.Lookup(), func(now *Volume) (bool, error) {
				if !now.Blank {
					return false, fmt.Errorf("%s is a second volume for its etcd member, and was not deleted because a server has had it attached; delete the one that holds no data, and import the other", now)
				}
				return true, nil
			})
		},
	}.obtain(ctx)
	if err != nil {
		return volume, err
	}
	e.ID = volume.ID
	return s.settleVolume(ctx, e, volume)
}

func (s *Service) createBlockVolume(ctx context.Context, e EtcdVolume) (*Volume, error) {
	defer s.WroteVolume(e.Scope)
	made, err := scaleway.Call(ctx, fmt.Sprintf("create volume %q", e.VolumeName()), s.block.CreateVolume, &block.CreateVolumeRequest{
		Zone: e.Zone, ProjectID: e.ProjectID, Name: e.VolumeName(), PerfIops: e.iops(), FromEmpty: &block.CreateVolumeRequestFromEmpty{Size: e.size()},
		Tags: e.identity().Retag(nil, e.Tags, ownership.Marks{Owner: e.Owner, Creating: true}),
	})
	if err != nil {
		return nil, err
	}
	s.Made.Note(made.ID)
	return blockVolume(made), nil
}

func (e EtcdVolume) size() scw.Size { return scw.Size(e.GB * catalog.GB) }
func (e EtcdVolume) iops() *uint32  { return new(uint32(e.IOPS)) }

// UpdateEtcdVolume writes only what differs. It gives what exists afterwards, even with an error.
func (s *Service) UpdateEtcdVolume(ctx context.Context, e EtcdVolume) (*Volume, error) {
	volume, err := s.Volume(ctx, AnyAPI, e.lookup())
	switch {
	case err != nil:
		return nil, err
	case volume == nil || e.foreign(volume.Tags):
		return nil, errChangedSincePlan("volume " + e.ref().String())
	}
	return s.settleVolume(ctx, e, volume)
}

// settleVolume makes one write, which also ends a creation, and waits until it shows: the answer has the old size.
func (s *Service) settleVolume(ctx context.Context, e EtcdVolume, volume *Volume) (*Volume, error) {
	var refusals Refusals
	written := false
	err := s.Waiter.Until(ctx, func(ctx context.Context) (string, error) {
		now, err := s.AwaitVolume(ctx, volume.API, volume.Lookup())
		if now == nil || err != nil {
			return "", cmp.Or(err, fmt.Errorf("%s is gone", volume))
		}
		switch volume = now; {
		case volume.State == string(block.VolumeStatusError):
			return "", fmt.Errorf("%s is in error; ask Scaleway's support", volume)
		case e.Done(volume):
			return "", nil
		case e.GB > 0 && volume.Bytes > e.GB*catalog.GB:
			return "", ErrShrink(volume.Bytes/catalog.GB, e.GB)
		case volume.checkUnlocked() != nil:
			return "", volume.checkUnlocked()
		case !written:
			err = s.patchVolume(ctx, e, volume)
			written = err == nil
		}
		return volume.String() + " to show its new settings", refusals.Tolerate(err)
	})
	if err == nil {
		return volume, nil
	}
	cleanup, cancel := cloudapi.Cleanup(ctx)
	defer cancel()
	if now, readErr := s.Volume(cleanup, volume.API, volume.Lookup()); readErr == nil {
		volume = now
	}
	if volume != nil && e.Done(volume) && volume.State != string(block.VolumeStatusError) {
		return volume, nil // only the answer was cut off, and an error would taint a protected volume
	}
	return volume, err
}

func (s *Service) patchVolume(ctx context.Context, e EtcdVolume, volume *Volume) error {
	defer s.WroteVolume(volume.Scope())
	operation, name, tags := "update "+volume.String(), e.VolumeName(), e.identity().Retag(volume.Tags, e.Tags, ownership.Marks{Owner: e.Owner})
	var size *scw.Size
	if e.GB*catalog.GB > volume.Bytes {
		size = new(e.size())
	}
	if volume.API == InstanceAPI {
		_, err := scaleway.Call(ctx, operation, s.Instance.UpdateVolume, &instance.UpdateVolumeRequest{Zone: volume.Zone, VolumeID: volume.ID, Name: &name, Tags: &tags, Size: size})
		return err
	}
	request := &block.UpdateVolumeRequest{Zone: volume.Zone, VolumeID: volume.ID, Name: &name, Tags: &tags, Size: size}
	if e.IOPS != 0 && e.IOPS != volume.IOPS {
		request.PerfIops = e.iops()
	}
	_, err := scaleway.Call(ctx, operation, s.block.UpdateVolume, request)
	return err
}

// ErrShrink refuses a smaller size.
func ErrShrink(have, want int64) problem.Problem {
	return problem.Errorf("size_in_gb", "A volume cannot shrink", "It has %d GB, and size_in_gb asks for %d. Set size_in_gb to %d or more, or leave it out.", have, want, have)
}

// ErrProtected refuses to delete an etcd volume.
func ErrProtected(name string) problem.Problem {
	return problem.Errorf("deletion_protection", "The etcd volume is protected",
		"This would delete %q and the etcd member on it. If that is meant, first apply deletion_protection = false by itself, after `terraform untaint` if the resource is tainted.", name)
}

// DeleteEtcdVolume waits until no server holds the volume. Protection does not cover one that was never finished nor used.
func (s *Service) DeleteEtcdVolume(ctx context.Context, e EtcdVolume, protected bool) error {
	return s.DeleteVolume(ctx, AnyAPI, e.lookup(), func(volume *Volume) (bool, error) {
		switch {
		case e.foreign(volume.Tags):
			return false, nil
		case protected && (!beingCreated(volume.Tags) || !volume.Blank):
			return false, ErrProtected(volume.Name)
		}
		return true, nil
	})
}

package kops

import (
	"context"
	"fmt"

	block "github.com/scaleway/scaleway-sdk-go/api/block/v1"
	instance "github.com/scaleway/scaleway-sdk-go/api/instance/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
)

// VolumeGuard sees every read of a volume that is to be deleted. It returns false to leave the volume alone, or an error to fail.
type VolumeGuard func(*Volume) (bool, error)

// VolumeDeletion is a deletion that the API has accepted, and that has yet to be seen to end.
type VolumeDeletion struct {
	Volume *Volume
	guard  VolumeGuard
}

// DeleteVolume waits until nothing holds a volume, deletes it and waits until it is gone.
func (s *Service) DeleteVolume(ctx context.Context, api VolumeAPI, at Lookup, guard VolumeGuard) error {
	deletion, err := s.BeginVolumeDeletion(ctx, api, at, guard)
	if deletion == nil {
		return err
	}
	return s.FinishVolumeDeletion(ctx, deletion)
}

// BeginVolumeDeletion waits until nothing holds a volume, and asks the API to delete it.
// It returns nil for a volume that is already gone, or that the guard leaves alone.
func (s *Service) BeginVolumeDeletion(ctx context.Context, api VolumeAPI, at Lookup, guard VolumeGuard) (*VolumeDeletion, error) {
	var refusals Refusals
	var deletion *VolumeDeletion
	err := s.Waiter.Until(ctx, func(ctx context.Context) (string, error) {
		volume, err := s.Volume(ctx, api, at)
		if volume == nil {
			return "", err
		}
		api, at = volume.API, volume.Lookup()
		proceed, err := guard(volume)
		switch {
		case !proceed || err != nil:
			return "", err
		case volume.checkUnlocked() != nil:
			return "", volume.checkUnlocked()
		case volume.Attached():
			return fmt.Sprintf("%s to be detached from server %s", volume, volume.ServerID), nil
		case volume.Busy():
			return fmt.Sprintf("%s, which is %s", volume, volume.State), nil
		}
		if err := s.deleteVolume(ctx, volume); err != nil {
			return volume.String() + " to be deleted", refusals.Tolerate(err)
		}
		deletion = &VolumeDeletion{Volume: volume, guard: guard}
		return "", nil
	})
	return deletion, err
}

// FinishVolumeDeletion waits until the volume is gone, and deletes it again if it stays.
// Deletions that were all begun before any is finished share one list.
func (s *Service) FinishVolumeDeletion(ctx context.Context, deletion *VolumeDeletion) error {
	volume := deletion.Volume
	return s.Waiter.Until(ctx, func(ctx context.Context) (string, error) {
		again, err := s.BeginVolumeDeletion(ctx, volume.API, volume.Lookup().WithSharedList(), deletion.guard)
		if again == nil {
			return "", err
		}
		return volume.String() + " to be deleted", nil
	})
}

func (s *Service) deleteVolume(ctx context.Context, volume *Volume) error {
	var err error
	operation := "delete " + volume.String()
	if volume.API == BlockAPI {
		err = scaleway.Do(ctx, operation, s.block.DeleteVolume, &block.DeleteVolumeRequest{Zone: volume.Zone, VolumeID: volume.ID})
	} else {
		err = scaleway.Do(ctx, operation, s.Instance.DeleteVolume, &instance.DeleteVolumeRequest{Zone: volume.Zone, VolumeID: volume.ID})
	}
	s.NoteDeleted(volume.ID, err)
	s.WroteVolume(volume.Scope())
	return s.volumeObject(volume.API, volume.Lookup()).IgnoreIfGone(ctx, s.Waiter, err)
}

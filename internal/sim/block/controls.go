package block

import (
	"cmp"
	"fmt"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/wire"
)

// Volume is a copy of a volume's state.
type Volume struct {
	Spec
	ID, Status string
	// ServerID is empty when the volume is free.
	ServerID string
}

func (v *volume) snapshot() Volume {
	spec := v.Spec
	spec.Tags = wire.Strings(spec.Tags)
	return Volume{Spec: spec, ID: v.id, Status: v.status(), ServerID: v.serverID()}
}

// Volumes lists all volumes but those of Kapsule's nodes, oldest first.
func (a *API) Volumes() []Volume {
	defer a.cloud.Lock()()
	return wire.Map(a.volumes.All(), (*volume).snapshot)
}

// Volume returns one volume, and whether it exists.
func (a *API) Volume(id string) (Volume, bool) {
	defer a.cloud.Lock()()
	if v := a.volumes.Get(id); v != nil {
		return v.snapshot(), true
	}
	return Volume{}, false
}

// AddVolume creates a volume as another tool would have, long ago. Its size defaults to 20 GB.
func (a *API) AddVolume(spec Spec) Volume {
	defer a.cloud.Lock()()
	spec.Size = cmp.Or(spec.Size, 20*catalog.GB)
	v := a.volumes.Get(a.Create(spec))
	a.volumes.Seed(v.id, v)
	return v.snapshot()
}

// DeleteVolume deletes a free volume by hand.
func (a *API) DeleteVolume(id string) error {
	defer a.cloud.Lock()()
	if v := a.volumes.Get(id); v == nil || v.reference != nil {
		return fmt.Errorf("there is no free block volume %q", id)
	}
	a.volumes.Delete(id)
	return nil
}

// SetTags replaces a volume's tags by hand.
func (a *API) SetTags(id string, tags ...string) error {
	defer a.cloud.Lock()()
	v := a.volumes.Get(id)
	if v == nil {
		return fmt.Errorf("there is no block volume %q", id)
	}
	v.Tags = wire.Strings(tags)
	return nil
}

// HoldInUse keeps a volume in_use for d longer whenever it leaves a server. An empty ID means every volume.
func (a *API) HoldInUse(id string, d time.Duration) error {
	defer a.cloud.Lock()()
	switch v := a.volumes.Get(id); {
	case id == "":
		a.hold = d
	case v != nil:
		v.hold = d
	default:
		return fmt.Errorf("there is no block volume %q", id)
	}
	return nil
}

// Package block simulates Scaleway's Block Storage volumes.
package block

import (
	"cmp"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/wire"
)

// KindVolume is a block volume in the inventory.
const KindVolume core.Kind = "block_volume"

// QuotaGB limits the total size of the volumes, in GB.
const QuotaGB = "block_storage_gb"

// The statuses of a volume.
const (
	Creating  = "creating"
	Available = "available"
	InUse     = "in_use"
	Updating  = "updating"
)

const (
	createTime = 200 * time.Millisecond
	attachTime = 500 * time.Millisecond
	updateTime = 5 * time.Second

	standardIOPS, fastIOPS = 5000, 15000
	maxSize                = 10_000 * catalog.GB
)

// API is the Block Storage product.
type API struct {
	cloud   *core.Cloud
	world   *core.World
	volumes *core.Table[volume]
	hold    time.Duration
}

type volume struct {
	Spec
	id                   string
	createdAt, updatedAt time.Time
	detachedAt           *time.Time
	// busy is Creating, Updating or empty.
	busy      string
	reference *reference
	hold      time.Duration
	ofNode    bool
}

type reference struct {
	ID           string    `json:"id"`
	ResourceType string    `json:"product_resource_type"`
	ServerID     string    `json:"product_resource_id"`
	CreatedAt    time.Time `json:"created_at"`
	Type         string    `json:"type"`
	Status       string    `json:"status"`
}

// Spec describes a volume to create. Zone, ProjectID and IOPS have defaults.
type Spec struct {
	Name, Zone, ProjectID string
	// Size is in bytes.
	Size       uint64
	IOPS       int
	Tags       []string
	SnapshotID string
}

// New adds the product to the cloud.
func New(cloud *core.Cloud) *API {
	a := &API{cloud: cloud, world: cloud.World(), volumes: core.NewTable[volume](cloud.World())}
	a.route()
	cloud.AddInventory(a.inventory)
	a.world.CountUsage(a.usage)
	return a
}

func (v *volume) status() string {
	if v.reference != nil {
		return cmp.Or(v.busy, InUse)
	}
	return cmp.Or(v.busy, Available)
}

func (v *volume) serverID() string {
	if v.reference == nil {
		return ""
	}
	return v.reference.ServerID
}

// CheckSize refuses a size that no volume can have.
func CheckSize(argument string, size uint64) error {
	if size == 0 || size > maxSize || size%catalog.GB != 0 {
		return core.Invalid(argument, "size must be a whole number of GB, from 1 GB to 10 TB")
	}
	return nil
}

// NeedRoom refuses size more bytes beyond the quota. It is for products, and needs the lock.
func (a *API) NeedRoom(size uint64) error { return a.world.NeedQuota(gigabytes(size), QuotaGB) }

func gigabytes(size uint64) int { return int(size / catalog.GB) } // The quotient has at most 35 bits.

// Create makes a volume that is available at once, with no checks. It is for products, and needs the lock.
func (a *API) Create(spec Spec) (id string) {
	spec.Zone, spec.ProjectID = cmp.Or(spec.Zone, wire.DefaultZone), cmp.Or(spec.ProjectID, core.ProjectID)
	spec.IOPS, spec.Tags = cmp.Or(spec.IOPS, standardIOPS), wire.Strings(spec.Tags)
	now := a.world.Stamp()
	v := &volume{Spec: spec, id: a.world.NewID(), createdAt: now, updatedAt: now}
	a.volumes.Add(v.id, v)
	return v.id
}

// CheckAvailable refuses a volume that cannot be attached or deleted. It is for products, and needs the lock.
func (a *API) CheckAvailable(zone, id string) error {
	v, err := a.find(zone, id)
	if err == nil && v.status() != Available {
		return a.refuse(v)
	}
	return err
}

// Attach binds a volume that passed CheckAvailable. It is for products, and needs the lock.
func (a *API) Attach(id, serverID string, atOnce bool) {
	ref := &reference{a.world.NewID(), "instance_server", serverID, a.world.Stamp(), "exclusive", "attached"}
	a.volumes.Get(id).reference = ref
	if !atOnce {
		ref.Status = "attaching"
		a.world.After(attachTime, func() {
			if ref.Status == "attaching" {
				ref.Status = "attached"
			}
		})
	}
}

// Attaching reports whether Attach is still at work. It is for products, and needs the lock.
func (a *API) Attaching(id string) bool {
	v := a.volumes.Get(id)
	return v != nil && v.reference != nil && v.reference.Status == "attaching"
}

// Detach frees an attached volume after d, plus any hold. It is for products, and needs the lock.
func (a *API) Detach(id string, d time.Duration) {
	v := a.volumes.Get(id)
	v.reference.Status = "detaching"
	a.world.After(d+max(a.hold, v.hold), func() {
		v.reference, v.updatedAt = nil, a.world.Stamp()
		v.detachedAt = new(v.updatedAt)
	})
}

func (a *API) refuse(v *volume) error {
	return a.world.Refuse(core.Refusal{Resource: "volume", ID: v.id, State: v.status(), Help: "volume is " + v.status()})
}

func (a *API) find(zone, id string) (*volume, error) {
	if v := a.volumes.Get(id); v != nil && v.Zone == zone {
		return v, nil
	}
	for _, v := range a.nodeRoots() {
		if v.id == id && v.Zone == zone {
			return v, nil
		}
	}
	return nil, core.NotFound("volume", id)
}

// nodeRoots is a read-only view of the root volumes of Kapsule's nodes.
func (a *API) nodeRoots() []*volume {
	nodes := wire.Where(a.world.ManagedServers(), func(n core.ManagedServer) bool { return n.RootVolumeType == "sbs_volume" })
	return wire.Map(nodes, func(n core.ManagedServer) *volume {
		return &volume{
			Spec: Spec{Name: n.Name, Zone: n.Zone, ProjectID: n.ProjectID, Size: n.RootVolumeSize, IOPS: standardIOPS, Tags: []string{}},
			id:   n.RootVolumeID, createdAt: n.CreatedAt, updatedAt: n.CreatedAt, ofNode: true,
			reference: &reference{wire.DerivedID(n.RootVolumeID), "instance_server", n.ID, n.CreatedAt, "exclusive", "attached"},
		}
	})
}

func (a *API) usage(quota string) (used int) {
	if quota == QuotaGB {
		for _, v := range a.volumes.All() {
			used += gigabytes(v.Size)
		}
	}
	return used
}

func (a *API) inventory() []core.Item {
	return wire.Map(a.volumes.All(), func(v *volume) core.Item {
		return core.Item{Kind: KindVolume, ID: v.id, Name: v.Name, Locality: v.Zone, Parent: v.serverID(), State: v.status(), Tags: v.Tags, Billed: true}
	})
}

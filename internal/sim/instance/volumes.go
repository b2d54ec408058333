package instance

import (
	"cmp"
	"slices"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/wire"
)

// The volume types that the Instance API names.
const (
	LocalVolume = "l_ssd"
	BlockVolume = "sbs_volume"
)

const maxLocalSize = 800 * catalog.GB

// localVolume is the only kind that the volume routes know: a block volume is a 404 there.
type localVolume struct {
	id, name, zone, project string
	size                    uint64
	tags                    []string
	server                  *server
	createdAt, modifiedAt   time.Time
}

func (a *API) routeVolumes() {
	a.handle("GET /volumes", a.listVolumes)
	a.handle("POST /volumes", a.createVolume)
	a.handle("GET /volumes/{id}", wire.With(a.findVolume, func(_ *core.Request, v *localVolume) (any, error) { return wrap("volume", v.render()), nil }))
	a.handle("PATCH /volumes/{id}", wire.With(a.findVolume, a.updateVolume))
	a.handle("DELETE /volumes/{id}", wire.With(a.findVolume, a.deleteVolume))
	a.handle("POST /servers/{id}/attach-volume", a.writing(a.attachVolume))
	a.handle("POST /servers/{id}/detach-volume", a.writing(a.detachVolume))
}

func (a *API) findVolume(zone, id string) (*localVolume, error) {
	v := a.volumes.Get(id)
	if v == nil {
		roots := a.nodeRoots()
		if i := slices.IndexFunc(roots, func(root *localVolume) bool { return root.id == id }); i >= 0 {
			v = roots[i]
		}
	}
	if v == nil || v.zone != zone {
		return nil, core.NotFound("instance_volume", id)
	}
	return v, nil
}

func (a *API) refuseAttached(v *localVolume) error {
	return a.world.Refuse(core.Refusal{Resource: "instance_volume", ID: v.id, State: "in_use", Argument: "volume_id", Help: "a server is attached to this volume"})
}

func (a *API) listVolumes(r *core.Request) (any, error) {
	f := wire.Filter{Request: r}
	found := wire.Where(append(a.volumes.Listed(), a.nodeRoots()...), func(v *localVolume) bool {
		return v.zone == r.Zone() && a.matches(r, v.project, v.tags) && f.Contains("name", v.name) && f.Is("volume_type", LocalVolume)
	})
	slices.SortStableFunc(found, func(a, b *localVolume) int { return b.createdAt.Compare(a.createdAt) })
	return list(r, "volumes", found, (*localVolume).render)
}

func checkLocalSize(argument string, size uint64) error {
	if size < catalog.GB || size > maxLocalSize {
		return core.Invalid(argument, "a local volume has from 1 GB to 800 GB")
	}
	return nil
}

func (a *API) newVolume(zone, project, name string, size uint64, tags []string) *localVolume {
	now := a.world.Stamp()
	v := &localVolume{id: a.world.NewID(), name: name, zone: zone, project: project, size: size, tags: wire.Strings(tags), createdAt: now, modifiedAt: now}
	a.volumes.Add(v.id, v)
	return v
}

func (a *API) createVolume(r *core.Request) (any, error) {
	var body struct {
		Name    string   `json:"name"`
		Project string   `json:"project"`
		Tags    []string `json:"tags"`
		Type    string   `json:"volume_type"`
		Size    uint64   `json:"size"`
	}
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	if cmp.Or(body.Type, LocalVolume) != LocalVolume {
		return nil, core.Invalid("volume_type", "%s volumes cannot be created here: use the Block Storage API", body.Type)
	}
	project, err := wire.Project("project", body.Project)
	if err := cmp.Or(err, checkLocalSize("size", body.Size)); err != nil {
		return nil, err
	}
	return created("volume", a.newVolume(r.Zone(), project, body.Name, body.Size, body.Tags).render()), nil
}

func (a *API) updateVolume(r *core.Request, v *localVolume) (any, error) {
	if v.server != nil && v.server.isNode {
		return nil, core.PermissionsDenied("instance_volume", "write")
	}
	var body struct {
		Name *string   `json:"name"`
		Tags *[]string `json:"tags"`
		Size *uint64   `json:"size"`
	}
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	if body.Size != nil && *body.Size != v.size {
		return nil, core.Invalid("size", "a local volume cannot be resized")
	}
	wire.Set(&v.name, body.Name)
	wire.Set(&v.tags, body.Tags)
	v.modifiedAt = a.world.Stamp()
	return wrap("volume", v.render()), nil
}

func (a *API) deleteVolume(_ *core.Request, v *localVolume) (any, error) {
	if v.server != nil {
		return nil, a.refuseAttached(v)
	}
	a.volumes.Delete(v.id)
	return nil, nil
}

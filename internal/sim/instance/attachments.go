package instance

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/block"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/marketplace"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/wire"
)

const (
	rootKey    = "0"
	maxVolumes = 16
	imageSize  = 10 * catalog.GB

	detachStoppedTime = 600 * time.Millisecond
	detachRunningTime = 5 * time.Second
)

// attachment is a volume in a server. local is nil for a block volume.
type attachment struct {
	id    string
	boot  bool
	local *localVolume
}

// volumeTemplate names a volume that exists, or describes a new one.
type volumeTemplate struct {
	ID   string `json:"id"`
	Boot bool   `json:"boot"`
	Name string `json:"name"`
	Size uint64 `json:"size"`
	Type string `json:"volume_type"`
}

func (s *server) templates() map[string]volumeTemplate {
	templates := map[string]volumeTemplate{}
	for key, v := range s.volumes {
		templates[key] = volumeTemplate{ID: v.id, Boot: v.boot}
	}
	return templates
}

func (s *server) attached(id string) (key string, ok bool) {
	for key, v := range s.volumes {
		if v.id == id {
			return key, true
		}
	}
	return "", false
}

func (a *API) attaching(s *server) bool {
	for _, v := range s.volumes {
		if a.uses.Block.Attaching(v.id) {
			return true
		}
	}
	return false
}

func rootType(image *marketplace.Image) string {
	if image.Kind == marketplace.Local {
		return LocalVolume
	}
	return BlockVolume
}

// withRoot completes a new server's root volume from its image.
func withRoot(s *server, given map[string]volumeTemplate) map[string]volumeTemplate {
	root := given[rootKey]
	if root.ID != "" {
		return given
	}
	root.Type = cmp.Or(root.Type, rootType(s.image))
	// Even a local root gets only the image's size, however large the type's disk is.
	root.Size = cmp.Or(root.Size, imageSize)
	if root.Type == LocalVolume {
		root.Name = cmp.Or(root.Name, s.image.Name)
	} else {
		root.Name = fmt.Sprintf("%s_%s_0", s.image.Name, BlockVolume)
	}
	templates := map[string]volumeTemplate{}
	maps.Copy(templates, given)
	templates[rootKey] = root
	return templates
}

// checkVolumes refuses a set of volumes that s cannot have in place of its own.
func (a *API) checkVolumes(s *server, templates map[string]volumeTemplate) error {
	if len(templates) > maxVolumes {
		return core.Invalid("volumes", "an instance has at most %d volumes", maxVolumes)
	}
	var local, newBlock uint64
	named := map[string]bool{}
	for _, key := range sortedKeys(templates) {
		t := templates[key]
		if t.ID != "" && named[t.ID] {
			return core.Invalid("volumes."+key+".id", "volume %s is named twice", t.ID)
		}
		named[t.ID] = true
		if err := a.checkVolume(s, key, t); err != nil {
			return err
		}
		switch v := a.volumes.Get(t.ID); {
		case v != nil:
			local += v.size
		case t.ID == "" && t.Type == BlockVolume:
			newBlock += t.Size
		case t.ID == "":
			local += t.Size
		}
	}
	for key, v := range s.volumes {
		if !named[v.id] && s.state != Stopped && (key == rootKey || v.local != nil) {
			return a.refuse(s, "instance should be powered off to detach a root or local volume")
		}
	}
	if local > s.machine.LocalMax || local > 0 && local < s.machine.LocalMin {
		return core.Invalid("volumes", "the local volumes of %s must total from %d GB to %d GB", s.machine.Name, s.machine.LocalMin/catalog.GB, s.machine.LocalMax/catalog.GB)
	}
	return a.uses.Block.NeedRoom(newBlock)
}

func (a *API) checkVolume(s *server, key string, t volumeTemplate) error {
	argument := "volumes." + key
	_, kept := s.attached(t.ID)
	switch {
	case t.Type != "" && t.Type != LocalVolume && t.Type != BlockVolume:
		return core.Invalid(argument+".volume_type", "%s volumes are not supported: use %s or %s", t.Type, BlockVolume, LocalVolume)
	case kept:
		return nil
	case t.Type != BlockVolume && t.ID != "":
		return a.checkFreeLocal(s, t.ID)
	case t.ID != "":
		return a.uses.Block.CheckAvailable(s.zone, t.ID)
	case s.volumes != nil:
		return core.Required(argument + ".id")
	case key == rootKey && t.Type != rootType(s.image):
		return core.Invalid(argument+".volume_type", "image %s needs a root volume of type %s", s.image.ID, rootType(s.image))
	case key == rootKey && t.Size < imageSize:
		return core.Invalid(argument+".size", "the root volume is smaller than the image")
	case t.Type == BlockVolume:
		return block.CheckSize(argument+".size", t.Size)
	default:
		return checkLocalSize(argument+".size", t.Size)
	}
}

func (a *API) checkFreeLocal(s *server, id string) error {
	v, err := a.findVolume(s.zone, id)
	switch {
	case err != nil:
		return err
	case v.server != nil:
		return a.refuseAttached(v)
	case s.state != Stopped:
		return a.refuse(s, "instance should be powered off to attach a local volume")
	}
	return nil
}

// setVolumes replaces the volumes of s with a set that passed checkVolumes.
func (a *API) setVolumes(s *server, templates map[string]volumeTemplate, atOnce bool) {
	next := map[string]attachment{}
	for _, key := range sortedKeys(templates) {
		t := templates[key]
		if t.ID == "" {
			t.ID = a.makeVolume(s, key, t)
		}
		v := attachment{id: t.ID, boot: t.Boot, local: a.volumes.Get(t.ID)}
		next[key] = v
		switch old, kept := s.attached(t.ID); {
		case kept:
			delete(s.volumes, old)
		case v.local != nil:
			v.local.server = s
		default:
			a.uses.Block.Attach(v.id, s.id, atOnce)
		}
	}
	for _, key := range sortedKeys(s.volumes) {
		if s.state == Stopped {
			a.detach(s.volumes[key], detachStoppedTime)
		} else {
			a.detach(s.volumes[key], detachRunningTime)
		}
	}
	s.volumes = next
}

func (a *API) makeVolume(s *server, key string, t volumeTemplate) (id string) {
	name := cmp.Or(t.Name, s.name+"-"+key)
	if t.Type != BlockVolume {
		return a.newVolume(s.zone, s.project, name, t.Size, nil).id
	}
	spec := block.Spec{Name: name, Zone: s.zone, ProjectID: s.project, Size: t.Size}
	if key == rootKey {
		spec.SnapshotID = snapshotID(s.image)
	}
	return a.uses.Block.Create(spec)
}

func snapshotID(image *marketplace.Image) string { return wire.DerivedID("snapshot", image.ID) }

func (a *API) detach(v attachment, d time.Duration) {
	if v.local == nil {
		a.uses.Block.Detach(v.id, d)
		return
	}
	v.local.server, v.local.modifiedAt = nil, a.world.Stamp()
}

func (a *API) changeVolumes(s *server, templates map[string]volumeTemplate, atOnce bool) (any, error) {
	if err := a.checkVolumes(s, templates); err != nil {
		return nil, err
	}
	a.setVolumes(s, templates, atOnce)
	return wrap("server", a.render(s)), nil
}

// plus is the volumes of s, with t under the first free key.
func (s *server) plus(t volumeTemplate) map[string]volumeTemplate {
	templates, key := s.templates(), 0
	for templates[strconv.Itoa(key)].ID != "" {
		key++
	}
	templates[strconv.Itoa(key)] = t
	return templates
}

type volumeRequest struct {
	ID   string `json:"volume_id"`
	Type string `json:"volume_type"`
	Boot bool   `json:"boot"`
}

func (a *API) attachVolume(r *core.Request, s *server) (any, error) {
	var body volumeRequest
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	if body.Type == "unknown_volume_type" {
		body.Type = ""
	}
	return a.changeVolumes(s, s.plus(volumeTemplate{ID: body.ID, Type: body.Type, Boot: body.Boot}), false)
}

func (a *API) detachVolume(r *core.Request, s *server) (any, error) {
	var body volumeRequest
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	key, ok := s.attached(body.ID)
	if !ok {
		return nil, core.Invalid("volume_id", "Volume %s is not attached to this server", body.ID)
	}
	templates := s.templates()
	delete(templates, key)
	return a.changeVolumes(s, templates, false)
}

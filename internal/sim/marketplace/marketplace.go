// Package marketplace simulates Scaleway's image labels and the images behind them.
package marketplace

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/wire"
)

// Kind is the kind of root volume that an image makes.
type Kind string

// The kinds of image.
const (
	Block Kind = "instance_sbs"
	Local Kind = "instance_local"
)

// The architectures.
const (
	X86 = "x86_64"
	ARM = "arm64"
)

// KindImage is an image from AddImage in the inventory.
const KindImage core.Kind = "instance_image"

// Image is one bootable image in one zone.
type Image struct {
	ID, Name, Zone, Arch string
	Kind                 Kind
	// Label is empty for an image that is not from the marketplace.
	Label string

	superseded bool
}

// API is the marketplace product.
type API struct {
	cloud    *core.Cloud
	catalog  *catalog.Catalog
	images   *core.Table[Image]
	versions map[string]int
}

var titles = map[string]string{
	"ubuntu_resolute": "Ubuntu 26.04 Resolute Raccoon",
	"ubuntu_noble":    "Ubuntu 24.04 Noble Numbat",
	"ubuntu_jammy":    "Ubuntu 22.04 Jammy Jellyfish",
	"ubuntu_focal":    "Ubuntu 20.04 Focal Fossa",
	"debian_bookworm": "Debian Bookworm",
}

// New adds the product to the cloud. Image IDs do not depend on the seed.
func New(cloud *core.Cloud, types *catalog.Catalog) *API {
	a := &API{cloud: cloud, catalog: types, images: core.NewTable[Image](cloud.World()), versions: map[string]int{}}
	for label := range titles {
		a.publish(label)
	}
	cloud.Handle("GET /marketplace/v2/local-images", a.list)
	cloud.Handle("GET /marketplace/v2/local-images/{id}", a.get)
	core.Control(cloud, "POST /_sim/images/{label}/refresh", func(r *core.Request, _ core.NoBody) (any, error) {
		return nil, a.Refresh(r.PathValue("label"))
	})
	cloud.AddInventory(a.inventory)
	return a
}

// publish makes a new version of a label. No ARM type has a local disk, so there is no local ARM image.
func (a *API) publish(label string) {
	for _, old := range a.images.All() {
		old.superseded = old.superseded || old.Label == label
	}
	a.versions[label]++
	for _, zone := range core.Zones() {
		for _, image := range []Image{{Kind: Block, Arch: X86}, {Kind: Block, Arch: ARM}, {Kind: Local, Arch: X86}} {
			image.ID = wire.DerivedID(label, zone, string(image.Kind), image.Arch, strconv.Itoa(a.versions[label]))
			image.Name, image.Zone, image.Label = titles[label], zone, label
			a.images.Seed(image.ID, &image)
		}
	}
}

// Refresh points a label at new images. The old ones can still be read and booted by ID.
func (a *API) Refresh(label string) error {
	defer a.cloud.Lock()()
	if titles[label] == "" {
		return fmt.Errorf("there is no image label %q", label)
	}
	a.publish(label)
	return nil
}

// ImageID is what a label stands for now, or empty.
func (a *API) ImageID(zone, label string, kind Kind, arch string) string {
	defer a.cloud.Lock()()
	if image := a.Resolve(zone, label, kind, arch); image != nil {
		return image.ID
	}
	return ""
}

// AddImage adds an image of the user's own, and returns its ID. By default it is a block x86 one in fr-par-1.
func (a *API) AddImage(image Image) string {
	defer a.cloud.Lock()()
	image.ID, image.Label = a.cloud.World().NewID(), ""
	image.Zone, image.Kind, image.Arch = cmp.Or(image.Zone, wire.DefaultZone), cmp.Or(image.Kind, Block), cmp.Or(image.Arch, X86)
	a.images.Seed(image.ID, &image)
	return image.ID
}

// Resolve returns the image behind a label, or nil. It is for products, and needs the lock.
func (a *API) Resolve(zone, label string, kind Kind, arch string) *Image {
	for _, i := range a.images.All() {
		if !i.superseded && i.Label == label && i.Zone == zone && i.Kind == kind && i.Arch == arch {
			return i
		}
	}
	return nil
}

// Find returns an image of the zone, or the Instance API's 404. It is for products, and needs the lock.
func (a *API) Find(zone, id string) (*Image, error) {
	if image := a.images.Get(id); image != nil && image.Zone == zone {
		return image, nil
	}
	return nil, core.NotFound("instance_image", id)
}

type localImage struct {
	ID    string   `json:"id"`
	Arch  string   `json:"arch"`
	Zone  string   `json:"zone"`
	Types []string `json:"compatible_commercial_types"`
	Label string   `json:"label"`
	Kind  Kind     `json:"type"`
}

// render leaves out GPU and Windows types, which have images of their own.
func (a *API) render(i *Image) localImage {
	types := wire.Where(a.catalog.Types(i.Zone), func(t catalog.Type) bool {
		return t.Arch == i.Arch && t.GPUs == 0 && !strings.HasSuffix(t.Name, "-WIN") && (i.Kind == Block || t.LocalMax > 0)
	})
	return localImage{i.ID, i.Arch, i.Zone, wire.Map(types, func(t catalog.Type) string { return t.Name }), i.Label, i.Kind}
}

func (a *API) list(r *core.Request) (any, error) {
	label := r.Query.Get("image_label")
	if label == "" {
		return nil, core.Required("image_label")
	}
	if titles[label] == "" {
		return nil, core.NotFound("MarketplaceImage", label)
	}
	f := wire.Filter{Request: r}
	found := wire.Where(a.images.All(), func(i *Image) bool {
		return !i.superseded && i.Label == label && f.Is("zone", i.Zone) && f.Is("type", string(i.Kind)) && f.Is("arch", i.Arch)
	})
	// Sorting by ID varies which architecture comes first, as the real API does.
	slices.SortFunc(found, func(a, b *Image) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.ID, b.ID)) })
	return wire.List(r, "local_images", found, a.render)
}

func (a *API) get(r *core.Request) (any, error) {
	if image := a.images.Get(r.ID()); image != nil && image.Label != "" {
		return a.render(image), nil
	}
	return nil, core.NotFound("MarketplaceLocalImage", r.ID())
}

func (a *API) inventory() []core.Item {
	own := wire.Where(a.images.All(), func(i *Image) bool { return i.Label == "" })
	return wire.Map(own, func(i *Image) core.Item {
		return core.Item{Kind: KindImage, ID: i.ID, Name: i.Name, Locality: i.Zone, State: "available", Starting: true}
	})
}

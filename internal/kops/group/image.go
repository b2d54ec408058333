package group

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"sync"

	instance "github.com/scaleway/scaleway-sdk-go/api/instance/v1"
	marketplace "github.com/scaleway/scaleway-sdk-go/api/marketplace/v2"
	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
)

// Image is one bootable image. It decides whether the root volume is local.
type Image struct {
	ID, Arch string
	Local    bool
	// RootGB is the least that its root volume takes, and OtherLocalGB what its other local volumes
	// take. Both are 0 for an image that was found by its label.
	RootGB, OtherLocalGB int64
}

type labelKey struct {
	zone  scw.Zone
	label string
}

var labelPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[a-zA-Z0-9][\w.-]{0,99}$`) // large, so compiled only if needed
})

// CheckImage explains a value that can be neither a label nor an ID.
func CheckImage(text string) error {
	if scaleway.UUID(text) == "" && !labelPattern().MatchString(text) {
		return fmt.Errorf(`%q is not an image; write a marketplace label like "ubuntu_noble", or an image's UUID, alone or after its zone`, text)
	}
	return nil
}

// resolveImage finds the image for a template. A label keeps the image of the
// applied template while that suits. An image that will not do is a problem.Problem.
func (s *Service) resolveImage(ctx context.Context, request MachineRequest) (Image, error) {
	zone, want, applied := request.Zone, request.Want, request.Applied
	if id := scaleway.UUID(want.Image); id != "" {
		return s.imageByID(ctx, kops.Ref{Zone: zone, ID: id}, want.RootType)
	}
	if want.ImageID != "" {
		return s.imageByID(ctx, kops.Ref{Zone: zone, ID: want.ImageID}, want.RootType)
	}
	if want.RootType == "" {
		want.RootType = onlyRootType(request.Types.ifKnown(ctx, zone, want.NodeType))
	}
	suits := func(image *marketplace.LocalImage) bool {
		return image != nil && rootSuits(want.RootType, imageOf(image).Local) &&
			slices.ContainsFunc(image.CompatibleCommercialTypes, func(name string) bool { return scaleway.SameType(name, want.NodeType) })
	}
	if applied.Image == want.Image && applied.ImageID != "" {
		if kept, err := s.published.Get(ctx, applied.ImageID); err != nil {
			return Image{}, err
		} else if suits(kept) {
			return imageOf(kept), nil
		}
	}
	images, err := s.labelled.Get(ctx, labelKey{zone, want.Image})
	if err != nil {
		return Image{}, err
	}
	if len(images) == 0 {
		return Image{}, problem.Errorf("image", "Unknown image",
			"The marketplace has no image labelled %q in %s. Use a label such as ubuntu_noble, or the ID of an image of your own.", want.Image, zone)
	}
	var found Image
	for _, image := range images {
		if suits(image) && (found.ID == "" || imageOf(image).Local == (applied.RootType == LocalRoot)) {
			found = imageOf(image)
		}
	}
	if found.ID == "" {
		return found, problem.Errorf("image", "The image does not suit the machine",
			"The marketplace has no %q for %s with this root_volume_type in %s. Choose another image, type or root volume type.", want.Image, want.NodeType, zone)
	}
	return found, nil
}

// onlyRootType gives "" for a type that takes both local and block volumes, or that is not known.
func onlyRootType(nodeType *catalog.Type) string {
	switch {
	case nodeType == nil:
		return ""
	case !nodeType.BlockStorage:
		return LocalRoot
	case nodeType.MaxLocalStorage == 0:
		return StandardRoot
	}
	return ""
}

func rootSuits(rootType string, local bool) bool {
	return rootType == "" || (rootType == LocalRoot) == local
}

func imageOf(image *marketplace.LocalImage) Image {
	return Image{ID: image.ID, Arch: image.Arch, Local: image.Type == marketplace.LocalImageTypeInstanceLocal}
}

func (s *Service) imageByID(ctx context.Context, ref kops.Ref, rootType string) (Image, error) {
	got, err := s.images.Get(ctx, ref)
	if cloudapi.IsNotFound(err) {
		return Image{}, problem.Errorf("image", "Unknown image", "There is no image %s in %s. An image ID holds in one zone only; set image to one that exists there.", ref.ID, ref.Zone)
	}
	if err != nil {
		return Image{}, err
	}
	image := Image{ID: got.ID, Arch: string(got.Arch), Local: got.RootVolume != nil && got.RootVolume.VolumeType == instance.VolumeVolumeTypeLSSD}
	image.RootGB = wholeGB(int64(pick.Value(got.RootVolume).Size))
	for _, volume := range got.ExtraVolumes {
		if volume != nil && volume.VolumeType == instance.VolumeVolumeTypeLSSD {
			image.OtherLocalGB += wholeGB(int64(volume.Size))
		}
	}
	if !rootSuits(rootType, image.Local) {
		return image, problem.Errorf("root_volume_type", "The image does not suit the root volume",
			"Image %s cannot make a root volume of type %s. Leave root_volume_type out, or use an image made for that type.", ref.ID, rootType)
	}
	return image, nil
}

func (s *Service) readImage(ctx context.Context, ref kops.Ref) (*instance.Image, error) {
	operation := "read image " + ref.String()
	got, err := scaleway.Call(ctx, operation, s.kops.Instance.GetImage, &instance.GetImageRequest{Zone: ref.Zone, ImageID: ref.ID})
	switch {
	case err != nil:
		return nil, err
	case got.Image == nil || got.Image.ID != ref.ID:
		return nil, cloudapi.Wrap(operation, cloudapi.BadAnswer("it lacks the image"))
	}
	return got.Image, nil
}

func (s *Service) readPublished(ctx context.Context, id string) (*marketplace.LocalImage, error) {
	image, err := scaleway.Call(ctx, "look up image "+id+" in the marketplace", s.marketplace.GetLocalImage, &marketplace.GetLocalImageRequest{LocalImageID: id})
	if cloudapi.IsNotFound(err) {
		return nil, nil
	}
	return image, err
}

func (s *Service) listLabelled(ctx context.Context, key labelKey) ([]*marketplace.LocalImage, error) {
	var all []*marketplace.LocalImage
	for _, kind := range []marketplace.LocalImageType{marketplace.LocalImageTypeInstanceSbs, marketplace.LocalImageTypeInstanceLocal} {
		images, err := scaleway.List(ctx, fmt.Sprintf("look up image %q in the marketplace", key.label), s.marketplace.ListLocalImages,
			func(page *int32, size *uint32) *marketplace.ListLocalImagesRequest {
				return &marketplace.ListLocalImagesRequest{ImageLabel: &key.label, Zone: &key.zone, Type: kind, Page: page, PageSize: size}
			},
			func(r *marketplace.ListLocalImagesResponse) ([]*marketplace.LocalImage, int) {
				return r.LocalImages, int(r.TotalCount)
			},
			func(image *marketplace.LocalImage) string { return image.ID })
		if err != nil && !cloudapi.IsNotFound(err) {
			return nil, err
		}
		all = append(all, images...)
	}
	return all, nil
}

package group

import (
	"context"
	"errors"
	"slices"
	"strings"

	block "github.com/scaleway/scaleway-sdk-go/api/block/v1"
	instance "github.com/scaleway/scaleway-sdk-go/api/instance/v1"
	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
)

// marketplaceRootGB is the size of the marketplace's usual images. A smaller root volume is checked against the image itself.
const marketplaceRootGB = 10

// Types is the catalog of server types.
type Types struct {
	*catalog.Catalog
	// SkipChecks is the provider's skip_catalog_checks.
	SkipChecks bool
}

// ifKnown gives nil when the type cannot be looked up, which CheckMachine reports.
func (t Types) ifKnown(ctx context.Context, zone scw.Zone, name string) *catalog.Type {
	if t.SkipChecks {
		return nil
	}
	nodeType, _ := t.Lookup(ctx, zone, name)
	return nodeType
}

// MachineRequest is a machine that a group is to be made of.
type MachineRequest struct {
	Zone scw.Zone
	// Want has no Image while that is not known.
	Want, Applied Template
	Types         Types
}

// CheckMachine finds what would make the cloud refuse a machine. It gives the image too, if that could be resolved.
func (s *Service) CheckMachine(ctx context.Context, request MachineRequest) (Image, []problem.Problem, error) {
	want := request.Want
	var image Image
	var imageErr error
	if want.Image != "" {
		image, imageErr = s.resolveImage(ctx, request)
	}
	if request.Types.SkipChecks {
		return image, nil, imageErr
	}
	machine := catalog.Machine{Zone: request.Zone, NodeType: want.NodeType, RootVolumeType: want.RootType, RootVolumeSizeGB: want.RootGB}
	if imageErr == nil && image.Local {
		machine.RootVolumeType = LocalRoot
	}
	problems, err := request.Types.Check(ctx, machine)
	// A wrong type suits no image, which would only hide the cause.
	if err != nil || slices.ContainsFunc(problems, func(found problem.Problem) bool { return !found.Warning }) {
		return image, problems, err
	}
	if imageErr != nil || image.ID == "" {
		return image, problems, imageErr
	}
	return image, problems, errors.Join(s.checkImageFits(ctx, request, image), s.checkBlockType(ctx, request.Zone, want.RootType))
}

func (s *Service) checkImageFits(ctx context.Context, request MachineRequest, image Image) error {
	rootGB := request.Want.RootGB
	if image.RootGB == 0 && rootGB > 0 && rootGB < marketplaceRootGB {
		detailed, err := s.imageByID(ctx, kops.Ref{Zone: request.Zone, ID: image.ID}, "")
		if err != nil {
			return err
		}
		image = detailed
		// The API gives no size for a block image.
		if image.RootGB == 0 && request.Want.imageLabel() != "" {
			image.RootGB = marketplaceRootGB
		}
	}
	nodeType := request.Types.ifKnown(ctx, request.Zone, request.Want.NodeType)
	switch {
	case rootGB > 0 && rootGB < image.RootGB:
		return problem.Errorf("root_volume_size_in_gb", "Root volume does not fit",
			"The image needs %d GB, not %d. Raise root_volume_size_in_gb.", image.RootGB, rootGB)
	case nodeType == nil:
		return nil
	case image.Arch != "" && image.Arch != string(instance.ArchUnknownArch) && image.Arch != nodeType.Arch:
		return problem.Errorf("image", "The image does not suit the machine",
			"The image is for %s, and %s is %s. Use an image for that architecture.", image.Arch, nodeType.Name, nodeType.Arch)
	}
	needed := max(rootGB, image.RootGB) + image.OtherLocalGB
	if image.Local && needed*catalog.GB > nodeType.MaxLocalStorage {
		return problem.Errorf("root_volume_size_in_gb", "Root volume does not fit",
			"With this image the local volumes come to %d GB, and %s takes %d. Choose a smaller root volume or image, or a larger type.",
			needed, nodeType.Name, nodeType.MaxLocalStorage/catalog.GB)
	}
	return nil
}

// checkBlockType asks the API about a Block Storage type that is newer than this provider, or mistyped.
func (s *Service) checkBlockType(ctx context.Context, zone scw.Zone, rootType string) error {
	if iopsOf(rootType) == 0 || rootType == StandardRoot || rootType == FastRoot {
		return nil
	}
	offered, err := scaleway.List(ctx, "list the Block Storage types of "+string(zone), s.block.ListVolumeTypes,
		func(page *int32, size *uint32) *block.ListVolumeTypesRequest {
			return &block.ListVolumeTypesRequest{Zone: zone, Page: page, PageSize: size}
		},
		func(r *block.ListVolumeTypesResponse) ([]*block.VolumeType, int) {
			return r.VolumeTypes, int(r.TotalCount)
		},
		func(t *block.VolumeType) string { return t.Type })
	if err != nil && !cloudapi.IsNotFound(err) {
		return err
	}
	names := []string{StandardRoot, FastRoot}
	for _, t := range offered {
		if t.Type == rootType || int64(pick.Value(pick.Value(t.Specs).PerfIops)) == iopsOf(rootType) {
			return nil
		}
		if !slices.Contains(names, t.Type) {
			names = append(names, t.Type)
		}
	}
	return problem.Errorf("root_volume_type", "Root volume type not available",
		"%s does not list %q. Use l_ssd, or one of: %s.", zone, rootType, strings.Join(names, ", "))
}

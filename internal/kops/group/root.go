package group

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strconv"

	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
)

// kops's own sizes for a block root volume. The API's 10 GB is too small for a node.
const (
	controlPlaneRootGB = 20
	workerRootGB       = 50
)

// Block Storage types are named for their speed. Only the shape is checked, so that a new speed needs no release.
var blockType = regexp.MustCompile(`^sbs_([1-9][0-9]{0,3})k$`)

// CheckRootType explains a value that cannot be the type of a new root volume.
func CheckRootType(text string) error {
	switch {
	case text == "b_ssd":
		return fmt.Errorf("volumes of type %s can no longer be created; use sbs_5k or sbs_15k", text)
	case text != LocalRoot && iopsOf(text) == 0:
		return fmt.Errorf("%q is not a type of root volume; use l_ssd, or a Block Storage type such as sbs_5k or sbs_15k", text)
	}
	return nil
}

// iopsOf gives 0 for a type that is not one of Block Storage.
func iopsOf(rootType string) int64 {
	match := blockType.FindStringSubmatch(rootType)
	if match == nil {
		return 0
	}
	thousands, _ := strconv.ParseInt(match[1], 10, 64)
	return thousands * 1000
}

// rootVolume is the root volume that new members get.
type rootVolume struct {
	kind string
	gb   int64
}

// chooseRoot fills in what the configuration leaves out, from what the group has.
func (r *Driver) chooseRoot(ctx context.Context, image Image) (rootVolume, error) {
	if image.Local {
		gb, err := r.localRootGB(ctx, image)
		return rootVolume{kind: LocalRoot, gb: gb}, err
	}
	applied := r.ref.Applied
	if iopsOf(applied.RootType) == 0 {
		applied = Template{}
	}
	return rootVolume{
		kind: cmp.Or(r.spec.RootType, applied.RootType, StandardRoot),
		gb:   cmp.Or(r.spec.RootGB, applied.RootGB, defaultBlockGB(r.spec.Role)),
	}, nil
}

func defaultBlockGB(role kops.Role) int64 {
	if role == kops.RoleControlPlane {
		return controlPlaneRootGB
	}
	return workerRootGB
}

// Billed returns what a server of this template is billed for.
func (t Template) Billed(zone scw.Zone, role kops.Role) catalog.Machine {
	return catalog.Machine{
		Zone: zone, NodeType: t.NodeType, RootVolumeType: t.RootType, RootVolumeSizeGB: t.RootGB,
		DefaultBlockGB: defaultBlockGB(role), PublicIP: t.PublicIP != NoIP,
	}
}

// localRootGB never leaves the size to the API, which would make it 10 GB.
func (r *Driver) localRootGB(ctx context.Context, image Image) (int64, error) {
	if r.spec.RootGB > 0 {
		return r.spec.RootGB, nil
	}
	kept := r.membersLocalGB
	if kept == 0 && r.ref.Applied.RootType == LocalRoot {
		kept = r.ref.Applied.RootGB
	}
	nodeType, err := r.spec.Types.Lookup(ctx, r.ref.Cluster.Zone, r.spec.NodeType)
	switch {
	case nodeType != nil && nodeType.MaxLocalStorage > 0:
		return fitLocalRoot(kept, *nodeType, image), nil
	case kept > 0:
		return kept, nil
	case err != nil:
		return 0, fmt.Errorf("%w\n\nThe type's largest local root volume cannot be looked up. Try again, or set root_volume_size_in_gb", err)
	}
	return 0, problem.Errorf("root_volume_size_in_gb", "The size of the root volume is not known",
		"%s lists no %s with a local disk. Check node_type and root_volume_type, or set root_volume_size_in_gb.",
		r.ref.Cluster.Zone, r.spec.NodeType)
}

// fitLocalRoot gives the size nearest to kept that the type and the image allow, or the largest if kept is 0.
// A type's limits are for all of a server's local volumes together, so the image's other ones count.
func fitLocalRoot(kept int64, nodeType catalog.Type, image Image) int64 {
	most := nodeType.MaxLocalStorage/catalog.GB - image.OtherLocalGB
	least := max(wholeGB(nodeType.MinLocalStorage)-image.OtherLocalGB, image.RootGB)
	if kept == 0 {
		return most
	}
	return min(max(kept, least), most)
}

// wholeGB rounds up.
func wholeGB(bytes int64) int64 { return (bytes + catalog.GB - 1) / catalog.GB }

// largestLocalRoot gives 0 if no member has a local root. Where members differ, the largest is the one that suits every pod.
func largestLocalRoot(members []*Member) int64 {
	var largest int64
	for _, m := range members {
		if m.Machine.RootType == LocalRoot {
			largest = max(largest, m.Machine.RootGB)
		}
	}
	return largest
}

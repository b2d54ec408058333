package exoscale

import (
	"errors"
	"fmt"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// The resources' types, for the import command.
const (
	NodepoolType     = "kubepool_exoscale_sks_nodepool"
	InstancePoolType = "kubepool_exoscale_instance_pool"
)

// Ref locates a pool.
type Ref struct {
	Zone string
	// ClusterID is empty for an instance pool.
	ClusterID string
	ID        string
	// Owner is the token of the resource. A pool that bears another is not its own. Empty accepts any.
	Owner string
	// Unfinished is the progress of a rollout as state knows it. It counts if the pool has lost its labels.
	Unfinished *scaling.Progress
}

// IsNodepool tells the two kinds apart.
func (r Ref) IsNodepool() bool { return r.ClusterID != "" }

// ResourceType is the Terraform type that manages the pool.
func (r Ref) ResourceType() string {
	if r.IsNodepool() {
		return NodepoolType
	}
	return InstancePoolType
}

// String is the import ID.
func (r Ref) String() string { return strings.TrimPrefix(r.ClusterID+"/"+r.ID+"@"+r.Zone, "/") }

// Scope is what the pool's name is unique in, and what rollouts queue by.
func (r Ref) Scope() string { return r.Zone + "/" + r.ClusterID }

func (r Ref) noun() string {
	if r.IsNodepool() {
		return "node pool"
	}
	return "instance pool"
}

// Describe names the pool in a message.
func (r Ref) Describe(name string) string { return fmt.Sprintf("%s %q", r.noun(), name) }

func (r Ref) collection() string {
	if r.IsNodepool() {
		return "/sks-cluster/" + r.ClusterID + "/nodepool"
	}
	return "/instance-pool"
}

func (r Ref) path() string { return r.collection() + "/" + r.ID }

// Check explains a reference that cannot go into a URL. Its zone may be empty.
func (r Ref) Check(nodepool bool) error {
	err := CheckID(r.ID)
	if nodepool {
		err = errors.Join(CheckID(r.ClusterID), err)
	}
	if r.Zone != "" {
		err = errors.Join(err, CheckZone(r.Zone))
	}
	return err
}

// ParseImportID reads <pool>@<zone>, or for a node pool <cluster>/<pool>@<zone>. Without "@", the zone is empty.
func ParseImportID(text string, nodepool bool) (Ref, error) {
	var ref Ref
	var zoned bool
	ref.ID, ref.Zone, zoned = strings.Cut(strings.ToLower(strings.TrimSpace(text)), "@")
	form := "<instance pool uuid>@<zone>"
	if nodepool {
		form = "<cluster uuid>/<node pool uuid>@<zone>"
		ref.ClusterID, ref.ID, _ = strings.Cut(ref.ID, "/")
	}
	if ref.Check(nodepool) != nil || zoned && ref.Zone == "" {
		return Ref{}, fmt.Errorf("%q is not an import ID; write %s", text, form)
	}
	return ref, nil
}

// CheckID explains a malformed ID.
func CheckID(text string) error {
	if !scaleway.IsUUID(text) {
		return fmt.Errorf("%q is not an ID; write a UUID", text)
	}
	return nil
}

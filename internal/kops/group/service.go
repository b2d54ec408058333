// Package group is what we do to a kops instance group: N servers that the
// cloud knows only by their tags.
package group

import (
	"fmt"
	"sync"

	block "github.com/scaleway/scaleway-sdk-go/api/block/v1"
	instance "github.com/scaleway/scaleway-sdk-go/api/instance/v1"
	marketplace "github.com/scaleway/scaleway-sdk-go/api/marketplace/v2"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubenodes"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// Service holds what the groups of one run share.
type Service struct {
	kops        *kops.Service
	block       *block.API
	marketplace *marketplace.API

	images *cloudapi.Shared[kops.Ref, *instance.Image]
	// published is by image ID, and nil for an image that the marketplace does not know.
	published *cloudapi.Shared[string, *marketplace.LocalImage]
	labelled  *cloudapi.Shared[labelKey, []*marketplace.LocalImage]
	// planes holds a *plane for each ClusterKey.
	planes sync.Map
	// retagging is held from the read of a server's tags to their write.
	retagging sync.Mutex
	// leavingBalancer lets one group at a time see whether it is the last in a balancer.
	leavingBalancer sync.Mutex
}

// New makes no request.
func New(client *scaleway.Client, base *kops.Service) *Service {
	s := &Service{kops: base, block: block.NewAPI(client.SDK), marketplace: marketplace.NewAPI(client.SDK)}
	s.images = cloudapi.NewShared(s.readImage)
	s.published = cloudapi.NewShared(s.readPublished)
	s.labelled = cloudapi.NewShared(s.listLabelled)
	return s
}

// ClusterKey names a cluster whatever the zone, since its groups may lie in several.
func ClusterKey(cluster kops.Cluster) string {
	return cluster.Name + " of project " + cluster.ProjectID
}

// Ref is what state knows of a group.
type Ref struct {
	Cluster     kops.Cluster
	Name, Owner string
	// Servers are the members last seen, which a lagging list may not show, and Built those of them that were complete.
	Servers, Built []string
	// Balancer is the one that the members belong in, if any, and BackendAddresses what they have put there.
	Balancer         kops.Ref
	BackendAddresses []string
	// Applied is the template last applied. It stands in for what a member does not tell.
	Applied Template
	// Progress is that of an unfinished rollout as state knows it. It counts when no member is left to carry it.
	Progress *scaling.Progress
	// Crashed is set if the provider died during the last update.
	Crashed bool
	// UserData holds, by server, the digests that had to be read because no mark gives them.
	UserData map[string]string
}

// ID is the resource's ID.
func (r Ref) ID() string { return fmt.Sprintf("%s/%s/%s", r.Cluster.Zone, r.Cluster.Name, r.Name) }

// Key names the group to kops.Exposures.
func (r Ref) Key() kops.GroupKey { return kops.GroupKey{Cluster: r.Cluster, Name: r.Name} }

// Describe names a group in messages.
func Describe(name string) string { return fmt.Sprintf("instance group %q", name) }

func (r Ref) what() string { return Describe(r.Name) }

// locate is for an object of the cluster's project: a member, or something that the project's lists have shown.
func (r Ref) locate(id string) kops.Lookup { return r.Cluster.Lookup(id) }

// locateAttached is for a volume or an address that a server holds. Someone may have attached it from another project.
func (r Ref) locateAttached(id string) kops.Lookup {
	return kops.Ref{Zone: r.Cluster.Zone, ID: id}.InAnyProject()
}

// tagged reports an object that kops's tags put in the group.
func (r Ref) tagged(tags []string) bool {
	id := kops.ParseTags(tags)
	return id.In(r.Cluster.Name) && id.Group == r.Name && !kops.IsKapsuleNode(tags)
}

// ownsPart reports a root volume or an address that is marked as a member's own.
func (r Ref) ownsPart(tags []string) bool {
	m := readMarks(tags)
	return m.server != "" && !m.Foreign(r.Owner) && r.tagged(tags)
}

// Spec is what a configuration wants of a group.
type Spec struct {
	Template
	Role kops.Role
	Size scaling.Size
	scaling.Intent
	// Tags holds the labels too, as tags.
	Tags []string
	// An empty SecurityGroupID accepts any, and new members then get the kept one.
	SecurityGroupID, KeptSecurityGroupID string
	Balancer                             kops.Ref
	// AllowOutage lets a cluster's only control-plane server go.
	AllowOutage bool
	Connect     kubenodes.Connect
	Types       Types
}

// DefaultPolicy is the rollout policy of a role. A control-plane server needs its predecessor's etcd volumes, so it cannot surge.
func DefaultPolicy(role kops.Role) scaling.Policy {
	policy := scaling.DefaultPolicy()
	if role == kops.RoleControlPlane {
		policy.MaxSurge, policy.MaxUnavailable = scaling.Limit{}, scaling.Limit{Value: 1}
	}
	return policy
}

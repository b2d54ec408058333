package kops

import (
	"context"
	"fmt"
	"slices"
	"strings"

	lb "github.com/scaleway/scaleway-sdk-go/api/lb/v1"
	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
)

// DefaultBalancerType is kops's.
const DefaultBalancerType = "LB-S"

// WorkCreateBackends is the unfinished work of a balancer that has no backend left, and so has forgotten its servers.
const WorkCreateBackends = "create the backends again"

// APIBalancer is a resource's balancer and what is wanted of it.
type APIBalancer struct {
	Owned
	// AddressID is the address that the balancer was last seen with.
	AddressID string
	// ReservedID is an address that the user keeps, and that is never released.
	ReservedID string
	// Type is empty to leave it as it is.
	Type      string
	Ports     []int32
	NetworkID string
	Tags      []string
}

func (a APIBalancer) identity() Identity { return Identity{Cluster: a.Name, Role: RoleControlPlane} }

func (a APIBalancer) String() string { return fmt.Sprintf("load balancer %q", BalancerName(a.Name)) }

// APIBalancerOf reads an existing balancer's name and tags. It takes the token that it finds, or makes one.
func APIBalancerOf(balancer *lb.LB) (APIBalancer, error) {
	cluster := ParseTags(balancer.Tags).Cluster
	if name, named := strings.CutPrefix(balancer.Name, BalancerName("")); cluster == "" && named && CheckClusterName(name) == nil {
		cluster = name
	} else if !isAPIBalancer(balancer, cluster) {
		return APIBalancer{}, fmt.Errorf("%s is not the API load balancer of a kops cluster, which is named api.<cluster>", describeBalancer(balancer))
	}
	scope := Scope{Zone: balancer.Zone, ProjectID: balancer.ProjectID}
	return APIBalancer{Owned: Owned{Cluster: Cluster{Scope: scope, Name: cluster}, ID: balancer.ID, Owner: ownership.FromTags(balancer.Tags).OwnerOrNew()}}, nil
}

// BalancerParts is what exists of an APIBalancer.
type BalancerParts struct {
	// LB is nil when only an address is left.
	LB *lb.LB
	// Address is the balancer's, or else the one that it has left behind.
	Address lb.IP
	// Allocated is set when Address is ours to release.
	Allocated bool
	Listeners
	Networks []*lb.PrivateNetwork
	// TakenOver is set when the balancer in state bears another token.
	TakenOver error
	// spare are the addresses of ours that are attached to nothing.
	spare []*lb.IP
}

// Exists reports whether anything of ours is left.
func (p BalancerParts) Exists() bool { return p.LB != nil || len(p.spare) > 0 }

// Serving reports whether there is a balancer that is not being deleted.
func (p BalancerParts) Serving() bool { return p.LB != nil && !Leaving(p.LB) }

// Network gives the preferred network if the balancer is in it, else any that it is in, else "".
func (p BalancerParts) Network(preferred string) (id string) {
	for _, network := range p.Networks {
		if id == "" || network.PrivateNetworkID == preferred {
			id = network.PrivateNetworkID
		}
	}
	return id
}

// Unfinished lists what is amiss beyond what the arguments show.
func (a APIBalancer) Unfinished(p BalancerParts) []string {
	if !p.Serving() {
		return []string{WorkCreateBalancer}
	}
	var work []string
	if beingCreated(p.LB.Tags) {
		work = append(work, WorkFinishCreation)
	} else if len(p.backends) == 0 {
		work = append(work, WorkCreateBackends)
	}
	if p.LB.Status == lb.LBStatusMigrating {
		work = append(work, WorkAwaitType) // until then it shows the old type
	}
	if p.LB.Name != BalancerName(a.Name) || !ParseTags(p.LB.Tags).In(a.Name) {
		work = append(work, workRestoreNames)
	}
	for _, backend := range p.unusedBackends() {
		work = append(work, fmt.Sprintf("give backend %s its frontend, or remove it", backend.Name))
	}
	for _, network := range p.Networks {
		if id := network.PrivateNetworkID; id != p.Network(a.NetworkID) {
			work = append(work, "leave private network "+id)
		} else if network.Status != lb.PrivateNetworkStatusReady {
			work = append(work, fmt.Sprintf("wait for private network %s, which is %s", id, network.Status))
		}
	}
	for _, ip := range p.spare {
		work = append(work, "release the unused address "+ip.IPAddress)
	}
	return work
}

func (a APIBalancer) done(p BalancerParts) bool {
	return len(a.Unfinished(p)) == 0 && a.typed(p.LB) && slices.Equal(p.Ports(a.Ports), a.Ports) && p.Network(a.NetworkID) == a.NetworkID &&
		SameSet(UserTags(p.LB.Tags), a.Tags) && (!p.Allocated || p.Address.ID != a.ReservedID)
}

func (a APIBalancer) typed(balancer *lb.LB) bool {
	return a.Type == "" || scaleway.SameType(a.Type, balancer.Type)
}

// ReadAPIBalancer gives the parts that are ours. A cached read makes no request of its own while the lists show them all.
func (s *Service) ReadAPIBalancer(ctx context.Context, a APIBalancer, freshness cloudapi.Freshness) (BalancerParts, error) {
	parts, err := s.findBalancer(ctx, a, freshness)
	if err != nil || !parts.Serving() {
		return parts, err
	}
	ref := BalancerRef(parts.LB)
	if parts.Listeners, err = s.readListeners(ctx, parts.LB, freshness); err != nil {
		return parts, err
	}
	if parts.LB.PrivateNetworkCount > 0 || freshness == cloudapi.Fresh {
		parts.Networks, err = s.attachments.Read(ctx, ref, freshness)
	}
	return parts, err
}

// findBalancer gives the balancer and the addresses, by the IDs in state and by our token.
func (s *Service) findBalancer(ctx context.Context, a APIBalancer, freshness cloudapi.Freshness) (parts BalancerParts, err error) {
	listed, err := s.Balancers.Read(ctx, a.Scope, freshness)
	if err != nil {
		return parts, err
	}
	ids := []string{a.ID}
	for _, balancer := range pick.Where(listed, func(b *lb.LB) bool { return a.stamped(b.Tags) }) {
		ids = append(ids, balancer.ID)
	}
	addresses, err := s.ourAddresses(ctx, a, freshness)
	if err != nil {
		return parts, err
	}
	for _, ip := range addresses {
		ids = append(ids, pick.Value(ip.LBID)) // an address knows its balancer before a lagging list does
	}
	for i, id := range ids {
		if id == "" || slices.Contains(ids[:i], id) || parts.Serving() {
			continue
		}
		balancer := pick.First(listed, func(b *lb.LB) bool { return b.ID == id })
		if balancer == nil || freshness == cloudapi.Fresh || Leaving(balancer) {
			balancer, err = s.Balancer(ctx, a.Lookup(id).WithSharedList())
			if err != nil {
				return parts, err
			}
		}
		if balancer != nil && (a.stamped(balancer.Tags) || id == a.ID && !a.foreign(balancer.Tags)) {
			parts.LB = balancer
		} else if balancer != nil && id == a.ID {
			parts.TakenOver = takenOver(describeBalancer(balancer), balancer.Tags)
		}
	}
	parts.spare = pick.Where(addresses, func(ip *lb.IP) bool { return pick.Value(ip.LBID) == "" })
	switch {
	case parts.LB != nil:
		parts.Address = BalancerIP(parts.LB)
		if known := pick.First(addresses, func(ip *lb.IP) bool { return ip.ID == parts.Address.ID }); known != nil {
			parts.Address = *known
		}
		parts.Allocated = a.allocated(parts.LB, parts.Address)
	case len(parts.spare) > 0:
		parts.Address, parts.Allocated = *parts.spare[0], true
	}
	return parts, nil
}

// allocated reports whether a balancer's address was made for it. Until a creation
// is finished, that address may still bear the token of an earlier attempt.
func (a APIBalancer) allocated(balancer *lb.LB, ip lb.IP) bool {
	return a.stamped(ip.Tags) || ip.ID != a.ReservedID && beingCreated(balancer.Tags) && ownership.FromTags(ip.Tags).Owner != "" && ParseTags(ip.Tags).In(a.Name)
}

// NoteBalancerVanished records that a refresh found nothing left of the cluster's balancer.
func (s *Service) NoteBalancerVanished(cluster Cluster) { s.vanished.Store(cluster, true) }

// BalancerVanished reports whether this run has called NoteBalancerVanished for the cluster.
func (s *Service) BalancerVanished(cluster Cluster) bool {
	_, noted := s.vanished.Load(cluster)
	return noted
}

// CheckBalancerType explains a type that the zone does not sell.
func (s *Service) CheckBalancerType(ctx context.Context, zone scw.Zone, name string) error {
	offered, err := scaleway.List(ctx, "list the load balancer types of "+string(zone), s.lb.ListLBTypes,
		func(page *int32, size *uint32) *lb.ZonedAPIListLBTypesRequest {
			return &lb.ZonedAPIListLBTypesRequest{Zone: zone, Page: page, PageSize: size}
		},
		func(r *lb.ListLBTypesResponse) ([]*lb.LBType, int) { return r.LBTypes, int(r.TotalCount) },
		func(t *lb.LBType) string { return t.Name })
	switch {
	case err != nil && s.unlessUnsold(zone, err) == nil:
		return problem.Errorf("zone", "No load balancers in this zone", "Scaleway has none in %s. Put the cluster in another zone.", zone)
	case cloudapi.IsNotFound(err), err == nil && len(offered) == 0:
		return nil // no recording shows this route, so its absence must not stop a plan
	case err != nil:
		return fmt.Errorf("%w\n\nTo go on without this check, set skip_catalog_checks = true on the provider", err)
	}
	var names []string
	for _, t := range offered {
		if scaleway.SameType(t.Name, name) {
			return nil
		}
		names = append(names, scaleway.InstanceType(t.Name))
	}
	return problem.Errorf("type", "Unknown load balancer type", "%s has no type %q. Use one of: %s.", zone, name, strings.Join(names, ", "))
}

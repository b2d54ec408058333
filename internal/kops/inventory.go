package kops

import (
	"cmp"
	"context"
	"slices"

	iam "github.com/scaleway/scaleway-sdk-go/api/iam/v1alpha1"
	instance "github.com/scaleway/scaleway-sdk-go/api/instance/v1"
	lb "github.com/scaleway/scaleway-sdk-go/api/lb/v1"
	"github.com/scaleway/scaleway-sdk-go/scw"
	"golang.org/x/sync/errgroup"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
)

// Inventory is all that bears a cluster's tag, each list sorted by name.
type Inventory struct {
	Servers   []*instance.Server
	Volumes   []*Volume
	Balancers []*lb.LB
	Orphans   []Orphan
}

// Orphan is a tagged object that is attached to nothing, and billed all the same. A root volume whose server exists, as in a rescue, is none.
type Orphan struct {
	Ref
	// Kind is "volume", "server_address" or "load_balancer_address".
	Kind string
	// Name is a volume's name, or the address itself.
	Name string
	Tags []string
}

// Inventory reads a cluster from the run's shared lists.
func (s *Service) Inventory(ctx context.Context, cluster Cluster) (Inventory, error) {
	var found Inventory
	var addresses []*instance.IP
	var balancerIPs []*lb.IP
	reads, ctx := errgroup.WithContext(ctx)
	reads.Go(func() (err error) { found.Servers, err = s.ClusterServers(ctx, cluster, cloudapi.Cached); return err })
	reads.Go(func() (err error) { found.Volumes, err = s.Volumes(ctx, cluster.Scope, cloudapi.Cached); return err })
	reads.Go(func() (err error) {
		found.Balancers, err = s.ClusterBalancers(ctx, cluster, cloudapi.Cached)
		return err
	})
	reads.Go(func() (err error) { addresses, err = s.Addresses.Get(ctx, cluster.Scope); return err })
	reads.Go(func() (err error) { balancerIPs, err = s.balancerIPs.Get(ctx, cluster.Scope); return err })
	if err := reads.Wait(); err != nil {
		return Inventory{}, err
	}
	found.Volumes = pick.Where(found.Volumes, func(v *Volume) bool { return ParseTags(v.Tags).In(cluster.Name) && !IsKapsuleNode(v.Tags) })
	orphan := func(kind, id, name string, tags []string, attached bool) {
		if !attached && ParseTags(tags).In(cluster.Name) {
			found.Orphans = append(found.Orphans, Orphan{Ref: Ref{Zone: cluster.Zone, ID: id}, Kind: kind, Name: name, Tags: tags})
		}
	}
	for _, volume := range found.Volumes {
		orphan("volume", volume.ID, volume.Name, volume.Tags, volume.Attached() || serverOf(volume, found.Servers) != nil)
	}
	for _, ip := range addresses {
		name := ip.Address.String()
		if ip.Address == nil {
			name = ip.Prefix.String()
		}
		orphan("server_address", ip.ID, name, ip.Tags, ip.Server != nil)
	}
	for _, ip := range balancerIPs {
		orphan("load_balancer_address", ip.ID, ip.IPAddress, ip.Tags, pick.Value(ip.LBID) != "")
	}
	sortBy(found.Servers, func(server *instance.Server) string { return server.Name + " " + server.ID })
	sortBy(found.Volumes, func(volume *Volume) string { return volume.Name + " " + volume.ID })
	sortBy(found.Balancers, func(balancer *lb.LB) string { return balancer.Name + " " + balancer.ID })
	sortBy(found.Orphans, func(o Orphan) string { return o.Kind + " " + o.Name + " " + o.ID })
	return found, nil
}

// serverOf returns the server that a volume was made the root of, or nil.
func serverOf(volume *Volume, servers []*instance.Server) *instance.Server {
	return pick.First(servers, func(server *instance.Server) bool { return IsPartOf(volume.Tags, server) })
}

func sortBy[T any](items []T, key func(T) string) {
	slices.SortFunc(items, func(a, b T) int { return cmp.Compare(key(a), key(b)) })
}

// ClusterKeys gives the project's SSH keys that bear the cluster's name, sorted by name.
func (s *Service) ClusterKeys(ctx context.Context, cluster Cluster, freshness cloudapi.Freshness) ([]*iam.SSHKey, error) {
	keys, err := s.keys.Read(ctx, cluster.ProjectID, freshness)
	keys = pick.Where(keys, func(key *iam.SSHKey) bool { return cluster.Name != "" && ClusterOfSSHKey(key.Name) == cluster.Name })
	sortBy(keys, func(key *iam.SSHKey) string { return key.Name + " " + key.ID })
	return keys, err
}

// PrivateAddress gives the IPv4 address of a server's first private NIC, or "".
func (s *Service) PrivateAddress(ctx context.Context, region scw.Region, server *instance.Server) (string, error) {
	if len(server.PrivateNics) == 0 {
		return "", nil
	}
	nic := server.PrivateNics[0]
	byNIC, err := s.PrivateAddresses.Get(ctx, scaleway.Network{Region: region, ID: nic.PrivateNetworkID})
	return byNIC[nic.ID], err
}

// FindServer looks for a server of an unknown zone, in the likeliest zone first. It gives nil if no zone has it.
func (s *Service) FindServer(ctx context.Context, id string, likeliest scw.Zone) (*instance.Server, error) {
	others := pick.Where(scw.AllZones, func(zone scw.Zone) bool { return zone != likeliest })
	zones := append([]scw.Zone{likeliest}, others...)
	inZone := func(zone scw.Zone) cloudapi.Object[instance.Server] {
		return s.ServerObject(Ref{Zone: zone, ID: id}.InAnyProject())
	}
	// The zones are taken as one object, so that no list is read unless every zone says that it lacks the server.
	return cloudapi.Object[instance.Server]{
		Name: "server " + id,
		Read: func(ctx context.Context) (*instance.Server, error) {
			var missing error
			for _, zone := range zones {
				server, err := inZone(zone).Read(ctx)
				if !cloudapi.IsMissing(err) && !s.LacksServers(zone, err) {
					return server, err
				}
				if missing == nil {
					missing = err
				}
			}
			return nil, missing
		},
		Listed: func(ctx context.Context) (bool, error) {
			for _, zone := range zones {
				listed, err := inZone(zone).Listed(ctx)
				if listed || err != nil && !s.LacksServers(zone, err) {
					return listed, err
				}
			}
			return false, nil
		},
	}.Find(ctx, s.Waiter)
}

// LacksServers reports the refusal of a read in a zone where the SDK knows of no Instances, such as one that is still opening.
func (s *Service) LacksServers(zone scw.Zone, err error) bool {
	return zone.Exists() && !slices.Contains(s.Instance.Zones(), zone) && (cloudapi.IsNotFound(err) || IsRefusal(err))
}

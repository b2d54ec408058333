// Package kops is what we do to the Scaleway objects of a kops cluster.
package kops

import (
	"sync"

	block "github.com/scaleway/scaleway-sdk-go/api/block/v1"
	iam "github.com/scaleway/scaleway-sdk-go/api/iam/v1alpha1"
	instance "github.com/scaleway/scaleway-sdk-go/api/instance/v1"
	lb "github.com/scaleway/scaleway-sdk-go/api/lb/v1"
	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
)

// Cluster locates a kops cluster, which on Scaleway lies in one zone.
type Cluster struct {
	Scope
	Name string
}

// Ref locates one zonal object.
type Ref struct {
	Zone scw.Zone
	ID   string
}

func (r Ref) String() string { return string(r.Zone) + "/" + r.ID }

// Service holds the reads that all kops resources of a run share. Each list is
// whole, because the API's filters are loose and know only one tag scheme at a
// time. Whoever writes to an object must Invalidate the lists that show it.
type Service struct {
	Servers *cloudapi.Shared[Scope, []*instance.Server]
	// Addresses are the servers' flexible addresses.
	Addresses       *cloudapi.Shared[Scope, []*instance.IP]
	InstanceVolumes *cloudapi.Shared[Scope, []*Volume]
	BlockVolumes    *cloudapi.Shared[Scope, []*Volume]
	// PrivateAddresses maps the ID of each private NIC to its IPv4 address.
	PrivateAddresses *cloudapi.Shared[scaleway.Network, map[string]string]
	Balancers        *cloudapi.Shared[Scope, []*lb.LB]
	// Backends is by balancer, and empty for one that is gone.
	Backends *cloudapi.Shared[Ref, []*lb.Backend]

	Instance  *instance.API
	Waiter    cloudapi.Waiter
	Claims    ownership.Claims
	Made      cloudapi.Made
	Exposures *Exposures

	client *scaleway.Client
	block  *block.API
	iam    *iam.API
	lb     *lb.ZonedAPI

	balancerIPs *cloudapi.Shared[Scope, []*lb.IP]
	frontends   *cloudapi.Shared[Ref, []*lb.Frontend]
	attachments *cloudapi.Shared[Ref, []*lb.PrivateNetwork]
	health      *cloudapi.Shared[Ref, []*lb.BackendServerStats]
	// keys is by project.
	keys *cloudapi.Shared[string, []*iam.SSHKey]
	// queues holds a *backendQueue for each balancer's Ref.
	queues sync.Map
	// vanished has a key for each Cluster whose balancer a refresh found gone.
	vanished sync.Map
	// deleted has a key for the ID of each object whose deletion the API has accepted in this run.
	deleted sync.Map
}

// New makes no request.
func New(client *scaleway.Client) *Service {
	s := &Service{
		Instance: instance.NewAPI(client.SDK), Waiter: client.Waiter, Exposures: newExposures(),
		client: client, block: block.NewAPI(client.SDK), iam: iam.NewAPI(client.SDK), lb: lb.NewZonedAPI(client.SDK),
	}
	s.Servers = cloudapi.NewSharedList(s.Waiter, s.listServers)
	s.Addresses = cloudapi.NewSharedList(s.Waiter, s.listAddresses)
	s.InstanceVolumes = cloudapi.NewSharedList(s.Waiter, s.listInstanceVolumes)
	s.BlockVolumes = cloudapi.NewSharedList(s.Waiter, s.listBlockVolumes)
	s.PrivateAddresses = cloudapi.NewShared(s.listPrivateAddresses)
	s.Balancers = cloudapi.NewShared(s.listBalancers)
	s.Backends = cloudapi.NewShared(s.listBackends)
	s.balancerIPs = cloudapi.NewShared(s.listBalancerIPs)
	s.frontends = cloudapi.NewShared(s.listFrontends)
	s.attachments = cloudapi.NewShared(s.listAttachments)
	s.health = cloudapi.NewShared(s.listHealth)
	s.keys = cloudapi.NewShared(s.listKeys)
	return s
}

// WroteServer must follow every write to a server, which its addresses and volumes show too.
func (s *Service) WroteServer(scope Scope) {
	s.Servers.Invalidate(scope)
	s.Addresses.Invalidate(scope)
	s.WroteVolume(scope)
}

// WroteVolume must follow every write to a volume.
func (s *Service) WroteVolume(scope Scope) {
	s.InstanceVolumes.Invalidate(scope)
	s.BlockVolumes.Invalidate(scope)
}

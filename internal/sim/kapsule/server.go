package kapsule

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

// giveServer makes the Instance server behind a node.
func (k *Kapsule) giveServer(n *node) {
	p, w := n.pool, k.world
	k.addresses++
	high, low := k.addresses/250%256, k.addresses%250+2
	s := &core.ManagedServer{
		ID: w.NewID(), Name: n.Name, Zone: p.Zone, ProjectID: p.cluster.ProjectID, CreatedAt: w.Stamp(),
		Type:             p.serverType(),
		PlacementGroupID: text(p.PlacementGroupID),
		RootVolumeID:     w.NewID(), RootVolumeType: "sbs_volume", RootVolumeSize: p.RootVolumeSize,
		PrivateNetworkID: cmp.Or(p.PrivateNetworkID, text(p.cluster.PrivateNetworkID)),
	}
	if p.RootVolumeType == localVolume {
		s.RootVolumeType = localVolume
	}
	if !p.PublicIPDisabled {
		s.PublicIP, s.PublicIPID = w.NewPublicIP(), w.NewID()
	}
	if s.PrivateNetworkID != "" {
		s.NICID, s.MAC = w.NewID(), fmt.Sprintf("02:00:00:4b:%02x:%02x", high, low)
		s.PrivateIPv4, s.PrivateIPv4ID = fmt.Sprintf("172.20.%d.%d/22", high, low), w.NewID()
		s.PrivateIPv6, s.PrivateIPv6ID = fmt.Sprintf("fd00:4b::%x/64", k.addresses%0xffff+1), w.NewID()
	}
	n.server, n.PublicIPv4 = s, s.PublicIP
	n.ProviderID = fmt.Sprintf("scaleway://instance/%s/%s", s.Zone, s.ID)
}

// serverTags includes the pool's own tags, which is how a search for servers by tag can find nodes.
func (n *node) serverTags() []string { return n.kapsuleTags(n.pool.Tags) }

// kapsuleTags puts the tags that Kapsule gives every server around the pool's own.
func (n *node) kapsuleTags(poolTags []string) []string {
	p := n.pool
	return slices.Concat(
		[]string{"kapsule=" + p.ClusterID, "pool=" + p.ID, "pool-name=" + p.Name, "runtime=" + containerd, "managed=true"},
		poolTags, []string{"node=" + n.ID})
}

func (k *Kapsule) servers() []core.ManagedServer {
	var servers []core.ManagedServer
	for _, n := range k.nodes.All() {
		if n.server != nil {
			s := *n.server
			s.State, s.Tags, s.SecurityGroupID = "running", n.serverTags(), n.pool.SecurityGroupID
			servers = append(servers, s)
		}
	}
	return servers
}

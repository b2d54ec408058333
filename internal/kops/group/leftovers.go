package group

import (
	"context"
	"slices"

	instance "github.com/scaleway/scaleway-sdk-go/api/instance/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// findLeftovers finds the root volumes and addresses that an interrupted build or teardown left with no server.
func (t *tracker) findLeftovers(ctx context.Context, g *Group, freshness cloudapi.Freshness) error {
	volumes, err := t.kops.Volumes(ctx, t.ref.Cluster.Scope, freshness)
	if err != nil {
		return err
	}
	addresses, err := t.kops.Addresses.Read(ctx, t.ref.Cluster.Scope, freshness)
	if err != nil {
		return err
	}
	g.doomed = pick.Where(volumes, func(v *kops.Volume) bool { return !t.gone[v.ID] && t.dooms(v.Tags) })
	g.disowned, err = t.findDisowned(ctx, volumes)
	if err != nil {
		return err
	}
	volumes = pick.Where(volumes, func(v *kops.Volume) bool { return !t.gone[v.ID] && !t.known[v.ServerID] && t.ref.ownsPart(v.Tags) })
	addresses = pick.Where(addresses, func(ip *instance.IP) bool { return !t.gone[ip.ID] && !t.known[holderOf(ip)] && t.ref.ownsPart(ip.Tags) })
	for _, listed := range volumes {
		if err := t.sortRoot(ctx, g, listed); err != nil {
			return err
		}
	}
	for _, listed := range addresses {
		ip, err := t.kops.Address(ctx, t.ref.locate(listed.ID).WithSharedList())
		if err != nil {
			return err
		}
		if ip != nil && holderOf(ip) == "" && t.ref.ownsPart(ip.Tags) {
			g.leftovers = append(g.leftovers, &departure{name: "address " + ip.Address.String(), addresses: []string{ip.ID}})
		}
	}
	return nil
}

// keptRoot is a root volume that someone has taken off its server. It is kept for as long as that server is.
type keptRoot struct {
	*kops.Volume
	keeper *Member
}

// sortRoot files a root volume that no member holds as a copy, kept or left over.
func (t *tracker) sortRoot(ctx context.Context, g *Group, volume *kops.Volume) error {
	if isCopiedRoot(volume) {
		g.copiedRoots = append(g.copiedRoots, volume)
		return nil
	}
	if keeper := t.keeperOf(volume, g.Members); keeper != nil {
		g.kept = append(g.kept, keptRoot{volume, keeper})
		return nil
	}
	madeFor := readMarks(volume.Tags).serverID
	if slices.ContainsFunc(g.disowned, func(s *instance.Server) bool { return s.ID == madeFor }) {
		return nil
	}
	leftover, err := t.looseVolume(ctx, volume, t.ref.ownsPart)
	if leftover != nil {
		g.leftovers = append(g.leftovers, leftover)
	}
	return err
}

func (t *tracker) dooms(tags []string) bool {
	return t.ref.Owner != "" && readMarks(tags).doomedBy == t.ref.Owner
}

// looseVolume gives nil if the volume is gone, no longer marked as the list has it, or in use by a server that exists.
func (t *tracker) looseVolume(ctx context.Context, listed *kops.Volume, marked func(tags []string) bool) (*departure, error) {
	volume, err := t.kops.Volume(ctx, listed.API, listed.Lookup().WithSharedList())
	if volume == nil || !marked(volume.Tags) {
		return nil, err
	}
	if volume.ServerID != "" {
		// Someone may have attached it to a server of another project.
		holder, err := t.kops.Server(ctx, kops.Ref{Zone: volume.Zone, ID: volume.ServerID}.InAnyProject())
		if holder != nil || err != nil {
			return nil, err
		}
	}
	return &departure{name: volume.String(), serverID: volume.ServerID, volumes: []attached{{api: volume.API, id: volume.ID, delete: true}}}, nil
}

func holderOf(ip *instance.IP) string {
	if ip.Server == nil {
		return ""
	}
	return ip.Server.ID
}

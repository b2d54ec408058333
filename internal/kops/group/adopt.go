package group

import (
	"context"
	"fmt"
	"maps"
	"slices"

	instance "github.com/scaleway/scaleway-sdk-go/api/instance/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// TypeName is the resource's, for the import command.
const TypeName = "kubepool_kops_instance_group"

// stray is an object under the group's name that does not bear our token.
type stray struct {
	marks marks
	// server is nil for a volume or an address.
	server  *instance.Server
	restamp func() error
}

// adopt takes over all that bears the token of a create that never finished. With
// exclusive, any other server under the name is an error.
func (r *Driver) adopt(ctx context.Context, exclusive bool) (adopted bool, err error) {
	strays, err := r.strays(ctx)
	if err != nil {
		return false, err
	}
	unfinished := map[string]bool{}
	for _, s := range strays {
		unfinished[s.marks.Owner] = unfinished[s.marks.Owner] || s.marks.Creating && s.marks.Owner != ""
	}
	if exclusive && slices.ContainsFunc(strays, func(s stray) bool { return s.server != nil && !unfinished[s.marks.Owner] }) {
		return false, ownership.NameTaken(fmt.Sprintf("The %s of cluster %q", r.ref.what(), r.ref.Cluster.Name), TypeName, r.ref.ID()+"/"+r.ref.Cluster.ProjectID)
	}
	// The marked objects go last, so that the rest can still be adopted if this is cut short.
	for _, marked := range []bool{false, true} {
		batch := pick.Where(strays, func(s stray) bool { return unfinished[s.marks.Owner] && s.marks.Creating == marked })
		if len(batch) > 0 {
			adopted, r.unsure = true, true
		}
		if err := forEach(batch, func(s stray) error { return s.restamp() }); err != nil {
			return adopted, err
		}
	}
	return adopted, nil
}

// strays confirms each one directly, since a list may still show what was just deleted or restamped.
func (r *Driver) strays(ctx context.Context) ([]stray, error) {
	scope := r.ref.Cluster.Scope
	servers, err := r.kops.Servers.Fresh(ctx, scope)
	if err != nil {
		return nil, err
	}
	volumes, err := r.kops.Volumes(ctx, scope, cloudapi.Fresh)
	if err != nil {
		return nil, err
	}
	addresses, err := r.kops.Addresses.Fresh(ctx, scope)
	if err != nil {
		return nil, err
	}
	isStray := func(tags []string) bool { return r.ref.tagged(tags) && readMarks(tags).Owner != r.ref.Owner }
	isStrayPart := func(tags []string) bool { return isStray(tags) && readMarks(tags).server != "" }
	take := func(m *marks) { m.Owner, m.Creating = r.ref.Owner, true }

	var confirmed []*instance.Server
	for _, listed := range pick.Where(servers, func(s *instance.Server) bool { return isStray(s.Tags) }) {
		server, err := r.server(ctx, listed.ID)
		if err != nil {
			return nil, err
		}
		if server != nil && isStray(server.Tags) {
			confirmed = append(confirmed, server)
		}
	}
	copies, err := r.findCopies(ctx, confirmed, cloudapi.Fresh)
	if err != nil {
		return nil, err
	}
	var strays []stray
	for _, server := range without(confirmed, copies) {
		strays = append(strays, stray{readMarks(server.Tags), server, func() error {
			r.locked(func() { r.known[server.ID] = true })
			return r.remarkServer(ctx, &Member{Server: server}, take)
		}})
	}
	for _, listed := range pick.Where(volumes, func(v *kops.Volume) bool { return isStrayPart(v.Tags) }) {
		volume, err := r.kops.Volume(ctx, listed.API, listed.Lookup())
		if err != nil {
			return nil, err
		}
		if volume != nil && isStrayPart(volume.Tags) {
			strays = append(strays, stray{readMarks(volume.Tags), nil, func() error { return r.kops.TagVolume(ctx, volume.API, volume.Lookup(), remark(take)) }})
		}
	}
	for _, listed := range pick.Where(addresses, func(ip *instance.IP) bool { return isStrayPart(ip.Tags) }) {
		ip, err := r.kops.Address(ctx, r.ref.locate(listed.ID))
		if err != nil {
			return nil, err
		}
		if ip != nil && isStrayPart(ip.Tags) {
			strays = append(strays, stray{readMarks(ip.Tags), nil, func() error { return r.tagAddress(ctx, ip, remark(take)) }})
		}
	}
	return strays, nil
}

// Refs gives a Ref for each of a cluster's groups, by name. It takes the token that it finds, or makes one.
func (s *Service) Refs(ctx context.Context, cluster kops.Cluster) ([]Ref, error) {
	servers, err := s.kops.ClusterServers(ctx, cluster, cloudapi.Cached)
	slices.SortFunc(servers, oldestFirst)
	groups := map[string][]*instance.Server{}
	for _, server := range servers {
		if name := kops.ParseTags(server.Tags).Group; name != "" {
			groups[name] = append(groups[name], server)
		}
	}
	var refs []Ref
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		var found ownership.Marks
		ref := Ref{Cluster: cluster, Name: name}
		copies, err := s.track(ref).findCopies(ctx, groups[name], cloudapi.Cached)
		if err != nil {
			return nil, err
		}
		for _, server := range without(groups[name], copies) {
			if m := ownership.FromTags(server.Tags); !m.Foreign(found.Owner) || found.Owner == "" {
				ref.Servers = append(ref.Servers, server.ID)
				if m.Owner != "" {
					found = m
				}
			}
		}
		ref.Owner = found.OwnerOrNew()
		if len(ref.Servers) > 0 {
			refs = append(refs, ref)
		}
	}
	return refs, err
}

// Import reads a group that no state knows, and finds the balancer that it serves the API through.
func (s *Service) Import(ctx context.Context, ref Ref) (*Group, error) {
	t := s.track(ref)
	g, err := t.look(ctx, cloudapi.Cached)
	switch {
	case err != nil:
		return nil, err
	case len(g.Members) == 0:
		return nil, fmt.Errorf("no server of project %s in %s is tagged as a member of %s of cluster %q", ref.Cluster.ProjectID, ref.Cluster.Zone, ref.what(), ref.Cluster.Name)
	}
	// kops puts workers in the backends too, by mistake.
	if role := kops.RoleOf(g.Members[0].Server); role == kops.RoleControlPlane || role == kops.RoleAPIServer {
		g.Balancer, err = t.balancerHolding(ctx, g.Members, cloudapi.Cached)
	}
	return g, err
}

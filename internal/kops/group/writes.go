package group

import (
	"context"
	"fmt"

	instance "github.com/scaleway/scaleway-sdk-go/api/instance/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/lifecycle"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
)

func (r *Driver) wrote() { r.kops.WroteServer(r.ref.Cluster.Scope) }

// write makes a write to a server or one of its parts, and waits for as long as that object is busy.
func (r *Driver) write(ctx context.Context, call func() error) error {
	defer r.wrote()
	return r.kops.Waiter.WhileBusy(ctx, call)
}

// serverTags gives all the tags of a member; live is nil for a new one.
func (r *Driver) serverTags(live []string, m marks) []string {
	m.Owner, m.Creating, m.Progress, m.floor = r.ref.Owner, r.creating, r.progress, r.floor
	identity := kops.Identity{Cluster: r.ref.Cluster.Name, Group: r.ref.Name, Role: r.spec.Role}
	return m.on(identity.Retag(live, r.spec.Tags, ownership.Marks{}))
}

// partTags marks a root volume or an address as a server's, and keeps the tags that others gave it.
func (r *Driver) partTags(server *instance.Server, creating bool) func(live []string) []string {
	return func(live []string) []string {
		identity := kops.Identity{Cluster: r.ref.Cluster.Name, Group: r.ref.Name}
		m := marks{Marks: ownership.Marks{Owner: r.ref.Owner, Creating: creating}, server: server.Name, serverID: server.ID}
		if old := readMarks(live); old.serverID == "" && old.server == server.Name && r.run == "" && r.Operation == lifecycle.Update {
			m.serverID = "" // release 0.1's parts get the ID once members move, so that an import stays free of writes
		}
		return m.on(identity.Retag(live, live, ownership.Marks{}))
	}
}

// rootTags is partTags for a root volume. One of an earlier release gets its own ID once members move.
func (r *Driver) rootTags(server *instance.Server, id string, creating bool) func(live []string) []string {
	return func(live []string) []string {
		tags, old := r.partTags(server, creating)(live), readMarks(live)
		if old.volumeID == "" && old.server != "" && r.run == "" {
			return tags
		}
		return remark(func(m *marks) { m.volumeID = id })(tags)
	}
}

// updateServer sends what differs. An empty security group is left alone, and so is a server that has gone.
func (r *Driver) updateServer(ctx context.Context, m *Member, tags []string, securityGroup string) error {
	request := &instance.UpdateServerRequest{Zone: m.Zone, ServerID: m.ID}
	if !kops.SameSet(tags, m.Tags) {
		request.Tags = &tags
	}
	if securityGroup != "" && securityGroup != m.SecurityGroupID() {
		request.SecurityGroup = &instance.SecurityGroupTemplate{ID: securityGroup}
	}
	if request.Tags == nil && request.SecurityGroup == nil {
		return nil
	}
	operation := "update " + describe(m.Server)
	err := r.write(ctx, func() error {
		_, err := scaleway.Call(ctx, operation, r.kops.Instance.UpdateServer, request)
		return err
	})
	if err == nil {
		updated := *m.Server
		updated.Tags = tags
		r.noteRetagged(m, &updated)
	}
	return r.ignoreIfServerGone(ctx, m.ID, err)
}

// remarkServer edits the marks of a member. Other runs write to a control-plane server, and to the
// one that bears an announcement, so those are read again first.
func (r *Driver) remarkServer(ctx context.Context, m *Member, edit func(*marks)) error {
	if !r.isControlPlane() && !r.bearers[m.ID] && m.marks.Run == "" {
		return r.updateServer(ctx, m, remark(edit)(m.Tags), "")
	}
	server, err := r.remarkNow(ctx, r.ref.locate(m.ID), edit)
	if server != nil {
		r.noteRetagged(m, server)
	}
	return err
}

// remarkNow edits a server's marks from a direct read. It returns the server as it is then, or nil if that is gone. A locked one is left alone.
func (s *Service) remarkNow(ctx context.Context, at kops.Lookup, edit func(*marks)) (server *instance.Server, err error) {
	err = s.kops.Waiter.WhileBusy(ctx, func() error {
		s.retagging.Lock()
		defer s.retagging.Unlock()
		server, err = s.kops.Server(ctx, at)
		if server == nil || server.State == instance.ServerStateLocked {
			return err
		}
		tags := remark(edit)(server.Tags)
		if kops.SameSet(tags, server.Tags) {
			return nil
		}
		defer s.kops.WroteServer(kops.Scope{Zone: server.Zone, ProjectID: server.Project})
		server.Tags = tags
		request := &instance.UpdateServerRequest{Zone: server.Zone, ServerID: server.ID, Tags: &tags}
		_, err = scaleway.Call(ctx, "update "+describe(server), s.kops.Instance.UpdateServer, request)
		return s.kops.ServerObject(at).IgnoreIfGone(ctx, s.kops.Waiter, err)
	})
	if err != nil {
		return nil, err
	}
	return server, nil
}

func (r *Driver) tagAddress(ctx context.Context, ip *instance.IP, retag func([]string) []string) error {
	tags := retag(ip.Tags)
	if kops.SameSet(tags, ip.Tags) {
		return nil
	}
	operation := "tag address " + ip.Address.String()
	request := &instance.UpdateIPRequest{Zone: r.ref.Cluster.Zone, IP: ip.ID, Tags: &tags}
	err := r.write(ctx, func() error {
		_, err := scaleway.Call(ctx, operation, r.kops.Instance.UpdateIP, request)
		return err
	})
	return r.ignoreIfAddressGone(ctx, ip, err)
}

// ignoreIfAddressGone drops the error of a call about an address that is gone.
func (r *Driver) ignoreIfAddressGone(ctx context.Context, ip *instance.IP, callErr error) error {
	at := kops.Scope{Zone: r.ref.Cluster.Zone, ProjectID: ip.Project}.Lookup(ip.ID)
	return r.kops.AddressObject(at).IgnoreIfGone(ctx, r.kops.Waiter, callErr)
}

// claimParts marks a member's root volume and own addresses, after which they can be
// found without it. An address is its own if we made it, or kops did; others are someone's reservation.
func (r *Driver) claimParts(ctx context.Context, m *Member) (*departure, error) {
	d := &departure{name: describe(m.Server), serverID: m.ID, member: m, standing: true}
	retag := r.partTags(m.Server, r.creating)
	isAnothers := func(tags []string) bool {
		part := readMarks(tags)
		return part.Foreign(r.ref.Owner) && part.serverID != m.ID // a server that changes hands takes its parts along
	}
	if root := m.root; root != nil && !isEtcd(root) && !isAnothers(root.Tags) {
		d.volumes = append(d.volumes, attached{api: root.API, id: root.ID, delete: true})
		if retag := r.rootTags(m.Server, root.ID, r.creating); !kops.SameSet(root.Tags, retag(root.Tags)) {
			if err := r.kops.TagVolume(ctx, root.API, root.Lookup(), retag); err != nil {
				return nil, err
			}
		}
	}
	for _, held := range pick.Where(m.PublicIPs, func(ip *instance.ServerIP) bool { return !ip.Dynamic }) {
		if !kops.SameSet(held.Tags, retag(held.Tags)) {
			ip, err := r.kops.Address(ctx, r.ref.locateAttached(held.ID))
			if err != nil {
				return nil, err
			}
			if ip == nil || !kops.ParseTags(ip.Tags).In(r.ref.Cluster.Name) || isAnothers(ip.Tags) {
				continue
			}
			if err := r.tagAddress(ctx, ip, retag); err != nil {
				return nil, err
			}
		}
		d.addresses = append(d.addresses, held.ID)
	}
	return d, nil
}

// act asks for a change of power until the server has left the state that it was seen in.
func (r *Driver) act(ctx context.Context, seen *instance.Server, action instance.ServerAction) error {
	var refusals kops.Refusals
	current := seen
	pending := fmt.Sprintf("%s to accept %s", describe(seen), action)
	return r.kops.Waiter.Until(ctx, func(ctx context.Context) (string, error) {
		server := current
		if current = nil; server == nil {
			var err error
			if server, err = r.server(ctx, seen.ID); server == nil || server.State != seen.State {
				return "", err
			}
		}
		// Nothing is allowed while a volume is attaching.
		if len(server.AllowedActions) == 0 {
			return pending, nil
		}
		defer r.wrote()
		_, err := scaleway.Call(ctx, fmt.Sprintf("%s %s, a %s in %s", action, describe(server), server.CommercialType, server.Zone),
			r.kops.Instance.ServerAction, &instance.ServerActionRequest{Zone: server.Zone, ServerID: server.ID, Action: action})
		if err == nil {
			return "", nil
		}
		return pending, refusals.Tolerate(r.ignoreIfServerGone(ctx, server.ID, err))
	})
}

func lockedError(server *instance.Server) error {
	return fmt.Errorf("%s is locked by Scaleway, so it can be neither changed nor deleted; ask its support to unlock it", describe(server))
}

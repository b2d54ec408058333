package kops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	lb "github.com/scaleway/scaleway-sdk-go/api/lb/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
)

// balancerRun is one create, update or delete. Its IDs follow what it makes.
type balancerRun struct {
	APIBalancer
	s        *Service
	creating bool
	// made is the last sight of what this run has made, for when nothing can be read afterwards.
	made BalancerParts
}

func (r *balancerRun) marks() ownership.Marks {
	return ownership.Marks{Owner: r.Owner, Creating: r.creating}
}

// anyProject looks up an object that the user may have chosen, such as a reserved address.
func (r *balancerRun) anyProject(id string) Lookup { return Ref{Zone: r.Zone, ID: id}.InAnyProject() }

// CreateAPIBalancer makes the balancer, or finishes one that a killed run left. It gives what exists afterwards, even with an error.
func (s *Service) CreateAPIBalancer(ctx context.Context, a APIBalancer) (BalancerParts, error) {
	release, err := s.claim(a.Scope, "cluster_name", a.String())
	if err != nil {
		return BalancerParts{}, err
	}
	defer release()
	r := &balancerRun{APIBalancer: a, s: s, creating: true}
	if err = r.obtain(ctx); err == nil {
		err = r.settle(ctx)
	}
	return r.outcome(ctx, err)
}

// UpdateAPIBalancer writes only what differs. It makes a missing balancer
// again only if the plan said so, and gives what exists afterwards, even with an error.
func (s *Service) UpdateAPIBalancer(ctx context.Context, a APIBalancer, mayCreate bool) (BalancerParts, error) {
	parts, err := s.ReadAPIBalancer(ctx, a, cloudapi.Fresh)
	switch {
	case err != nil:
		return BalancerParts{}, err
	case !parts.Exists(), parts.Address.ID != a.AddressID, !mayCreate && (!parts.Serving() || parts.LB.ID != a.ID):
		return BalancerParts{}, errChangedSincePlan(a.String())
	case a.done(parts):
		return parts, nil
	}
	r := &balancerRun{APIBalancer: a, s: s}
	if parts.Serving() {
		r.ID = parts.LB.ID
	} else {
		err = r.obtain(ctx)
	}
	if err == nil {
		err = r.settle(ctx)
	}
	return r.outcome(ctx, err)
}

// outcome reads what is true at the end, since a timeout or Ctrl-C may have cut a write short.
func (r *balancerRun) outcome(ctx context.Context, err error) (BalancerParts, error) {
	if err != nil {
		var cancel context.CancelFunc
		ctx, cancel = cloudapi.Cleanup(ctx)
		defer cancel()
	}
	parts, readErr := r.s.ReadAPIBalancer(ctx, r.APIBalancer, cloudapi.Fresh)
	switch {
	case readErr != nil:
		return r.made, cmp.Or(err, readErr)
	case err == nil && !parts.Serving():
		err = fmt.Errorf("%s: %w", r, ErrNoBalancer)
	}
	return parts, err
}

// obtain leaves r with a balancer that takes writes.
func (r *balancerRun) obtain(ctx context.Context) error {
	if r.ReservedID != "" {
		ip, err := r.s.balancerAddress(ctx, r.anyProject(r.ReservedID))
		if ip == nil {
			return cmp.Or[error](err, problem.Errorf("ip_id", "No such address",
				"%s has no load balancer address %s. A server's flexible address is another kind, and cannot be used.", r.Zone, r.ReservedID))
		}
		r.AddressID = r.ReservedID
	}
	wanted := r.AddressID
	balancer, err := sole[lb.LB]{
		waiter: r.s.Waiter, what: r.String(), list: r.namesakes, create: r.create, remove: r.teardown,
		id:       func(b *lb.LB) string { return b.ID },
		justMade: func(b *lb.LB) bool { return r.stamped(b.Tags) },
		taken: func(b *lb.LB) error {
			if r.stamped(b.Tags) || beingCreated(b.Tags) {
				return nil
			}
			return errTaken("cluster_name", "a "+describeBalancer(b), "kubepool_kops_api_load_balancer", BalancerRef(b).String())
		},
		fits: func(b *lb.LB) bool {
			ip := BalancerIP(b)
			return b.Status != lb.LBStatusError && (wanted != "" && ip.ID == wanted || wanted == "" && (r.stamped(b.Tags) || r.allocated(b, ip)))
		},
	}.obtain(ctx)
	if balancer != nil {
		r.ID, r.AddressID = balancer.ID, BalancerIP(balancer).ID
		if r.stamped(balancer.Tags) {
			r.made = BalancerParts{LB: balancer, Address: BalancerIP(balancer), Allocated: r.ReservedID == ""}
		}
	}
	if err != nil || r.stamped(balancer.Tags) {
		return err
	}
	return r.label(ctx, ownership.Marks{Owner: r.Owner, Creating: true})
}

// namesakes gives the balancers that kops would take for the cluster's, once those being deleted have gone.
func (r *balancerRun) namesakes(ctx context.Context) ([]*lb.LB, error) {
	namesake := func(b *lb.LB) bool {
		return b.Name == BalancerName(r.Name) || isAPIBalancer(b, r.Name) || r.stamped(b.Tags)
	}
	listed, err := r.s.Balancers.Fresh(ctx, r.Scope)
	if err != nil {
		return nil, err
	}
	return confirm(pick.Where(listed, namesake), func(b *lb.LB) (*lb.LB, error) {
		now, err := r.s.Balancer(ctx, r.Lookup(b.ID))
		if now != nil && Leaving(now) {
			return nil, r.awaitGone(ctx, now)
		}
		return now, err
	})
}

func (r *balancerRun) create(ctx context.Context) (*lb.LB, error) {
	if r.AddressID == "" {
		ip, err := r.allocateAddress(ctx)
		if ip != nil {
			r.AddressID, r.made = ip.ID, BalancerParts{Address: *ip, Allocated: true, spare: []*lb.IP{ip}}
		}
		if err == nil {
			err = r.tagAddress(cloudapi.Idempotent(ctx), *ip, r.addressTags(ip.Tags, r.marks()))
		}
		if err != nil {
			return nil, errors.New(err.Error()) // only its words: no balancer was asked for, so none is to be looked up
		}
	}
	if holder, err := r.holderOfAddress(ctx); holder != nil || err != nil {
		return holder, err
	}
	defer r.s.Balancers.Invalidate(r.Scope)
	defer r.s.balancerIPs.Invalidate(r.Scope)
	return scaleway.Call(ctx, "create "+r.String(), r.s.lb.CreateLB, &lb.ZonedAPICreateLBRequest{
		Zone: r.Zone, ProjectID: &r.ProjectID, Name: BalancerName(r.Name), Description: "Load-balancer for kops cluster " + r.Name,
		Type: scaleway.InstanceType(cmp.Or(r.Type, DefaultBalancerType)), IPIDs: []string{r.AddressID}, AssignFlexibleIP: new(false),
		Tags: r.identity().Retag(nil, r.Tags, r.marks()),
	})
}

// holderOfAddress finds an unfinished balancer that no list shows yet, through the address that it holds.
func (r *balancerRun) holderOfAddress(ctx context.Context) (*lb.LB, error) {
	ip, err := r.s.balancerAddress(ctx, r.anyProject(r.AddressID))
	if ip == nil || pick.Value(ip.LBID) == "" {
		return nil, err
	}
	holder, err := r.s.Balancer(ctx, r.anyProject(*ip.LBID))
	switch {
	case holder == nil:
		return nil, err
	case Leaving(holder):
		return nil, r.awaitGone(ctx, holder)
	case r.stamped(holder.Tags), beingCreated(holder.Tags) && isAPIBalancer(holder, r.Name):
		return holder, nil
	case isAPIBalancer(holder, r.Name):
		return nil, errTaken("cluster_name", "a "+describeBalancer(holder), "kubepool_kops_api_load_balancer", BalancerRef(holder).String())
	}
	return nil, problem.Errorf("ip_id", "The address is in use", "%s belongs to %s. Name a free address, or leave ip_id out.", ip.IPAddress, describeBalancer(holder))
}

// settle brings an existing balancer to what is wanted. Its last write ends a creation.
func (r *balancerRun) settle(ctx context.Context) error {
	for _, step := range []func(context.Context) error{r.migrate, r.setListeners, r.setNetwork, r.settleAddresses} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return r.label(ctx, ownership.Marks{Owner: r.Owner})
}

func (r *balancerRun) label(ctx context.Context, marks ownership.Marks) error {
	return r.s.writeBalancer(ctx, r.ref(), func(ctx context.Context, now *lb.LB) error {
		name, tags := BalancerName(r.Name), r.identity().Retag(now.Tags, r.Tags, marks)
		if now.Name == name && SameSet(now.Tags, tags) {
			return nil
		}
		_, err := scaleway.Call(ctx, "update "+r.String(), r.s.lb.UpdateLB, &lb.ZonedAPIUpdateLBRequest{
			Zone: r.Zone, LBID: r.ID, Name: name, Tags: tags, Description: now.Description, SslCompatibilityLevel: now.SslCompatibilityLevel,
		})
		return err
	})
}

func (r *balancerRun) migrate(ctx context.Context) error {
	err := r.s.writeBalancer(ctx, r.ref(), func(ctx context.Context, now *lb.LB) error {
		if r.typed(now) {
			return nil
		}
		return r.s.Waiter.WriteOnce(ctx, func(ctx context.Context) error {
			_, err := scaleway.Call(ctx, "change the type of "+r.String(), r.s.lb.MigrateLB,
				&lb.ZonedAPIMigrateLBRequest{Zone: r.Zone, LBID: r.ID, Type: scaleway.InstanceType(r.Type)})
			return err
		}, func(ctx context.Context) (bool, error) {
			now, err := r.s.Balancer(ctx, r.lookup())
			return now != nil && (now.Status == lb.LBStatusMigrating || r.typed(now)), err
		})
	})
	if err != nil {
		return err
	}
	return r.s.Waiter.Until(ctx, func(ctx context.Context) (string, error) {
		now, err := r.s.awaitBalancer(ctx, r.ref())
		switch {
		case now == nil || err != nil:
			return "", cmp.Or(err, fmt.Errorf("%s: %w", r, ErrNoBalancer))
		case now.Status == lb.LBStatusError || now.Status == lb.LBStatusStopped:
			return "", fmt.Errorf("%s is in status %s; ask Scaleway's support, or replace it", describeBalancer(now), now.Status)
		case now.Status != lb.LBStatusReady:
			return fmt.Sprintf("%s, which is %s", describeBalancer(now), now.Status), nil
		case !r.typed(now):
			return r.String() + " to be of type " + r.Type, nil
		}
		return "", nil
	})
}

// setNetwork joins the wanted network before it leaves any other.
func (r *balancerRun) setNetwork(ctx context.Context) error {
	asked := map[string]bool{}
	return r.s.Waiter.Until(ctx, func(ctx context.Context) (string, error) {
		networks, err := r.s.attachments.Fresh(ctx, r.ref())
		wanted := pick.First(networks, func(n *lb.PrivateNetwork) bool { return n.PrivateNetworkID == r.NetworkID })
		other := pick.First(networks, func(n *lb.PrivateNetwork) bool { return n != wanted })
		ask := func(id string, write func(context.Context, string) error) error {
			if asked[id] {
				return nil
			}
			err := r.s.writeBalancer(ctx, r.ref(), func(ctx context.Context, _ *lb.LB) error { return write(ctx, id) })
			asked[id] = err == nil
			return err
		}
		joining := r.String() + " to join private network " + r.NetworkID
		switch {
		case err != nil:
			return "", err
		case wanted == nil && r.NetworkID != "":
			return joining, ask(r.NetworkID, r.attach)
		case wanted != nil && wanted.Status == lb.PrivateNetworkStatusError:
			return "", fmt.Errorf("%s failed to join private network %s; apply once without private_network_id, and then with it", r, r.NetworkID)
		case wanted != nil && wanted.Status != lb.PrivateNetworkStatusReady:
			return joining, nil
		case other != nil:
			return r.String() + " to leave private network " + other.PrivateNetworkID, ask(other.PrivateNetworkID, r.detach)
		}
		return "", nil
	})
}

func (r *balancerRun) attach(ctx context.Context, network string) error {
	return r.s.Waiter.WriteOnce(ctx, func(ctx context.Context) error {
		_, err := scaleway.Call(ctx, fmt.Sprintf("attach %s to private network %s", r, network), r.s.lb.AttachPrivateNetwork,
			&lb.ZonedAPIAttachPrivateNetworkRequest{Zone: r.Zone, LBID: r.ID, PrivateNetworkID: network})
		return err
	}, func(ctx context.Context) (bool, error) {
		networks, err := r.s.listAttachments(ctx, r.ref())
		return slices.ContainsFunc(networks, func(n *lb.PrivateNetwork) bool { return n.PrivateNetworkID == network }), err
	})
}

func (r *balancerRun) detach(ctx context.Context, network string) error {
	err := scaleway.Do(cloudapi.Idempotent(ctx), fmt.Sprintf("detach %s from private network %s", r, network), r.s.lb.DetachPrivateNetwork,
		&lb.ZonedAPIDetachPrivateNetworkRequest{Zone: r.Zone, LBID: r.ID, PrivateNetworkID: network})
	return r.s.attachmentObject(r.ref(), network, err).IgnoreIfGone(ctx, r.s.Waiter, err)
}

// settleAddresses releases leftovers, and marks the balancer's own address as ours unless the user has reserved it.
func (r *balancerRun) settleAddresses(ctx context.Context) error {
	leftovers, err := r.s.leftoverAddresses(ctx, r.APIBalancer)
	if err != nil {
		return err
	}
	for _, ip := range leftovers {
		if err := r.release(ctx, ip); err != nil {
			return err
		}
	}
	parts, err := r.s.findBalancer(ctx, r.APIBalancer, cloudapi.Fresh)
	switch {
	case err != nil || !parts.Allocated:
		return err
	case parts.Address.ID == r.ReservedID:
		return r.tagAddress(ctx, parts.Address, append(UserTags(parts.Address.Tags), ownership.UnknownTags(parts.Address.Tags)...))
	}
	return r.tagAddress(ctx, parts.Address, r.addressTags(parts.Address.Tags, ownership.Marks{Owner: r.Owner}))
}

// DeleteAPIBalancer deletes the balancer and releases the addresses that it allocated.
func (s *Service) DeleteAPIBalancer(ctx context.Context, a APIBalancer) error {
	r := &balancerRun{APIBalancer: a, s: s}
	parts, err := s.findBalancer(ctx, a, cloudapi.Fresh)
	if err == nil && parts.LB != nil {
		err = r.teardown(ctx, parts.LB)
	}
	for _, ip := range parts.spare {
		if err == nil && ip.ID != a.ReservedID {
			err = r.release(ctx, ip)
		}
	}
	return err
}

// teardown never lets the API release the address, since only its tags say whose it is.
func (r *balancerRun) teardown(ctx context.Context, balancer *lb.LB) error {
	ref, ip := BalancerRef(balancer), &lb.IP{}
	var err error
	if id := BalancerIP(balancer).ID; id != "" && id != r.ReservedID {
		ip, err = r.s.balancerAddress(ctx, r.anyProject(id))
		if err != nil {
			return err
		}
	}
	allocated := ip != nil && r.allocated(balancer, *ip)
	if allocated && !r.stamped(ip.Tags) {
		// Once the balancer is gone, only our token would lead a second try to the address.
		if err := r.tagAddress(ctx, *ip, r.addressTags(ip.Tags, ownership.Marks{Owner: r.Owner, Creating: true})); err != nil {
			return err
		}
	}
	err = r.s.writeBalancer(ctx, ref, func(ctx context.Context, _ *lb.LB) error {
		request := &lb.ZonedAPIDeleteLBRequest{Zone: ref.Zone, LBID: ref.ID}
		err := scaleway.Do(ctx, "delete "+describeBalancer(balancer), r.s.lb.DeleteLB, request)
		r.s.NoteDeleted(ref.ID, err)
		return err
	})
	if err == nil || errors.Is(err, ErrNoBalancer) {
		err = r.awaitGone(ctx, balancer)
	}
	if err != nil || !allocated {
		return err
	}
	return r.release(ctx, ip)
}

func (r *balancerRun) awaitGone(ctx context.Context, balancer *lb.LB) error {
	defer r.s.Balancers.Invalidate(r.Scope)
	at := Scope{Zone: balancer.Zone, ProjectID: balancer.ProjectID}.Lookup(balancer.ID)
	return r.s.Waiter.Until(ctx, func(ctx context.Context) (string, error) {
		now, err := r.s.Balancer(ctx, at)
		if now == nil {
			return "", err
		}
		return describeBalancer(now) + " to be deleted", nil
	})
}

package kops

import (
	"context"

	lb "github.com/scaleway/scaleway-sdk-go/api/lb/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
)

// balancerAddress reads one address past any cache. It gives nil for one that is gone.
func (s *Service) balancerAddress(ctx context.Context, at Lookup) (*lb.IP, error) {
	return s.balancerAddressObject(at).Find(ctx, s.Waiter)
}

// ourAddresses gives the addresses with our token, the one in state first.
func (s *Service) ourAddresses(ctx context.Context, a APIBalancer, freshness cloudapi.Freshness) ([]*lb.IP, error) {
	listed, err := s.balancerIPs.Read(ctx, a.Scope, freshness)
	if err != nil {
		return nil, err
	}
	var ids []string
	if a.AddressID != "" {
		ids = append(ids, a.AddressID)
	}
	for _, ip := range pick.Where(listed, func(ip *lb.IP) bool { return a.stamped(ip.Tags) && ip.ID != a.AddressID }) {
		ids = append(ids, ip.ID)
	}
	live, err := confirm(ids, func(id string) (*lb.IP, error) {
		if ip := pick.First(listed, func(ip *lb.IP) bool { return ip.ID == id }); ip != nil && freshness == cloudapi.Cached && pick.Value(ip.LBID) != "" {
			return ip, nil
		}
		return s.balancerAddress(ctx, a.Lookup(id).WithSharedList())
	})
	return pick.Where(live, func(ip *lb.IP) bool { return a.stamped(ip.Tags) }), err
}

// leftoverAddresses gives the free addresses that are ours, or that an unfinished create made for the cluster.
func (s *Service) leftoverAddresses(ctx context.Context, a APIBalancer) ([]*lb.IP, error) {
	leftover := func(ip *lb.IP) bool {
		return pick.Value(ip.LBID) == "" && ip.ID != a.ReservedID && (a.stamped(ip.Tags) || beingCreated(ip.Tags) && ParseTags(ip.Tags).In(a.Name))
	}
	listed, err := s.balancerIPs.Fresh(ctx, a.Scope)
	if err != nil {
		return nil, err
	}
	live, err := confirm(pick.Where(listed, leftover), func(ip *lb.IP) (*lb.IP, error) { return s.balancerAddress(ctx, a.Lookup(ip.ID)) })
	return pick.Where(live, leftover), err
}

func (a APIBalancer) addressTags(live []string, marks ownership.Marks) []string {
	return Identity{Cluster: a.Name}.Retag(live, live, marks)
}

// allocateAddress makes the address by itself, and tagged: one that came with the balancer could not be told from a reserved one.
func (r *balancerRun) allocateAddress(ctx context.Context) (*lb.IP, error) {
	what := "the address of " + r.String()
	return sole[lb.IP]{
		waiter: r.s.Waiter, what: what,
		id:       func(ip *lb.IP) string { return ip.ID },
		list:     func(ctx context.Context) ([]*lb.IP, error) { return r.s.leftoverAddresses(ctx, r.APIBalancer) },
		taken:    func(*lb.IP) error { return nil },
		justMade: func(ip *lb.IP) bool { return r.stamped(ip.Tags) },
		create: func(ctx context.Context) (*lb.IP, error) {
			defer r.s.balancerIPs.Invalidate(r.Scope)
			return scaleway.Call(ctx, "create "+what, r.s.lb.CreateIP, &lb.ZonedAPICreateIPRequest{Zone: r.Zone, ProjectID: &r.ProjectID, Tags: r.addressTags(nil, r.marks())})
		},
		remove: r.release,
	}.obtain(ctx)
}

func (r *balancerRun) tagAddress(ctx context.Context, ip lb.IP, tags []string) error {
	if SameSet(ip.Tags, tags) {
		return nil
	}
	defer r.s.balancerIPs.Invalidate(r.Scope)
	defer r.s.Balancers.Invalidate(r.Scope)
	operation := "tag address " + ip.IPAddress
	request := &lb.ZonedAPIUpdateIPRequest{Zone: r.Zone, IPID: ip.ID, Tags: new(append([]string{}, tags...))}
	return r.s.Waiter.WhileBusy(ctx, func() error {
		_, err := scaleway.Call(ctx, operation, r.s.lb.UpdateIP, request)
		return err
	})
}

// release is for an address that was just read as free, or whose balancer has just gone and may still be letting go of it.
func (r *balancerRun) release(ctx context.Context, ip *lb.IP) error {
	var refusals Refusals
	address := r.s.balancerAddressObject(Scope{Zone: r.Zone, ProjectID: ip.ProjectID}.Lookup(ip.ID))
	return r.s.Waiter.Until(ctx, func(ctx context.Context) (string, error) {
		now, err := address.Find(ctx, r.s.Waiter)
		if now == nil {
			return "", err
		}
		if holder := pick.Value(now.LBID); holder != "" {
			balancer, err := r.s.Balancer(ctx, r.anyProject(holder))
			if balancer != nil && !Leaving(balancer) {
				return "", nil // someone has put it to another use
			}
			return "address " + ip.IPAddress + " to be free", err
		}
		defer r.s.balancerIPs.Invalidate(r.Scope)
		err = scaleway.Do(ctx, "release address "+ip.IPAddress, r.s.lb.ReleaseIP, &lb.ZonedAPIReleaseIPRequest{Zone: r.Zone, IPID: ip.ID})
		r.s.NoteDeleted(ip.ID, err)
		err = address.IgnoreIfGone(ctx, r.s.Waiter, err)
		if err == nil {
			return "", nil
		}
		return "address " + ip.IPAddress + " to be released", refusals.Tolerate(err)
	})
}

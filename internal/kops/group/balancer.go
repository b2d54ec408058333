package group

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-log/tflog"
	instance "github.com/scaleway/scaleway-sdk-go/api/instance/v1"
	lb "github.com/scaleway/scaleway-sdk-go/api/lb/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
)

// balancer gives nil for one that is gone or going.
func (t *tracker) balancer(ctx context.Context, ref kops.Ref, freshness cloudapi.Freshness) (*lb.LB, error) {
	if freshness == cloudapi.Cached {
		listed, err := t.kops.Balancers.Get(ctx, kops.Scope{Zone: ref.Zone, ProjectID: t.ref.Cluster.ProjectID})
		if err != nil {
			return nil, err
		}
		if balancer := index(listed, func(b *lb.LB) string { return b.ID })[ref.ID]; balancer != nil && !kops.Leaving(balancer) {
			return balancer, nil
		}
	}
	balancer, err := t.kops.Balancer(ctx, ref.InAnyProject())
	if balancer == nil || kops.Leaving(balancer) {
		return nil, err
	}
	return balancer, nil
}

// backendAddress is the private address on a network that the balancer shares, else the public one.
func (m *Member) backendAddress(balancerNetworks []string) string {
	for _, nic := range m.PrivateNics {
		if slices.Contains(balancerNetworks, nic.PrivateNetworkID) {
			return m.PrivateIPs[nic.PrivateNetworkID]
		}
	}
	return kops.PublicAddress(m.Server)
}

// pools counts, for each address, the backends that hold it.
func (t *tracker) pools(ctx context.Context, balancer kops.Ref, freshness cloudapi.Freshness) (held map[string]int, backends int, err error) {
	listed, err := t.kops.Backends.Read(ctx, balancer, freshness)
	held = map[string]int{}
	for _, backend := range listed {
		for _, address := range backend.Pool {
			held[address]++
		}
	}
	return held, len(listed), err
}

// compareBackends gives the group's addresses in a balancer, the change that would
// make them those of the running members, and a running member that has no address yet.
func (t *tracker) compareBackends(ctx context.Context, ref kops.Ref, members []*Member, freshness cloudapi.Freshness) (joined []string, change kops.BackendChange, unaddressed *Member, err error) {
	if ref.ID == "" {
		return nil, change, nil, nil
	}
	balancer, err := t.balancer(ctx, ref, freshness)
	if balancer == nil {
		return nil, change, nil, err
	}
	networks, errNetworks := t.kops.BalancerNetworks(ctx, balancer, freshness)
	held, backends, errPools := t.pools(ctx, ref, freshness)
	ours, errOurs := t.ownAddresses(ctx, members, freshness)
	wanted := map[string]bool{}
	for _, m := range members {
		address := m.backendAddress(networks)
		switch wanted[address] = true; {
		case !m.running():
		case address == "":
			unaddressed = m
		case held[address] < max(backends, int(balancer.BackendCount), 1):
			change.Add = append(change.Add, address)
		}
	}
	joined = pick.Where(ours, func(address string) bool { return held[address] > 0 })
	change.Remove = pick.Where(joined, func(address string) bool { return !wanted[address] })
	return joined, change, unaddressed, errors.Join(errNetworks, errPools, errOurs)
}

// ownAddresses gives the members' addresses, and those that the group has put in a
// balancer before, unless they have passed to another server of the cluster since.
func (t *tracker) ownAddresses(ctx context.Context, members []*Member, freshness cloudapi.Freshness) ([]string, error) {
	own, current := map[string]bool{}, map[string]bool{}
	for _, m := range members {
		current[m.ID] = true
		maps.Copy(own, setOf(m.addresses()))
	}
	former := setOf(pick.Where(t.ref.BackendAddresses, func(address string) bool { return !own[address] }))
	if len(former) > 0 {
		servers, err := t.kops.ClusterServers(ctx, t.ref.Cluster, freshness)
		if err != nil {
			return nil, err
		}
		others, err := t.locateAll(ctx, pick.Where(servers, func(s *instance.Server) bool { return !current[s.ID] && !t.gone[s.ID] && !t.owns(s) }), freshness)
		if err != nil {
			return nil, err
		}
		for _, other := range others {
			for _, address := range other.addresses() {
				delete(former, address)
			}
		}
	}
	maps.Copy(own, former)
	return slices.Sorted(maps.Keys(own)), nil
}

// join makes the group's addresses in the configured balancer those of its running members.
func (r *Driver) join(ctx context.Context) error {
	if r.spec.Balancer.ID == "" {
		return nil
	}
	var change kops.BackendChange
	var unaddressed *Member
	// IPAM may be late to list a new private address.
	_, err := r.kops.Waiter.Appears(ctx, func(ctx context.Context) (bool, error) {
		members, err := r.members(ctx, cloudapi.Fresh)
		if err == nil {
			_, change, unaddressed, err = r.compareBackends(ctx, r.spec.Balancer, members, cloudapi.Fresh)
		}
		return unaddressed == nil, err
	})
	if err != nil {
		return err
	}
	r.ref.BackendAddresses = slices.Concat(r.ref.BackendAddresses, change.Add)
	if err = r.kops.ChangeBackends(ctx, r.spec.Balancer, change); err == nil && unaddressed != nil {
		err = fmt.Errorf("%s has neither a public address nor one on a network of load balancer %s, so it cannot join it; give both the same private_network_id, or change public_ip", describe(unaddressed.Server), r.spec.Balancer)
	}
	return err
}

func (r *Driver) checkBalancer(ctx context.Context) error {
	if r.spec.Balancer.ID == "" {
		return nil
	}
	balancer, err := r.balancer(ctx, r.spec.Balancer, cloudapi.Fresh)
	if balancer == nil && err == nil {
		return problem.Errorf("load_balancer_id", "The load balancer does not exist",
			"There is no load balancer %s, or it is being deleted. Correct or remove load_balancer_id.", r.spec.Balancer)
	}
	return err
}

// moveBalancer takes the group out of a balancer that the configuration no longer names.
func (r *Driver) moveBalancer(ctx context.Context, members []*Member) error {
	if old := r.ref.Balancer; old.ID != "" && old.ID != r.spec.Balancer.ID {
		r.leavingBalancer.Lock()
		defer r.leavingBalancer.Unlock()
		own, err := r.ownAddresses(ctx, members, cloudapi.Fresh)
		if err == nil && r.spec.Balancer.ID == "" && slices.ContainsFunc(members, (*Member).running) {
			err = r.checkOthersStay(ctx, old, own)
		}
		if err == nil {
			err = r.kops.ChangeBackends(ctx, old, kops.BackendChange{Remove: own})
		}
		if err != nil {
			return err
		}
	}
	r.ref.Balancer = r.spec.Balancer
	return nil
}

// checkOthersStay refuses to take the last servers out of a balancer.
func (r *Driver) checkOthersStay(ctx context.Context, balancer kops.Ref, own []string) error {
	held, _, err := r.pools(ctx, balancer, cloudapi.Fresh)
	ours := pick.Count(own, func(address string) bool { return held[address] > 0 })
	if err != nil || ours == 0 || ours < len(held) {
		return err
	}
	return r.kubernetes.Refuse(problem.Errorf("load_balancer_id", "The load balancer would have no server left",
		"The cluster's API could no longer be reached through it, so %s stays in it. Set load_balancer_id = %q again.", r.ref.what(), balancer))
}

// withdraw takes addresses out of the group's balancer and the cluster's, where kops may have put them.
func (r *Driver) withdraw(ctx context.Context, addresses []string) error {
	if len(addresses) == 0 {
		return nil
	}
	listed, err := r.kops.ClusterBalancers(ctx, r.ref.Cluster, cloudapi.Fresh)
	if r.destroying && r.ref.Balancer.ID == "" && cloudapi.IsForbidden(err) {
		// A group with no balancer is created without that permission, so it must be possible to destroy it without.
		tflog.Warn(ctx, "The servers are not taken out of the cluster's load balancers: "+err.Error())
		return nil
	}
	if err != nil {
		return err
	}
	balancers := map[kops.Ref]bool{}
	for _, balancer := range listed {
		balancers[kops.BalancerRef(balancer)] = true
	}
	if r.ref.Balancer.ID != "" {
		balancers[r.ref.Balancer] = true
	}
	for balancer := range balancers {
		held, _, err := r.pools(ctx, balancer, cloudapi.Fresh)
		if err != nil {
			return err
		}
		present := pick.Where(addresses, func(address string) bool { return held[address] > 0 })
		if len(present) == 0 && balancer != r.ref.Balancer {
			continue
		}
		r.withdrawn[balancer] = append(r.withdrawn[balancer], present...)
		if err := r.kops.ChangeBackends(ctx, balancer, kops.BackendChange{Remove: addresses}); err != nil {
			return err
		}
	}
	return nil
}

// restore undoes withdraw for the members that still run.
func (r *Driver) restore(ctx context.Context, members []*Member) error {
	serving := map[string]bool{}
	for _, m := range pick.Where(members, func(m *Member) bool { return m.running() && !r.gone[m.ID] }) {
		maps.Copy(serving, setOf(m.addresses()))
	}
	var failures []error
	for balancer, addresses := range r.withdrawn {
		back := pick.Where(addresses, func(address string) bool { return serving[address] })
		if len(back) > 0 {
			failures = append(failures, r.kops.ChangeBackends(ctx, balancer, kops.BackendChange{Add: back}))
		}
	}
	return errors.Join(failures...)
}

func (m *Member) passes(health map[string]bool) bool {
	return slices.ContainsFunc(m.addresses(), func(address string) bool { return health[address] })
}

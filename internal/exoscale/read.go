package exoscale

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"slices"

	v3 "github.com/exoscale/egoscale/v3"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
)

func (c *Client) listInstancePools(ctx context.Context, zone string) ([]poolDocument, error) {
	var answer struct {
		Pools []poolDocument `json:"instance-pools"`
	}
	err := c.send(ctx, zone, http.MethodGet, "/instance-pool", nil, &answer)
	if err == nil && answer.Pools == nil {
		err = cloudapi.BadAnswer("it holds no list")
	}
	return answer.Pools, cloudapi.Wrap("list the instance pools of "+zone, err)
}

func (c *Client) listClusters(ctx context.Context, zone string) ([]clusterDocument, error) {
	var answer struct {
		Clusters []clusterDocument `json:"sks-clusters"`
	}
	err := c.send(ctx, zone, http.MethodGet, "/sks-cluster", nil, &answer)
	if err == nil && answer.Clusters == nil {
		err = cloudapi.BadAnswer("it holds no list")
	}
	return answer.Clusters, cloudapi.Wrap("list the SKS clusters of "+zone, err)
}

func (c *Client) listInstances(ctx context.Context, zone string) ([]Instance, error) {
	answer, err := c.in(zone).ListInstances(ctx)
	if err != nil {
		return nil, cloudapi.Wrap("list the instances of "+zone, err)
	}
	instances := make([]Instance, len(answer.Instances))
	for n := range answer.Instances {
		i := &answer.Instances[n]
		instances[n], err = c.instanceFrom(ctx, zone, &v3.Instance{
			ID: i.ID, Name: i.Name, State: i.State, CreatedAT: i.CreatedAT, InstanceType: i.InstanceType, Template: i.Template,
			Manager: i.Manager, PublicIP: i.PublicIP, Ipv6Address: i.Ipv6Address,
		})
		if err != nil {
			return nil, err
		}
	}
	return instances, nil
}

func (c *Client) instanceFrom(ctx context.Context, zone string, i *v3.Instance) (out Instance, err error) {
	out = Instance{ID: string(i.ID), Name: i.Name, State: string(i.State), IPv6: i.Ipv6Address, CreatedAt: i.CreatedAT}
	if len(i.PublicIP) >= net.IPv4len {
		out.PublicIP = i.PublicIP.String()
	}
	if i.Template != nil {
		out.Template = string(i.Template.ID)
	}
	if i.Manager != nil && i.Manager.Type == v3.ManagerTypeInstancePool {
		out.InstancePoolID = string(i.Manager.ID)
	}
	if i.InstanceType != nil {
		out.Type, err = c.typeName(ctx, zone, string(i.InstanceType.ID))
	}
	return out, err
}

// Instance reads one instance past any cache. It returns nil for one that is not in the zone.
func (c *Client) Instance(ctx context.Context, zone, id string) (*Instance, error) {
	name := "instance " + id
	return cloudapi.Object[Instance]{
		Name: name,
		Read: func(ctx context.Context) (*Instance, error) {
			answer, err := c.in(zone).GetInstance(ctx, v3.UUID(id))
			switch {
			case err != nil:
				return nil, cloudapi.Wrap("read "+name, err)
			case string(answer.ID) != id:
				return nil, cloudapi.WrongObject("read " + name)
			}
			instance, err := c.instanceFrom(ctx, zone, answer)
			return &instance, err
		},
		Listed: func(ctx context.Context) (bool, error) {
			listed, err := c.instances.Fresh(ctx, zone)
			return slices.ContainsFunc(listed, func(i Instance) bool { return i.ID == id }), err
		},
	}.Find(ctx, c.options.Waiter)
}

// listed gives the pools of ref's kind in its zone or cluster. An instance pool's neighbours include those that SKS manages.
func (c *Client) listed(ctx context.Context, ref Ref, how cloudapi.Freshness) ([]poolDocument, error) {
	if !ref.IsNodepool() {
		return c.instancePools.Read(ctx, ref.Zone, how)
	}
	clusters, err := c.clusters.Read(ctx, ref.Zone, how)
	for _, cluster := range clusters {
		if cluster.ID == ref.ClusterID {
			return cluster.Nodepools, nil
		}
	}
	return nil, err
}

// document returns nil for a pool that is gone. A cached read is answered from the list where that has the pool.
func (c *Client) document(ctx context.Context, ref Ref, how cloudapi.Freshness) (*poolDocument, error) {
	if how == cloudapi.Cached {
		listed, err := c.listed(ctx, ref, how)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(listed, func(d poolDocument) bool { return d.ID == ref.ID && !d.deleting() }); i >= 0 {
			return &listed[i], nil
		}
	}
	name := fmt.Sprintf("%s %s", ref.noun(), ref)
	return cloudapi.Object[poolDocument]{
		Name: name, JustMade: c.made.Recently(ref.ID),
		Read: func(ctx context.Context) (*poolDocument, error) {
			var document poolDocument
			if err := c.send(ctx, ref.Zone, http.MethodGet, ref.path(), nil, &document); err != nil {
				return nil, cloudapi.Wrap("read "+name, err)
			}
			if document.ID != ref.ID {
				return nil, cloudapi.WrongObject("read " + name)
			}
			return &document, nil
		},
		Listed: func(ctx context.Context) (bool, error) {
			listed, err := c.listed(ctx, ref, cloudapi.Fresh)
			return slices.ContainsFunc(listed, func(d poolDocument) bool { return d.ID == ref.ID }), err
		},
	}.Find(ctx, c.options.Waiter)
}

// Read gives a pool from the run's shared lists, or nil when it is gone. The error may be an ownership.TakenOver.
func (c *Client) Read(ctx context.Context, ref Ref) (*Pool, error) {
	return c.read(ctx, ref, cloudapi.Cached)
}

func (c *Client) read(ctx context.Context, ref Ref, how cloudapi.Freshness) (*Pool, error) {
	document, err := c.document(ctx, ref, how)
	if document == nil {
		return nil, err
	}
	if marks := ownership.FromLabels(document.Labels); ref.Owner != "" && marks.Foreign(ref.Owner) {
		return nil, ownership.TakenOver{What: fmt.Sprintf("%s (%s)", ref.Describe(document.Name), ref), Owner: marks.Owner}
	}
	pool, err := c.poolFrom(ctx, ref, document)
	if err != nil {
		return nil, err
	}
	if ref.IsNodepool() && !pool.Deleting() {
		cluster, err := c.clusterFacts.Get(ctx, located{ref.Zone, ref.ClusterID})
		if err != nil {
			return nil, err
		}
		pool.DefaultGroup, pool.ClusterVersion = cluster.defaultGroup, cluster.version
	}
	holder := document
	if ref.IsNodepool() {
		if holder = nil; pool.InstancePoolID != "" {
			holder, err = c.document(ctx, Ref{Zone: ref.Zone, ID: pool.InstancePoolID}, how)
		}
	}
	pool.membersHidden = holder == nil && pool.Size > 0 && pool.State == "running"
	if holder != nil {
		pool.trouble = holder.ErrorReason.Cause
		pool.Members, err = c.members(ctx, ref.Zone, holder, how)
	}
	if err != nil {
		return nil, err
	}
	return pool, nil
}

func (c *Client) poolFrom(ctx context.Context, ref Ref, d *poolDocument) (*Pool, error) {
	if d.InstanceType.ID == "" && !d.deleting() {
		return nil, cloudapi.Wrap(fmt.Sprintf("read %s %s", ref.noun(), ref), cloudapi.BadAnswer("it has no instance type"))
	}
	typeName, err := c.typeName(ctx, ref.Zone, d.InstanceType.ID)
	pool := &Pool{
		Ref: ref, Properties: d.properties(), Machine: d.machine(typeName), Marks: ownership.FromLabels(d.Labels),
		Size: d.Size, State: d.State, InstancePoolID: d.ID, Version: d.Version, CreatedAt: d.CreatedAt, document: *d, record: recordFrom(d.Labels),
	}
	if ref.IsNodepool() {
		pool.InstancePoolID = d.InstancePool.ID
	}
	if ref.Unfinished != nil && pool.Marks.Owner == "" {
		// Someone has removed the labels that said which members are old, so all of them may be.
		pool.record.changing, pool.Marks.Progress = true, ref.Unfinished
	}
	return pool, err
}

// members takes the membership from the pool itself, since the list of instances may lag.
func (c *Client) members(ctx context.Context, zone string, holder *poolDocument, how cloudapi.Freshness) ([]Instance, error) {
	if len(holder.Instances) == 0 && holder.Size == 0 {
		return nil, nil
	}
	all, err := c.instances.Read(ctx, zone, how)
	if err != nil {
		return nil, err
	}
	wanted := map[string]bool{}
	for _, member := range holder.Instances {
		wanted[member.ID] = true
	}
	var members []Instance
	for _, i := range all {
		if wanted[i.ID] || holder.Instances == nil && i.InstancePoolID == holder.ID {
			members = append(members, i)
			delete(wanted, i.ID)
		}
	}
	for id := range wanted {
		late, err := c.Instance(ctx, zone, id)
		if err != nil {
			return nil, err
		}
		if late != nil {
			members = append(members, *late)
		}
	}
	if slices.ContainsFunc(members, func(i Instance) bool { return i.CreatedAt.IsZero() }) {
		return nil, cloudapi.Wrap("read the members of pool "+holder.ID, cloudapi.BadAnswer("one has no creation time"))
	}
	slices.SortFunc(members, func(a, b Instance) int { return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.ID, b.ID)) })
	return members, nil
}

// Nodepools gives the node pools of a zone, or of one cluster of it, by name.
func (c *Client) Nodepools(ctx context.Context, zone, clusterID string) ([]*Pool, error) {
	clusters, err := c.clusters.Get(ctx, zone)
	if err != nil {
		return nil, err
	}
	if clusterID != "" && !slices.ContainsFunc(clusters, func(d clusterDocument) bool { return d.ID == clusterID }) {
		return nil, problem.Errorf("cluster_id", "No such cluster", "%s has no SKS cluster %s. Check the ID and the zone.", zone, clusterID)
	}
	var refs []Ref
	for _, cluster := range clusters {
		for i := range cluster.Nodepools {
			if clusterID == "" || cluster.ID == clusterID {
				refs = append(refs, Ref{Zone: zone, ClusterID: cluster.ID, ID: cluster.Nodepools[i].ID})
			}
		}
	}
	return c.readAll(ctx, refs)
}

// InstancePools gives the instance pools of a zone that SKS does not manage, by name.
func (c *Client) InstancePools(ctx context.Context, zone string) ([]*Pool, error) {
	listed, err := c.instancePools.Get(ctx, zone)
	if err != nil {
		return nil, err
	}
	var refs []Ref
	for i := range listed {
		if listed[i].Manager.Type != sksManager {
			refs = append(refs, Ref{Zone: zone, ID: listed[i].ID})
		}
	}
	return c.readAll(ctx, refs)
}

func (c *Client) readAll(ctx context.Context, refs []Ref) ([]*Pool, error) {
	var pools []*Pool
	for _, ref := range refs {
		pool, err := c.Read(ctx, ref)
		if err != nil {
			return nil, err
		}
		if pool != nil && !pool.Deleting() {
			pools = append(pools, pool)
		}
	}
	slices.SortFunc(pools, func(a, b *Pool) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	return pools, nil
}

// Managing gives the pool to address for an instance pool: its node pool if SKS manages it, else itself. It is nil when gone.
func (c *Client) Managing(ctx context.Context, zone, instancePoolID string) (*Pool, error) {
	pool, err := c.Read(ctx, Ref{Zone: zone, ID: instancePoolID})
	if pool == nil || pool.document.Manager.Type != sksManager {
		return pool, err
	}
	clusters, err := c.clusters.Get(ctx, zone)
	if err != nil {
		return nil, err
	}
	for _, cluster := range clusters {
		if slices.ContainsFunc(cluster.Nodepools, func(d poolDocument) bool { return d.ID == pool.document.Manager.ID }) {
			return c.Read(ctx, Ref{Zone: zone, ClusterID: cluster.ID, ID: pool.document.Manager.ID})
		}
	}
	return nil, fmt.Errorf("instance pool %s belongs to SKS node pool %s, which no cluster of %s lists", instancePoolID, pool.document.Manager.ID, zone)
}

// Find is Read for a pool that a user names. It must exist, and not be the instance pool behind a node pool.
func (c *Client) Find(ctx context.Context, ref Ref) (*Pool, error) {
	read := c.Read
	if !ref.IsNodepool() {
		read = func(ctx context.Context, ref Ref) (*Pool, error) { return c.Managing(ctx, ref.Zone, ref.ID) }
	}
	pool, err := read(ctx, ref)
	switch {
	case err != nil:
		return nil, err
	case pool == nil:
		return nil, fmt.Errorf("there is no %s %s; check the ID and the zone", ref.noun(), ref)
	case pool.ID != ref.ID:
		return nil, fmt.Errorf("instance pool %s belongs to SKS %s and cannot be changed directly; use the node pool, a %s with the ID %s",
			ref.ID, pool.Describe(pool.Name), pool.ResourceType(), pool.Ref)
	}
	return pool, nil
}

package group

import (
	"context"
	"errors"
	"fmt"
	"strings"

	instance "github.com/scaleway/scaleway-sdk-go/api/instance/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubenodes"
	"github.com/kubepool/terraform-provider-kubepool/internal/lifecycle"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// ServerDeletion asks for one server of a cluster to go.
type ServerDeletion struct {
	Cluster kops.Cluster
	// ServerID may be a server's name instead.
	ServerID    string
	Policy      scaling.Policy
	AllowOutage bool
	// Connect is nil when there is no access to Kubernetes.
	Connect   kubenodes.Connect
	Lifecycle *lifecycle.Shared
	Progress  func(string)
	Warn      func(problem.Problem)
}

// DeleteServer removes one server, in the order and under the gates of a rollout.
func (s *Service) DeleteServer(ctx context.Context, order ServerDeletion) error {
	server, err := s.findServer(ctx, order.Cluster, order.ServerID)
	switch {
	case err != nil:
		return err
	case server == nil:
		return problem.Errorf("server_id", "No such server",
			"There is no server %s in %s. It may be gone already; otherwise check the name or the ID, and the zone.", order.ServerID, order.Cluster.Zone)
	case !kops.ParseTags(server.Tags).In(order.Cluster.Name) || kops.IsKapsuleNode(server.Tags) || server.Project != order.Cluster.ProjectID:
		return problem.Errorf("server_id", "Not a server of this cluster",
			"The %s does not belong to kops cluster %s, so it was left alone.", describe(server), ClusterKey(order.Cluster))
	}
	ref := Ref{Cluster: order.Cluster, Name: kops.ParseTags(server.Tags).Group, Owner: readMarks(server.Tags).Owner, Servers: []string{server.ID}}
	order.AllowOutage = order.AllowOutage || order.Lifecycle.Outages.Allow(ref.Name, ref.Cluster.Name)
	spec := Spec{Role: kops.RoleOf(server), Intent: scaling.WithoutSuccessors(scaling.Retire, order.Policy), AllowOutage: order.AllowOutage, Connect: order.Connect}
	r := s.Driver(ref, spec, Order{Operation: lifecycle.Update})
	r.vouched[server.ID] = ref.Owner == "" // naming a copy does not make it ours
	r.report = func(_ context.Context, message string) { order.Progress(message) }
	r.kubernetes.Peers, r.kubernetes.AllowsOutage = r.clusterServers, order.AllowOutage
	err = r.deleteOne(ctx, order.Lifecycle, server.ID)
	for _, warning := range r.kubernetes.Warnings() {
		order.Warn(warning)
	}
	cleanup, cancel := cloudapi.Cleanup(ctx)
	defer cancel()
	r.leaveControlPlane(cleanup, err)
	return err
}

// findServer returns nil if there is no server of that ID or name. A Node has the name of its server.
func (s *Service) findServer(ctx context.Context, cluster kops.Cluster, idOrName string) (*instance.Server, error) {
	if !scaleway.IsUUID(idOrName) {
		servers, err := s.kops.ClusterServers(ctx, cluster, cloudapi.Fresh)
		named := pick.Where(servers, func(server *instance.Server) bool { return strings.EqualFold(server.Name, idOrName) })
		if len(named) > 1 {
			return nil, problem.Errorf("server_id", "Several servers have that name", "%d servers are named %s, so none was deleted. Give the ID.", len(named), idOrName)
		}
		if len(named) == 0 {
			return nil, err
		}
		idOrName = named[0].ID
	}
	return s.kops.Server(ctx, kops.Ref{Zone: cluster.Zone, ID: idOrName}.InAnyProject())
}

func (r *Driver) deleteOne(ctx context.Context, shared *lifecycle.Shared, id string) error {
	members, err := r.members(ctx, cloudapi.Fresh)
	victims := pick.Where(members, func(m *Member) bool { return m.ID == id })
	if copied := pick.First(r.copies, func(server *instance.Server) bool { return server.ID == id }); copied != nil {
		return problem.Errorf("server_id", "The server is a copy",
			"The %s bears the marks of %s, but looks like a copy, so it was left alone. If it may go, delete it in the console.", describe(copied), r.ref.what())
	}
	if err != nil || len(victims) == 0 {
		return err
	}
	victim := victims[0]
	if len(members) <= victim.marks.floor {
		return fmt.Errorf("%s has %s, and its floor is %d; lower min_size first", r.ref.what(), problem.Count(len(members), "server"), victim.marks.floor)
	}
	if r.isControlPlane() {
		// Another action of this run must count the gap that this one leaves.
		r.gate.plane.set(r.ref.Name, expectAServer, true)
	}
	err = lifecycle.Retire(ctx, shared, r, lifecycle.Retirement{Job: r.Job(), Members: r.spec.standings(members), Chosen: r.spec.standings(victims)})
	if errors.Is(err, ErrOutage) {
		return problem.Errorf("allow_outage", ErrOutage.Summary,
			"The %s is the cluster's only control-plane server. To delete it anyway, set allow_outage = true.", describe(victim.Server))
	}
	return err
}

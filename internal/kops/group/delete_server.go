package group

import (
	"context"
	"errors"
	"fmt"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubenodes"
	"github.com/kubepool/terraform-provider-kubepool/internal/lifecycle"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// ServerDeletion asks for one server of a cluster to go.
type ServerDeletion struct {
	Cluster     kops.Cluster
	ServerID    string
	Policy      scaling.Policy
	AllowOutage bool
	// Connect is nil when there is no access to Kubernetes.
	Connect  kubenodes.Connect
	Progress func(string)
}

// DeleteServer removes one server, in the order and under the gates of a rollout.
func (s *Service) DeleteServer(ctx context.Context, order ServerDeletion) error {
	server, err := s.kops.Server(ctx, kops.Ref{Zone: order.Cluster.Zone, ID: order.ServerID}.InAnyProject())
	switch {
	case err != nil:
		return err
	case server == nil:
		return problem.Errorf("server_id", "No such server", "There is no server %s in %s. It may be gone already; otherwise check the ID and its zone.", order.ServerID, order.Cluster.Zone)
	case !kops.ParseTags(server.Tags).In(order.Cluster.Name) || kops.IsKapsuleNode(server.Tags) || server.Project != order.Cluster.ProjectID:
		return problem.Errorf("server_id", "Not a server of this cluster",
			"The %s does not belong to kops cluster %s, so it was left alone.", describe(server), ClusterKey(order.Cluster))
	}
	ref := Ref{Cluster: order.Cluster, Name: kops.ParseTags(server.Tags).Group, Owner: readMarks(server.Tags).Owner, Servers: []string{server.ID}}
	spec := Spec{Role: kops.RoleOf(server), Intent: scaling.Removal(scaling.Retire, order.Policy), AllowOutage: order.AllowOutage, Connect: order.Connect}
	r := s.Driver(ref, spec, Order{Operation: lifecycle.Update})
	r.report = func(_ context.Context, message string) { order.Progress(message) }
	r.kubernetes.Peers = r.clusterServers
	err = r.deleteOne(ctx, server.ID)
	cleanup, cancel := cloudapi.Cleanup(ctx)
	defer cancel()
	r.leaveControlPlane(cleanup, err)
	return err
}

func (r *Driver) deleteOne(ctx context.Context, id string) error {
	members, err := r.members(ctx, cloudapi.Fresh)
	victims := pick.Where(members, func(m *Member) bool { return m.ID == id })
	if err != nil || len(victims) == 0 {
		return err
	}
	victim := victims[0]
	switch {
	case len(members) <= victim.marks.floor:
		return fmt.Errorf("%s has %s, and its floor is %d; lower min_size first", r.ref.what(), problem.Count(len(members), "server"), victim.marks.floor)
	case victim.running() && r.spec.Connect == nil && !r.spec.Policy.CloudOnly:
		return problem.Errorf("cloud_only", "Draining needs Kubernetes", "Set `kubernetes` on the provider. To delete %s with no drain, set cloud_only = true.", describe(victim.Server))
	}
	if r.isControlPlane() {
		// Another action of this run must count the gap that this one leaves.
		r.gate.plane.set(r.ref.Name, expectAServer, true)
	}
	err = lifecycle.Retire(ctx, r, r.Job(), r.spec.standings(members), r.spec.standings(victims))
	if errors.Is(err, ErrOutage) {
		return problem.Errorf("allow_outage", ErrOutage.Summary,
			"The %s is the cluster's only control-plane server. To delete it anyway, set allow_outage = true.", describe(victim.Server))
	}
	return err
}

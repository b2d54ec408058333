package group

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"
	instance "github.com/scaleway/scaleway-sdk-go/api/instance/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops/turn"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubenodes"
	"github.com/kubepool/terraform-provider-kubepool/internal/lifecycle"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/providerid"
	"github.com/kubepool/terraform-provider-kubepool/internal/rollout"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// Driver carries out one operation on one group. It implements lifecycle.Driver.
type Driver struct {
	*tracker
	Order
	spec       Spec
	kubernetes *kubenodes.Cluster
	announcement
	// These are for a control-plane group. actBy is when the last check of the control plane is out of date.
	gate      gate
	claim     *claim
	contender turn.Contender
	actBy     time.Time

	report func(context.Context, string)

	// found is the group as Check found it.
	found *Group
	// image and root are resolved when they are first needed.
	image *Image
	root  rootVolume
	// membersLocalGB is the size of the members' local roots when the run began, since a rollout may remove them all first.
	membersLocalGB int64
	// floor is min_size while autoscaling is on.
	floor    int
	progress *scaling.Progress
	// made are the servers that this run has created.
	made []*instance.Server
	// withdrawn holds what was taken out of each balancer, so that a failure can put it back.
	withdrawn map[kops.Ref][]string
}

// Order is what the plan has asked of a Driver.
type Order struct {
	Operation lifecycle.Operation
	// SkipsQueue is set for a group that the others in the queue may be waiting for.
	SkipsQueue bool
	// Replaced is set for a delete after which Terraform creates a successor.
	Replaced bool
	// WithVolumes has a delete take the attached volumes that no other resource owns.
	WithVolumes bool
	// Warn adds a warning to the result of a delete.
	Warn func(problem.Problem)
}

// Driver makes no request. For a delete, spec is the last one applied.
func (s *Service) Driver(ref Ref, spec Spec, order Order) *Driver {
	creating := order.Operation == lifecycle.Create
	// A bastion is no Node. Nothing that a create removes has served, and Kubernetes may not exist yet.
	spec.Policy.CloudOnly = spec.Policy.CloudOnly || spec.Role == kops.RoleBastion || creating
	if creating {
		spec.Policy.Strategy = scaling.Rolling // what an unfinished create has left is replaced if it differs
	}
	r := &Driver{tracker: s.track(ref), Order: order, spec: spec, withdrawn: map[kops.Ref][]string{}}
	r.creating, r.destroying = creating, order.Operation == lifecycle.Delete
	if spec.Size.Autoscaling {
		r.floor = spec.Size.Floor()
	}
	r.report = func(ctx context.Context, message string) { tflog.Debug(ctx, message) }
	r.announcement, r.claim = newAnnouncement(), s.newClaim(ref.Cluster.Scope)
	r.gate = gate{plane: s.plane(ref.Cluster), group: ref.Name}
	r.kubernetes = kubenodes.NewCluster(providerid.Scaleway, ref.what(), spec.Policy, spec.Connect)
	r.kubernetes.Change, r.kubernetes.Names = r.nodeChange, []string{ref.Name, ref.Cluster.Name}
	if r.isControlPlane() && spec.AllowOutage {
		// The pods of the only control-plane server have nowhere to go, which is the outage that has been allowed.
		r.kubernetes.IsOutage = func(ctx context.Context) (bool, error) { return s.SoleControlPlane(ctx, ref) }
	}
	return r
}

// Job implements lifecycle.Driver.
func (r *Driver) Job() lifecycle.Job {
	job := lifecycle.Job{
		What: r.ref.what(), Target: scaleway.InstanceType(r.spec.NodeType), Waiter: r.kops.Waiter, Kubernetes: r.kubernetes,
		Goal: scaling.Goal{Size: r.spec.Size, Intent: r.spec.Intent},
	}
	job.Name, job.TakesName = r.ref.Cluster.ProjectID+"/"+r.ref.ID(), r.Operation == lifecycle.Create
	if r.spec.Role != kops.RoleBastion {
		job.Cluster = ClusterKey(r.ref.Cluster)
	}
	if !r.SkipsQueue {
		job.Queue = ClusterKey(r.ref.Cluster)
	}
	return job
}

func (r *Driver) isControlPlane() bool { return r.spec.Role == kops.RoleControlPlane }

// sizeRule is the one that holds during this operation.
func (r *Driver) sizeRule() scaling.Size {
	return scaling.Goal{Size: r.spec.Size, Creating: r.creating}.SizeNow()
}

func (r *Driver) replaces(m *Member) bool {
	return r.spec.Policy.Strategy != scaling.Manual && r.spec.outdates(m)
}

// Adopt implements lifecycle.Driver.
func (r *Driver) Adopt(ctx context.Context, late bool) (bool, error) {
	if !late {
		if err := errors.Join(r.resolveMachine(ctx), r.checkBalancer(ctx)); err != nil {
			return false, err
		}
		r.tellOtherGroups(nil)
	}
	return r.adopt(ctx, !late)
}

// Check implements lifecycle.Driver.
func (r *Driver) Check(ctx context.Context) (lifecycle.Situation, error) {
	if err := r.holdBackOtherGroups(ctx); err != nil {
		return lifecycle.Situation{}, err
	}
	g, err := r.look(ctx, cloudapi.Fresh)
	if err != nil {
		return lifecycle.Situation{}, err
	}
	r.found, r.progress = g, g.progress()
	if err := r.recoverUserData(ctx, g); err != nil {
		return lifecycle.Situation{}, err
	}
	// A group whose only member never joined must still be able to go on or back, so its cluster vouches for it.
	if (r.isControlPlane() && !r.destroying) || r.progress != nil || r.spec.Cause == scaling.Removal {
		r.kubernetes.Peers = r.clusterServers
	}
	situation := lifecycle.Situation{
		Observation: rollout.Observation{Members: r.spec.standings(g.Members), Progress: r.progress},
		Creating:    r.creating,
		Interrupted: g.interrupted(),
		Cordoned:    slices.ContainsFunc(g.Members, (*Member).leaving),
		Changing:    slices.ContainsFunc(g.Members, func(m *Member) bool { return !m.running() }),
	}
	if r.destroying {
		situation.Creating = slices.ContainsFunc(g.Members, func(m *Member) bool { return m.marks.Creating })
	}
	if r.Operation != lifecycle.Update {
		return situation, nil
	}
	for i, m := range g.Members {
		if m.halfBuilt() {
			situation.Members[i].Outdated = false // Configure builds it anew, whatever it is made of
		}
	}
	r.membersLocalGB = largestLocalRoot(g.Members)
	r.tellOtherGroups(g.Members)
	return situation, r.checkUpdate(ctx, g)
}

func (r *Driver) checkUpdate(ctx context.Context, g *Group) error {
	grows := r.spec.Size.Target(len(g.Members)) > len(g.Members)
	if grows || slices.ContainsFunc(g.Members, r.replaces) {
		if err := r.checkNotDoubling(); err != nil {
			return err
		}
	}
	if r.spec.ImageID == "" || slices.ContainsFunc(g.Members, r.replaces) {
		if err := r.resolveMachine(ctx); err != nil {
			return err
		}
	}
	if err := r.checkBalancer(ctx); err != nil {
		return err
	}
	if r.spec.UserData.Any && (grows || slices.ContainsFunc(g.Members, func(m *Member) bool { return !m.halfBuilt() && r.replaces(m) })) {
		return ErrNoUserData
	}
	if !slices.ContainsFunc(g.Members, func(m *Member) bool { return m.running() && r.replaces(m) }) {
		return nil
	}
	return r.gate.plane.checkNotFailed()
}

// ErrNoUserData refuses to give an imported group servers that could not join the cluster.
var ErrNoUserData = problem.Errorf("", "New servers would have no user data",
	"The imported members have user data that the configuration lacks, so new ones would not join the cluster. Set user_data or user_data_wo.")

func (r *Driver) clusterServers(ctx context.Context) ([]scaling.Member, error) {
	servers, err := r.kops.ClusterServers(ctx, r.ref.Cluster, cloudapi.Fresh)
	var all []scaling.Member
	for _, server := range servers {
		all = append(all, scaling.Member{ID: server.ID})
	}
	return all, err
}

// Configure implements lifecycle.Driver. Tags and the security group are written by Settle, so that no server is updated twice.
func (r *Driver) Configure(ctx context.Context) error {
	g := r.found
	if len(g.Members) == 1 && (!g.Members[0].running() || r.progress != nil && !r.replaces(g.Members[0])) {
		if err := r.claimWhileStarting(ctx, g.Members[0].ID); err != nil {
			return err
		}
	}
	if err := r.repair(ctx, g); err != nil {
		return err
	}
	if len(g.Members)+len(r.ref.BackendAddresses) > 0 {
		if err := r.join(ctx); err != nil {
			return err
		}
	}
	return r.moveBalancer(ctx, g.Members)
}

// Conclude implements lifecycle.Driver. After a failed create, it returns nil only when it is certain that nothing exists.
func (r *Driver) Conclude(ctx context.Context, failure error) (*Group, error) {
	r.leaveControlPlane(ctx, failure)
	if r.Operation == lifecycle.Delete {
		return nil, failure
	}
	creates := r.Operation == lifecycle.Create
	r.ref.Progress = r.progress
	g, err := r.look(ctx, cloudapi.Fresh)
	switch {
	case err != nil && creates && (r.unsure || len(r.known) > 0):
		// The owner token in state is enough for the next refresh to find it all.
		return &Group{Ref: r.ref, ImageID: r.spec.ImageID}, errors.Join(failure, err)
	case err != nil:
		return nil, errors.Join(failure, err)
	case creates && failure != nil && g.Empty() && !r.unsure:
		return nil, failure
	}
	g.ImageID = r.spec.ImageID
	return g, failure
}

// leaveControlPlane gives up both turns.
func (r *Driver) leaveControlPlane(ctx context.Context, outcome error) {
	if err := r.claim.drop(ctx); err != nil {
		tflog.Warn(ctx, "The claim to the control-plane turn is left to lapse: "+err.Error())
	}
	r.gate.leave(outcome)
}

const maxDestroyPasses = 5

// destroyAll tears down every member, and sweeps what earlier runs left.
func (r *Driver) destroyAll(ctx context.Context, _ []scaling.Member) error {
	if err := r.holdBackOtherGroups(ctx); err != nil {
		return err
	}
	// A lagging list may show more once the first members have gone.
	for pass := range maxDestroyPasses + 1 {
		g, err := r.look(ctx, cloudapi.Fresh)
		if err != nil {
			return err
		}
		if pass > 0 && g.Empty() {
			for _, warning := range g.Lookalikes() {
				r.Warn(warning)
			}
			return r.leaveRoster(ctx)
		}
		if err := r.destroy(ctx, g); err != nil {
			cleanup, cancel := cloudapi.Cleanup(ctx)
			defer cancel()
			return errors.Join(err, r.abandon(cleanup, true))
		}
	}
	return fmt.Errorf("%s still has members after they were all deleted; stop whatever keeps adding them, and destroy again", r.ref.what())
}

func (r *Driver) destroy(ctx context.Context, g *Group) error {
	leftovers := g.leftovers
	for _, volume := range pick.Where(g.doomed, func(*kops.Volume) bool { return r.WithVolumes }) {
		loose, err := r.looseVolume(ctx, volume, r.dooms)
		if err != nil {
			return err
		}
		if loose != nil {
			leftovers = append(leftovers, loose)
		}
	}
	return errors.Join(r.withdraw(ctx, g.backends.Remove), r.removeUndrained(ctx, g.Members), r.tearDown(ctx, leftovers))
}

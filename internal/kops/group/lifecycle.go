package group

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-log/tflog"
	instance "github.com/scaleway/scaleway-sdk-go/api/instance/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubenodes"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/providerid"
	"github.com/kubepool/terraform-provider-kubepool/internal/rollout"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

func (s *Service) newRun(ref Ref, spec Spec) *run {
	// A bastion is no Node.
	spec.Policy.CloudOnly = spec.Policy.CloudOnly || spec.Role == kops.RoleBastion
	r := &run{tracker: s.track(ref), spec: spec, withdrawn: map[kops.Ref][]string{}}
	if spec.Size.Autoscaling {
		r.floor = spec.Size.Floor()
	}
	r.progress = func(ctx context.Context, message string) { tflog.Info(ctx, message) }
	r.nodes = kubenodes.New(providerid.Scaleway, ref.what(), r.goal(), spec.Connect)
	return r
}

func (r *run) goal() scaling.Goal { return scaling.Goal{Size: r.spec.Size, Policy: r.spec.Policy} }

// Create makes a group, or finishes one that a killed run left. With an error, it
// gives what exists, or nil when it is certain that nothing does.
func (s *Service) Create(ctx context.Context, ref Ref, spec Spec) (*Group, error) {
	release, err := s.kops.Claims.Claim("group/"+ref.Cluster.ProjectID+"/"+ref.ID(), fmt.Sprintf("%s of cluster %q", ref.what(), ref.Cluster.Name))
	if err != nil {
		return nil, err
	}
	defer release()
	// Nothing that a create removes has served, and Kubernetes may not exist yet.
	spec.Policy.Strategy, spec.Policy.CloudOnly = scaling.Rolling, true
	r := s.newRun(ref, spec)
	r.creating, r.spec.Size = true, spec.Size.AtCreation()
	if err := errors.Join(r.resolveMachine(ctx), r.checkBalancer(ctx)); err != nil {
		return nil, err
	}
	r.announce(true)
	err = r.create(ctx)
	r.leaveGate(err)
	g, err := r.outcome(ctx, err)
	switch {
	case g == nil && (r.unsure || len(r.known) > 0):
		// The owner token in state is enough for the next refresh to find it all.
		return &Group{ImageID: r.spec.ImageID}, err
	case g != nil && err != nil && g.Empty() && !r.unsure:
		return nil, err
	}
	return g, err
}

func (r *run) create(ctx context.Context) error {
	if _, err := r.adopt(ctx, true); err != nil {
		return err
	}
	// A lagging list may show more of a killed create once ours is done.
	for again := true; again; {
		g, err := r.look(ctx, cloudapi.Fresh)
		if err == nil {
			err = r.converge(ctx, g)
		}
		if err == nil {
			again, err = r.adopt(ctx, false)
		}
		if err != nil {
			return err
		}
	}
	return r.settle(ctx)
}

// Update brings a group to the spec. It replaces no member unless the plan allowed
// for it, and gives what exists afterwards, even with an error, unless that cannot be read.
func (s *Service) Update(ctx context.Context, ref Ref, spec Spec, mayRoll bool) (*Group, error) {
	if !mayRoll {
		spec.Policy.Strategy = scaling.Manual
	}
	r := s.newRun(ref, spec)
	r.announce(false)
	g, err := r.look(ctx, cloudapi.Fresh)
	if err != nil {
		return nil, err
	}
	r.announce(!slices.ContainsFunc(g.Members, (*Member).running))
	if slices.ContainsFunc(g.Members, func(m *Member) bool { return m.marks.leaving }) && spec.Role == kops.RoleControlPlane {
		s.plane(ref.Cluster).halfGone.Store(ref.Name, true)
	}
	err = r.update(ctx, g)
	r.leaveGate(err)
	return r.outcome(ctx, err)
}

func (r *run) update(ctx context.Context, g *Group) error {
	r.start = g.start()
	r.membersLocalGB = largestLocalRoot(g.Members)
	if err := r.preflight(ctx, g); err != nil {
		return err
	}
	if err := r.converge(ctx, g); err != nil {
		return err
	}
	release := r.nodes.Release
	if slices.ContainsFunc(g.Members, func(m *Member) bool { return m.marks.leaving }) {
		release = r.nodes.Recover // a killed apply may have cordoned a member that is now to stay
	}
	if err := errors.Join(release(ctx), r.noteVacancy(ctx, false)); err != nil {
		return err
	}
	return r.settle(ctx)
}

func (r *run) replaces(m *Member) bool {
	return r.spec.Policy.Strategy != scaling.Manual && !m.Machine.Satisfies(r.spec.Template)
}

// preflight makes every check that can stop an update before its first write.
func (r *run) preflight(ctx context.Context, g *Group) error {
	// Not a check of the plan, which would stop `terraform destroy` too.
	if len(g.Taken) > 0 && r.spec.Size.Target(len(g.Members)) > len(g.Members) {
		return problem.Errorf("", "New servers would double the group",
			"Another resource now owns %s, so nothing was changed. Remove this resource from the configuration, or run `terraform state rm` on it and import it again.", g.TakenOver(r.ref).What)
	}
	if err := r.recheckMachine(ctx, g); err != nil {
		return err
	}
	if err := r.checkBalancer(ctx); err != nil {
		return err
	}
	if slices.ContainsFunc(g.Members, func(m *Member) bool { return m.running() && r.replaces(m) }) {
		if r.spec.UserData.Any {
			return ErrNoUserData
		}
		if err := r.plane(r.ref.Cluster).checkNotFailed(); err != nil {
			return err
		}
		// A group whose only member never joined must still be able to go back, so its cluster vouches for it.
		if r.spec.Role == kops.RoleControlPlane || r.start != nil {
			if err := r.verifyCluster(ctx, g.Members); err != nil {
				return err
			}
		}
	}
	_, err := r.nodes.Observe(ctx, standings(g.Members, r.spec.Template), r.start)
	return err
}

// ErrNoUserData refuses to replace imported members with servers that could not join the cluster.
var ErrNoUserData = problem.Errorf("", "New servers would have no user data",
	"The imported members have user data that the configuration lacks, so new ones would not join the cluster. Set user_data or user_data_wo.")

// recheckMachine fails on what the plan of an existing group could only warn of. It
// leaves alone a machine that stays as it is, so that a group of a withdrawn type can still be changed.
func (r *run) recheckMachine(ctx context.Context, g *Group) error {
	resized := r.spec.RootGB != 0 && r.spec.RootGB != r.ref.Applied.RootGB
	if r.spec.ImageID != "" && !resized && r.sameImageAndType() && !slices.ContainsFunc(g.Members, r.replaces) {
		return nil
	}
	_, problems, err := r.CheckMachine(ctx, r.machineRequest())
	for _, found := range problems {
		if !found.Warning {
			err = errors.Join(err, found)
		}
	}
	if err != nil {
		return err
	}
	return r.resolveMachine(ctx)
}

func (r *run) sameImageAndType() bool {
	return r.spec.ImageID == r.ref.Applied.ImageID && scaleway.SameType(r.spec.NodeType, r.ref.Applied.NodeType)
}

// verifyCluster is the wrong-cluster guard over all the cluster's servers.
func (r *run) verifyCluster(ctx context.Context, members []*Member) error {
	servers, err := r.kops.ClusterServers(ctx, r.ref.Cluster, cloudapi.Fresh)
	if err != nil {
		return err
	}
	all := standings(members, r.spec.Template)
	for _, server := range servers {
		all = append(all, scaling.Member{ID: server.ID})
	}
	return r.nodes.Verify(ctx, all)
}

func (r *run) converge(ctx context.Context, g *Group) error {
	if err := r.repair(ctx, g); err != nil {
		return err
	}
	if len(g.Members)+len(r.ref.BackendAddresses) > 0 {
		if err := r.join(ctx); err != nil {
			return err
		}
	}
	if err := r.moveBalancer(ctx, g.Members); err != nil {
		return err
	}
	return rollout.Run(ctx, r.kops.Waiter, r.ref.what(), r, r.goal())
}

// repair sweeps what an interrupted run left, and starts the members that are to stay and do not run.
func (r *run) repair(ctx context.Context, g *Group) error {
	err := forEach(g.doomed, func(v *kops.Volume) error {
		return r.kops.TagVolume(ctx, v.API, v.Lookup(), remark(func(m *marks) { m.doomedBy = "" }))
	})
	built := pick.Where(g.Members, func(m *Member) bool { return !m.halfBuilt() })
	var surplus map[string]scaling.Member
	if r.start == nil {
		victims := scaling.Victims(standings(built, r.spec.Template), len(built)-r.spec.Size.Target(len(built)))
		surplus = index(victims, func(m scaling.Member) string { return m.ID })
	}
	var unwanted []*Member
	var boots []*boot
	for _, m := range g.Members {
		switch {
		case m.running() || m.State == instance.ServerStateLocked:
		case m.halfBuilt() || surplus[m.ID].ID != "" && stopped(m.Server):
			unwanted = append(unwanted, m)
		case surplus[m.ID].ID != "" || r.replaces(m):
		case rootSlot(m.Server) == nil:
			err = errors.Join(err, fmt.Errorf("%s has no root volume, so it cannot be started; attach one, or delete the server, and apply again", describe(m.Server)))
		default:
			boots = append(boots, &boot{server: m.Server})
		}
	}
	return errors.Join(err, r.tearDown(ctx, g.leftovers), r.remove(ctx, unwanted, removal{}), r.awaitRunning(ctx, boots))
}

// settle gives every member its final tags, which erases the marks of unfinished work.
func (r *run) settle(ctx context.Context) error {
	clear(r.roots)
	members, err := r.members(ctx, cloudapi.Fresh)
	if err != nil || len(members) == 0 {
		return err
	}
	wasCreating := r.creating
	r.creating = false
	stamp := func(m *Member) error {
		if m.State == instance.ServerStateLocked {
			return lockedError(m.Server)
		}
		// The parts come first: a stopped server of ours with an unmarked root volume is taken for half built.
		if _, err := r.claimParts(ctx, m); err != nil {
			return err
		}
		return r.updateServer(ctx, m, r.serverTags(m.Tags, r.inputMarks(m)), r.spec.SecurityGroupID)
	}
	if !wasCreating {
		return forEach(members, stamp)
	}
	// One marked server lets the next create adopt them all, so the last mark goes alone.
	if err := forEach(members[1:], stamp); err != nil {
		return err
	}
	return stamp(members[0])
}

// inputMarks records what a member was made from, which for another tool's was judged from its live attributes.
func (r *run) inputMarks(m *Member) marks {
	inputs := marks{Marks: ownership.Marks{Inputs: m.Machine.Triggers}, userData: m.Machine.UserData, awaits: m.marks.awaits}
	if inputs.Inputs == "" {
		inputs.Inputs = ownership.Digest(r.spec.Triggers)
	}
	if r.spec.UserData.matches(inputs.userData) {
		inputs.userData = r.spec.UserData.mark()
	}
	return inputs
}

// outcome reads what is true at the end, since a timeout or Ctrl-C may have cut a write short.
func (r *run) outcome(ctx context.Context, err error) (*Group, error) {
	ctx, cancel := cloudapi.Cleanup(ctx)
	defer cancel()
	g, readErr := r.look(ctx, cloudapi.Fresh)
	if readErr != nil {
		return nil, errors.Join(err, readErr)
	}
	g.ImageID = r.spec.ImageID
	return g, err
}

// Destroy says how a group is deleted.
type Destroy struct {
	Drain, WithVolumes bool
}

// Delete tears down every member and sweeps what earlier runs left. spec is the last one applied.
func (s *Service) Delete(ctx context.Context, ref Ref, spec Spec, how Destroy) error {
	r := s.newRun(ref, spec)
	r.destroying = true
	s.plane(ref.Cluster).expected.Delete(ref.Name)
	if how.Drain && spec.Connect == nil && !r.spec.Policy.CloudOnly {
		return problem.Errorf("", "drain_on_destroy needs Kubernetes",
			"Set `kubernetes` on the provider. To destroy %s with no drain, first apply drain_on_destroy = false.", ref.what())
	}
	if spec.Role == kops.RoleControlPlane {
		end, err := s.plane(ref.Cluster).beginDestroy(ctx, ref.Name)
		if err != nil {
			return err
		}
		defer end()
	}
	// A lagging list may show more once the first members have gone.
	for pass := 0; ; pass++ {
		g, err := r.look(ctx, cloudapi.Fresh)
		if err != nil {
			return err
		}
		if pass > 0 && g.Empty() {
			return r.noteVacancy(ctx, false)
		}
		if pass == maxDestroyPasses {
			return fmt.Errorf("%s still has members after they were all deleted; something else keeps adding them", ref.what())
		}
		if err := r.destroy(ctx, g, how); err != nil {
			cleanup, cancel := cloudapi.Cleanup(ctx)
			err = errors.Join(err, r.Abandon(cleanup))
			cancel()
			return err
		}
	}
}

const maxDestroyPasses = 5

func (r *run) destroy(ctx context.Context, g *Group, how Destroy) error {
	if how.Drain {
		if err := r.nodes.Verify(ctx, standings(g.Members, r.spec.Template)); err != nil {
			return err
		}
	}
	leftovers := g.leftovers
	for _, volume := range pick.Where(g.doomed, func(*kops.Volume) bool { return how.WithVolumes }) {
		loose, err := r.looseVolume(ctx, volume, r.dooms)
		if err != nil {
			return err
		}
		if loose != nil {
			leftovers = append(leftovers, loose)
		}
	}
	return errors.Join(
		r.withdraw(ctx, g.backends.Remove),
		r.remove(ctx, g.Members, removal{drain: how.Drain, drainFirst: r.spec.Role != kops.RoleNode, withVolumes: how.WithVolumes}),
		r.tearDown(ctx, leftovers),
	)
}

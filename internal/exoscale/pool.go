package exoscale

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/providerid"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// Pool is an instance pool, or a node pool together with the instance pool behind it.
type Pool struct {
	Ref
	Properties
	Machine Machine
	Marks   ownership.Marks
	// Members are oldest first, and include those that are leaving.
	Members []Instance
	Size    int
	State   string
	// InstancePoolID equals ID unless this is a node pool. Only a node pool has the rest.
	InstancePoolID, Version string
	CreatedAt               time.Time
	// DefaultGroup is the default security group of a node pool's cluster, if it has one.
	DefaultGroup   string
	ClusterVersion string

	document poolDocument
	record   record
	// trouble is the cloud's reason for the state "error".
	trouble string
	// membersHidden is set on a running node pool whose instance pool cannot be found.
	membersHidden bool
}

// Instance is a compute instance.
type Instance struct {
	ID, Name, State, Type, Template string
	PublicIP, IPv6                  string
	// InstancePoolID is empty unless a pool manages it.
	InstancePoolID string
	CreatedAt      time.Time
}

// ProviderID is what the instance's Node bears.
func (i Instance) ProviderID() string { return providerid.ExoscaleInstance(i.ID).String() }

func (i Instance) state() scaling.State {
	switch i.State {
	case "running", "migrating":
		return scaling.Ready
	case "error":
		return scaling.Failed
	case "destroying", "destroyed", "expunging":
		return scaling.Leaving
	}
	return scaling.Pending
}

// Deleting reports a pool that is on its way out.
func (p *Pool) Deleting() bool { return p.document.deleting() }

// Paused reports a rollout that is paused. The pool's machine may then be the old one, so that the autoscaler adds no new members.
func (p *Pool) Paused() bool { return p.Marks.Progress.In(scaling.Paused) }

// HasUserData reports whether the pool has any.
func (p *Pool) HasUserData() bool { return p.document.UserData != "" }

// busy reports a state in which a change may be turned away.
func (p *Pool) busy() bool {
	return !slices.Contains([]string{"running", "error", "degraded", "suspended"}, p.State)
}

// staying gives the members that count towards the size.
func (p *Pool) staying() []Instance {
	staying := slices.DeleteFunc(slices.Clone(p.Members), func(i Instance) bool { return i.state() == scaling.Leaving })
	// A member that is being removed may be stopped first.
	for _, state := range []string{"stopping", "stopped"} {
		surplus := len(staying) - p.Size
		staying = slices.DeleteFunc(staying, func(i Instance) bool {
			if i.State != state {
				return false
			}
			surplus--
			return surplus >= 0
		})
	}
	return staying
}

// Unfinished says what an apply left undone.
func (p *Pool) Unfinished() []string {
	var work []string
	if p.Marks.Creating {
		work = append(work, "finish creating the pool")
	}
	if p.Marks.Progress.Unfinished() || p.record.changing {
		work = append(work, "finish the rollout")
	}
	if p.record.draining && p.Marks.Progress == nil {
		work = append(work, "finish a shrink, or lift its cordons")
	}
	if p.Marks.Repair && p.Marks.Progress == nil {
		work = append(work, "replace the members that did not become ready")
	}
	if p.Marks.Run != "" && len(work) == 0 {
		work = append(work, ownership.UnfinishedRun)
	}
	if p.Deleting() {
		work = append(work, "finish deleting the pool")
	}
	return work
}

// Snapshot is what a plan needs of a pool. It holds no user data.
type Snapshot struct {
	scaling.Snapshot[Build]
	// Machine is what the pool's next members would be made of.
	Machine  Machine
	Deleting bool
	// HasVersions is set if the pool's label says which members are older than the cluster.
	HasVersions bool `json:",omitempty"`
	// Builds holds the groups in a snapshot that release 0.1 stored. Prefix and DefaultGroup are empty there.
	Builds               []scaling.Group[Build] `json:",omitempty"`
	Prefix, DefaultGroup string                 `json:",omitempty"`
}

// Build is what some members were made from.
type Build struct {
	// Digest is empty for the pool's own machine, and Type and Template when they are not to be compared.
	Digest, Type, Template string
	// OlderVersion is set if they have an earlier minor version than the cluster.
	OlderVersion bool `json:",omitempty"`
}

func (p *Pool) buildOf(i Instance) Build {
	build := Build{Digest: p.record.digestAt(i.CreatedAt.Unix()), Type: i.Type}
	if !p.IsNodepool() { // SKS picks the template, and moves it when it likes
		build.Template = i.Template
	}
	return build
}

// memberOf returns a member as the rollout rules see it, less what depends on the configuration.
func (p *Pool) memberOf(i Instance, versions versionRecord) (scaling.Member, Build) {
	build := p.buildOf(i)
	build.OlderVersion = versions.isOlder(i, p.ClusterVersion)
	member := scaling.Member{ID: i.ID, Name: i.Name, State: i.state(), CreatedAt: i.CreatedAt}
	member.Machine = ownership.Digest(map[string]string{
		"hidden": withMaxPods(cmp.Or(build.Digest, p.Machine.digest()), p.Machine),
		"type":   build.Type, "template": build.Template, "older": strconv.FormatBool(build.OlderVersion),
	})
	return member, build
}

// differs takes the results of transition.
func (b Build) differs(from, to Machine) bool {
	sameDigest := withMaxPods(cmp.Or(b.Digest, from.digest()), from) == withMaxPods(to.digest(), to)
	return !sameDigest || cmp.Or(b.Type, from.Type) != to.Type || cmp.Or(b.Template, from.Template) != to.Template
}

// UpToDate reports whether a member was made from the pool's present machine.
func (p *Pool) UpToDate(i Instance) bool { return !p.buildOf(i).differs(p.Machine, p.Machine) }

// isMadeOf reports whether the pool's next members would have the machine.
func (p *Pool) isMadeOf(machine Machine) bool {
	return !Build{}.differs(transition(p.Machine, machine))
}

// Snapshot sums the pool up.
func (p *Pool) Snapshot() Snapshot {
	snapshot := Snapshot{Machine: p.Machine, Deleting: p.Deleting(), Prefix: p.Prefix, DefaultGroup: p.DefaultGroup}
	versions := versionFrom(p.document.Labels)
	snapshot.HasVersions = versions.minor != ""
	// Members beyond the size are on their way out.
	staying := p.staying()
	for _, instance := range staying[:min(len(staying), p.Size)] {
		member, build := p.memberOf(instance, versions)
		snapshot.Add(build, member)
	}
	snapshot.Sum(p.Size, p.Marks.Progress, p.Unfinished())
	return snapshot
}

// Rollout returns the progress of a pool with members of an earlier machine, which only its labels tell apart. It is nil for any other.
func (s Snapshot) Rollout() *scaling.Progress {
	if !slices.ContainsFunc(slices.Concat(s.Groups, s.Builds), func(g scaling.Group[Build]) bool { return g.Machine.Digest != "" }) {
		return nil
	}
	return &scaling.Progress{Start: s.Count, Surge: s.Surge}
}

// goingBack completes a configured machine with no ImageGC, if that is how the old members of an unfinished
// rollout were made. Removing the argument then undoes the rollout, where it would otherwise leave the pool as it is.
func (s Snapshot) goingBack(wanted Machine) Machine {
	if s.Progress == nil || wanted.ImageGC != (ImageGC{}) {
		return wanted
	}
	for _, unset := range []ImageGC{{}, kubeletImageGC} {
		earlier := wanted
		earlier.ImageGC, earlier.NoImageGC = unset, true
		from, to := transition(s.Machine, earlier)
		if s.MembersOf(func(build Build) bool { return build.Digest != "" && !build.differs(from, to) }) > 0 {
			return earlier
		}
	}
	return wanted
}

// Compare judges the members against a spec.
func (s Snapshot) Compare(spec Spec) scaling.Comparison {
	from, to := transition(s.Machine, s.goingBack(spec.Machine))
	s.Groups = slices.Concat(s.Groups, s.Builds)
	return s.Snapshot.Compare(spec.Policy, func(build Build) bool {
		return build.differs(from, to) || build.OlderVersion && spec.Policy.Upgrade
	})
}

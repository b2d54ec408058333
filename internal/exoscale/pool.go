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
	DefaultGroup string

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

// UserData is the pool's, decoded where that is possible.
func (p *Pool) UserData() string { return readableUserData(p.document.UserData) }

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

// Count is the size, less the surge of an unfinished rollout.
func (p *Pool) Count() int {
	if p.Marks.Start != nil {
		return *p.Marks.Start
	}
	return p.Size
}

// Unfinished says what an apply left undone.
func (p *Pool) Unfinished() []string {
	var work []string
	if p.Marks.Creating {
		work = append(work, "finish creating the pool")
	}
	if p.Marks.Start != nil || p.record.changing {
		work = append(work, "finish the rollout")
	}
	if p.record.draining && p.Marks.Start == nil {
		work = append(work, "finish a shrink, or lift its cordons")
	}
	if p.Deleting() {
		work = append(work, "finish deleting the pool")
	}
	return work
}

// Layout is what a plan needs of a pool. It holds no user data.
type Layout struct {
	Machine  Machine
	Count    int
	Size     int
	Deleting bool
	Builds   []Build
	// Prefix and DefaultGroup are empty in a layout that release 0.1 stored.
	Prefix, DefaultGroup string `json:",omitempty"`
}

// Fingerprint changes whenever the pool's machine or prefix does, and whenever a member stops matching that machine.
func (l Layout) Fingerprint() string {
	outdated, _ := l.Outdated(l.Machine)
	return ownership.Digest(map[string]string{
		"type": l.Machine.Type, "template": l.Machine.Template, "rest": withMaxPods(l.Machine.digest(), l.Machine),
		"prefix": l.Prefix, "outdated": strconv.Itoa(outdated),
	})
}

// Build is what some members were made from.
type Build struct {
	// Digest is empty for the pool's own machine, and Type and Template when they are not to be compared.
	Digest, Type, Template string
	Members, Running       int
}

func (p *Pool) buildOf(i Instance) Build {
	build := Build{Digest: p.record.digestAt(i.CreatedAt.Unix()), Type: i.Type}
	if !p.IsNodepool() { // SKS picks the template, and moves it when it likes
		build.Template = i.Template
	}
	return build
}

// differs takes the results of transition.
func (b Build) differs(from, to Machine) bool {
	sameDigest := withMaxPods(cmp.Or(b.Digest, from.digest()), from) == withMaxPods(to.digest(), to)
	return !sameDigest || cmp.Or(b.Type, from.Type) != to.Type || cmp.Or(b.Template, from.Template) != to.Template
}

// UpToDate reports whether a member was made from the pool's present machine.
func (p *Pool) UpToDate(i Instance) bool { return !p.buildOf(i).differs(p.Machine, p.Machine) }

// Layout sums the pool up.
func (p *Pool) Layout() Layout {
	layout := Layout{
		Machine: p.Machine, Count: p.Count(), Size: p.Size, Deleting: p.Deleting(), Prefix: p.Prefix, DefaultGroup: p.DefaultGroup,
	}
	places := map[Build]int{}
	for _, member := range p.staying() {
		build := p.buildOf(member)
		if _, seen := places[build]; !seen {
			places[build], layout.Builds = len(layout.Builds), append(layout.Builds, build)
		}
		counted := &layout.Builds[places[build]]
		if counted.Members++; member.state() == scaling.Ready {
			counted.Running++
		}
	}
	return layout
}

// Outdated counts the members that differ from a machine, and those of them that run.
func (l Layout) Outdated(wanted Machine) (members, running int) {
	from, to := transition(l.Machine, wanted)
	for _, build := range l.Builds {
		if build.differs(from, to) {
			members, running = members+build.Members, running+build.Running
		}
	}
	return members, running
}

// toReplace counts the members that a spec has replaced.
func (l Layout) toReplace(spec Spec) int {
	if spec.Policy.Strategy == scaling.Manual {
		return 0
	}
	outdated, _ := l.Outdated(spec.Machine)
	return outdated
}

// CountFor is the count that an apply will work from, which growth during an unfinished rollout may have raised.
func (l Layout) CountFor(spec Spec) int {
	members, outdated := 0, l.toReplace(spec)
	for _, build := range l.Builds {
		members += build.Members
	}
	// Members beyond the size are on their way out.
	return spec.Policy.Rebase(scaling.Size{}, l.Count, max(min(members, l.Size)-outdated, 0), outdated)
}

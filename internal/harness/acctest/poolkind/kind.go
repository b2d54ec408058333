// Package poolkind lets one test run on every kind of pool. It writes each kind's
// configuration, and shows and controls each kind's part of the simulator in common terms.
package poolkind

import (
	"slices"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

// All lists every kind of pool.
var All = []*Kind{Kapsule, Kops, SKS, InstancePool}

// Kind is a kind of pool.
type Kind struct {
	// Name names the kind's subtests.
	Name string
	// Resource is the resource type.
	Resource string
	// Noun is what the provider's messages call a member.
	Noun string
	// Zone is where the pool's members run.
	Zone string
	// BootFailure is what the provider reports of a member that Fails to boot.
	BootFailure string
	// FourCPUs holds four pods of 900m, and TwoCPUs holds two.
	FourCPUs, TwoCPUs Machine

	// required holds the arguments that the resource needs besides its name and its type.
	required     string
	typeArgument string
	// customization is the argument that Config.Customized adds.
	customization string
	// breakage is the argument that Config.Broken adds.
	breakage string
	types    [3]string
	newCloud func(*acctest.Workspace, *Kind) Cloud
}

// Machine is one of three machine types that every kind offers.
type Machine int

// The machines cost 0.0561, 0.1122 and more than 0.2 EUR an hour.
const (
	Small Machine = iota
	Medium
	Large
)

func (m Machine) String() string { return [...]string{"small", "medium", "large"}[m] }

// Type returns the kind's name for a machine.
func (k *Kind) Type(machine Machine) string { return k.types[machine] }

// machineOf accepts Kapsule's spelling too, which is pro2_xs for PRO2-XS.
func (k *Kind) machineOf(name string) Machine {
	name = strings.ReplaceAll(name, "_", "-")
	return Machine(slices.IndexFunc(k.types[:], func(known string) bool { return strings.EqualFold(known, name) }))
}

// Cloud returns the kind's part of a workspace's simulator.
func (k *Kind) Cloud(w *acctest.Workspace) Cloud { return k.newCloud(w, k) }

// Cloud shows and controls what the simulator holds of one kind. The methods
// that take no name act on all of it, and are meant for tests with one resource.
type Cloud interface {
	Console

	// Members lists the machines, oldest first.
	Members() Members
	// Groups lists the cloud's own pools. A kops group has none, and Kapsule has several during a rollout.
	Groups() []Group
	// Marks lists the keys of the provider's tags and labels.
	Marks() []string
	// HasLabel reports whether the cloud holds this entry of `labels` for all the members.
	HasLabel(key, value string) bool
	// ForcedRemovals describes the members that were not removed by name, or that Kapsule did not drain.
	ForcedRemovals() []string
	// Resizes reports whether a request adds or removes members.
	Resizes(core.Call) bool
	// PublishedBounds returns the bounds that an autoscaler would be given for the resource with this state.
	PublishedBounds(state acctest.Values) Bounds

	// AddUnmanaged makes a pool of Small members as another tool would, and returns its import ID.
	AddUnmanaged(name string, size int) string
	// Grow adds ready members as an autoscaler would, to any pool that has room for them.
	Grow(count int)
	// Resize changes the count as someone would in the console.
	Resize(size int)
	// SetBoot decides how a machine boots from now on, once so many more have booted normally.
	SetBoot(machine Machine, outcome Boot, after int)
	// SetReady turns a member that has booted into a Starting one, or back.
	SetReady(id string, ready bool)
	// SetQuota limits the number of machines. A negative limit lifts it.
	SetQuota(limit int)
	// RefuseRemovals answers 403 to the requests that remove members, once so many have gone through.
	RefuseRemovals(after int)
}

// Boot is what becomes of a new member.
type Boot int

// The outcomes of a boot.
const (
	Boots Boot = iota
	Fails
	Stalls
)

// Bounds are the limits of a count. They are equal when autoscaling is off.
type Bounds struct {
	Autoscaling bool
	Min, Max    int
}

// Group is a pool in the cloud.
type Group struct {
	ID      string
	Machine Machine
	Size    int
	// Bounds are the limits within which the cloud's own autoscaler may move the size.
	Bounds Bounds
}

func marksIn(items core.Items) []string {
	var keys []string
	for _, item := range items {
		for _, tag := range item.Tags {
			key, _, _ := strings.Cut(tag, "=")
			if strings.HasPrefix(key, "kubepool-") {
				keys = append(keys, key)
			}
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

package contract_test

import (
	"fmt"
	"path"
	"slices"
	"sync"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
)

// lastingMarks are the only tags and labels of the provider's that a settled pool may have.
var lastingMarks = []string{"kubepool-owner", "kubepool-inputs", "kubepool-user-data", "kubepool-floor", "kubepool-generation", "kubepool-work/self"}

// expectSettled checks that the cloud has exactly n members, all ready and of
// one machine, that no work is marked as unfinished, and that state agrees.
func (p *pool) expectSettled(n int, machine poolkind.Machine) {
	p.t.Helper()
	members := p.members()
	state := p.state()
	acctest.Equal(p.t, "members", len(members), n)
	acctest.Equal(p.t, "ready "+machine.String()+" members", len(members.In(poolkind.Ready).Of(machine)), n)
	acctest.Equal(p.t, "current_size", state.Int("current_size"), n)
	acctest.Equal(p.t, "unfinished_work", state.Strings("unfinished_work"), nil)
	for _, group := range p.cloud.Groups() {
		acctest.Equal(p.t, "the pool in state", path.Base(state.Get("id")), group.ID)
		acctest.Equal(p.t, "the pool's size", group.Size, n)
		acctest.Equal(p.t, "the pool's machine", group.Machine, machine)
	}
	if p.has(listsMembers) {
		acctest.Equal(p.t, "the members in state", p.membersInState(), slices.Sorted(slices.Values(members.IDs())))
	}
	for _, mark := range p.cloud.Marks() {
		if !slices.Contains(lastingMarks, mark) {
			p.t.Errorf("the pool is still marked %s", mark)
		}
	}
}

// memberList names the attribute that lists the members.
func (p *pool) memberList() string {
	if p.kind == poolkind.Kops {
		return "servers"
	}
	return "instances"
}

func (p *pool) membersInState() []string {
	state := p.state()
	var ids []string
	for i := range state.Int(p.memberList() + ".#") {
		ids = append(ids, path.Base(state.Get(fmt.Sprintf("%s.%d.id", p.memberList(), i))))
	}
	slices.Sort(ids)
	return ids
}

// expectRemoved checks that n members have gone since the test began, each in an orderly way.
func (p *pool) expectRemoved(n int) {
	p.t.Helper()
	staying := p.members().In(poolkind.Starting, poolkind.Ready, poolkind.Failed)
	acctest.Equal(p.t, "members removed", len(p.everyMember().Without(staying)), n)
	acctest.Equal(p.t, "forced removals", p.cloud.ForcedRemovals(), nil)
}

func (p *pool) expectBounds(want poolkind.Bounds) {
	p.t.Helper()
	acctest.Equal(p.t, "the bounds that the autoscaler gets", p.cloud.PublishedBounds(p.state().Values), want)
}

func (p *pool) expectAutoscaled(low, high int) {
	p.t.Helper()
	p.expectBounds(poolkind.Bounds{Autoscaling: true, Min: low, Max: high})
}

func (p *pool) expectFixed(size int) {
	p.t.Helper()
	p.expectBounds(poolkind.Bounds{Min: size, Max: size})
}

// expectFailure is for a command that is killed or interrupted, and so has no message to check.
func (p *pool) expectFailure(result *acctest.Result) {
	p.t.Helper()
	if !result.Failed {
		p.t.Fatalf("want a failure; %s", result)
	}
}

func (p *pool) expectDestroyLeavesNothing() {
	p.t.Helper()
	p.Destroy()
	p.ExpectEmptyCloud()
	acctest.Equal(p.t, "resources in state", len(p.Instances()), 0)
}

// hold fails the test if check fails after any request, until stop is called or the test ends.
func (p *pool) hold(check func() error) (stop func()) {
	end := p.Watch(check)
	stop = sync.OnceFunc(func() {
		err := end()
		if err != nil {
			p.t.Error(err)
		}
	})
	p.t.Cleanup(stop)
	return stop
}

// holdLimits requires at least floor ready members, and at most ceiling members in any state.
func (p *pool) holdLimits(floor, ceiling int) (stop func()) {
	return p.hold(func() error {
		members := p.members()
		ready := len(members.In(poolkind.Ready))
		if ready < floor || len(members) > ceiling {
			return fmt.Errorf("%d of %d members are ready, want at least %d of at most %d", ready, len(members), floor, ceiling)
		}
		return nil
	})
}

// holdCeilings requires that the cloud's autoscaler could never take the pools past a total.
func (p *pool) holdCeilings(most int) (stop func()) {
	return p.hold(func() error {
		total := 0
		for _, group := range p.cloud.Groups() {
			total += group.Bounds.Max
		}
		if total > most {
			return fmt.Errorf("the pools' ceilings add up to %d, want at most %d: %+v", total, most, p.cloud.Groups())
		}
		return nil
	})
}

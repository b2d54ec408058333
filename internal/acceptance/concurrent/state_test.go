package concurrent_test

import (
	"regexp"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

var importCommand = regexp.MustCompile(`terraform import \S+ (\S+)`)

// restoreStateFromBeforeAReplacement leaves the state with a token that nothing in the cloud bears any more.
func (p *pool) restoreStateFromBeforeAReplacement() {
	p.configure(sized(3)).Apply()
	backup := p.BackUpState()
	p.Apply("-replace=" + p.address)
	p.Settle()
	p.RestoreState(backup)
	p.ResetLog()
}

func TestAStateFromBeforeAReplacementStopsWithTheImportCommand(t *testing.T) {
	onKinds(t, poolkind.All, func(t *testing.T, p *pool) {
		p.restoreStateFromBeforeAReplacement()
		members := p.members()
		result := p.TryApply()
		acctest.Equal(t, "members after the apply", p.members().IDs(), members.IDs())
		result.ExpectError("terraform import")

		// The command in the message is the way out.
		id := importCommand.FindStringSubmatch(result.String())[1]
		if len(p.Instances()) > 0 {
			p.Run("state", "rm", p.address).ExpectSuccess()
		}
		p.Run("import", p.address, id).ExpectSuccess()
		p.Apply()
		acctest.Equal(t, "members after the import", p.members().IDs(), members.IDs())
		p.expectDestroyLeavesNothing()
	})
}

func TestAStateFromBeforeAReplacementWarnsOfTheServersThatItCannotClaim(t *testing.T) {
	p := newPool(t, poolkind.Kops)
	p.restoreStateFromBeforeAReplacement()
	p.Plan().ExpectWarning("not this resource's owner_id")
	p.Destroy().ExpectWarning("not this resource's owner_id")
	p.ExpectNoWrites()
}

// importByName imports the Kapsule pool into a state that has forgotten it.
func (p *pool) importByName() {
	p.t.Helper()
	p.Run("state", "rm", p.address).ExpectSuccess()
	p.Run("import", p.address, kapsule.ClusterRegion+"/"+kapsule.ClusterID+"/"+poolkind.DefaultName).ExpectSuccess()
}

func TestAnImportByNameFindsTheSuccessorOfAnImportedKapsulePool(t *testing.T) {
	t.Parallel()
	for name, failRollout := range map[string]func(*pool, poolkind.Config){
		"removal_refused": (*pool).stopRolloutHalfWay,
		"boot_failed": func(p *pool, c poolkind.Config) {
			p.cloud.SetBoot(c.Machine, poolkind.Fails, 0)
			p.configure(c).TryApply().ExpectError(p.kind.BootFailure)
		},
		"killed": func(p *pool, c poolkind.Config) {
			applyUntilKilled(p.t, p.configure(c).Workspace, func() bool { return len(p.cloud.Groups()) == 2 })
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPool(t, poolkind.Kapsule)
			id := p.cloud.AddUnmanaged(poolkind.DefaultName, 2)
			p.configure(sized(2)).Run("import", p.address, id).ExpectSuccess()
			failRollout(p, sized(2).On(medium))
			p.Settle()
			acctest.Equal(t, "pools when the rollout stopped", len(p.cloud.Groups()), 2)

			p.importByName()
			p.expectDestroyLeavesNothing()
		})
	}
}

// letTheCreateLookFirst holds back the destroy's writes until the create has had a few requests in which to find its name taken.
// A create that gives up makes no more requests, so the wait also has a deadline.
func (p *pool) letTheCreateLookFirst() {
	const requests = 12
	var destroying atomic.Bool
	var reads atomic.Int64
	looked := make(chan struct{})
	release := sync.OnceFunc(func() { close(looked) })
	p.Before(func(call core.Call) {
		switch {
		case call.IsWrite():
			destroying.Store(true)
			select {
			case <-looked:
			case <-time.After(2 * time.Second):
				release()
			}
		case destroying.Load() && reads.Add(1) == requests:
			release()
		}
	})
}

func TestANewForEachKeyWithTheSameNameEndsWithThePoolInOneApply(t *testing.T) {
	onKinds(t, poolkind.All, func(t *testing.T, p *pool) {
		c := sized(2)
		c.Extra = `for_each = toset(["before"])`
		p.configure(c).Apply()
		c.Extra = `for_each = toset(["after"])`
		p.letTheCreateLookFirst()
		p.configure(c).Apply().ExpectChange(p.address+`["before"]`, "delete").ExpectChange(p.address+`["after"]`, "create")

		p.expectSettled(2, small)
		acctest.Equal(t, "resources in state", len(p.Instances()), 1)
		p.expectDestroyLeavesNothing()
	})
}

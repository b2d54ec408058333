package concurrent_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

func TestAliasesReplaceOneControlPlaneServerAtATime(t *testing.T) {
	withAndWithoutEtcd(t, func(_ *testing.T, p *plane) {
		p.Config(p.withAliases(oldUserData)).Apply()
		p.expectServers(oldUserData, planeGroups...)
		p.expectExactBackends()
		p.Settle()

		stop := p.holdQuorum()
		p.Config(p.withAliases(newUserData)).Apply()
		stop()
		p.expectRolled(planeGroups...)
		p.ExpectEmptyPlan()

		p.Destroy()
		p.expectOnlyFixtures()
	})
}

func TestAliasesThatRunOneByOneDoNotWaitForEachOther(t *testing.T) {
	withAndWithoutEtcd(t, func(_ *testing.T, p *plane) {
		p.Config(p.withAliases(oldUserData)).Apply("-parallelism=1")
		p.Settle()

		stop := p.holdQuorum()
		p.Config(p.withAliases(newUserData)).Apply("-parallelism=1")
		stop()
		p.expectRolled(planeGroups...)

		p.Apply("-destroy", "-parallelism=1")
		p.expectOnlyFixtures()
	})
}

// applyTogether holds each apply at its first write, so that all have seen a healthy control plane before any acts.
func applyTogether(states map[planeGroup]*acctest.Workspace, argsFor func(planeGroup) []string) {
	var pauses []*acctest.Pause
	var commands []*acctest.Command
	for g, w := range states {
		pause := w.PauseAt(core.Call.IsWrite)
		pauses = append(pauses, pause)
		commands = append(commands, w.StartApply(argsFor(g)...))
	}
	for i, command := range commands {
		command.WaitUntilPaused(pauses[i])
	}
	for _, pause := range pauses {
		pause.Resume()
	}
	for _, command := range commands {
		command.Wait().ExpectSuccess()
	}
}

func TestSeparateStatesReplaceOneControlPlaneServerAtATime(t *testing.T) {
	withAndWithoutEtcd(t, func(_ *testing.T, p *plane) {
		states := p.inSeparateStates()
		stop := p.holdQuorum()
		applyTogether(states, func(planeGroup) []string { return nil })
		stop()
		p.expectRolled(planeGroups...)

		applyTogether(states, func(planeGroup) []string { return []string{"-destroy"} })
		p.expectOnlyFixtures()
	})
}

func TestTargetedRunsReplaceOneControlPlaneServerAtATime(t *testing.T) {
	withAndWithoutEtcd(t, func(_ *testing.T, p *plane) {
		p.Config(p.withoutAliases(oldUserData, planeGroups...)).Apply()
		p.Settle()
		states := map[planeGroup]*acctest.Workspace{}
		for _, g := range planeGroups {
			states[g] = p.Sibling().Separate().Config(p.withoutAliases(newUserData, planeGroups...))
			states[g].RestoreState(p.BackUpState())
		}

		p.holdQuorum()
		applyTogether(states, func(g planeGroup) []string { return []string{g.target()} })
		p.expectRolled(planeGroups...)
	})
}

func TestAPeerDeletedByHandStopsTheOtherControlPlaneGroups(t *testing.T) {
	t.Parallel()
	// Each layout creates the groups, and returns a function that applies new user data to one of them.
	for name, create := range map[string]func(*plane) func(planeGroup) *acctest.Result{
		"aliases": func(p *plane) func(planeGroup) *acctest.Result {
			p.Config(p.withAliases(oldUserData)).Apply()
			return func(g planeGroup) *acctest.Result { return p.Config(p.withAliases(newUserData)).TryApply(g.target()) }
		},
		"separate_states": func(p *plane) func(planeGroup) *acctest.Result {
			states := p.inSeparateStates()
			return func(g planeGroup) *acctest.Result { return states[g].TryApply() }
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPlane(t)
			apply := create(p)
			p.Must(p.Instance.DeleteServer(p.serversOf(groupC)[0].ID))
			p.Settle()

			p.holdQuorum()
			apply(groupA).ExpectError("the rest of the control plane is not healthy")
			p.expectServers(oldUserData, groupA, groupB)

			apply(groupC).ExpectSuccess()
			apply(groupA).ExpectSuccess()
			p.expectRolled(groupA, groupC)
		})
	}
}

func TestAReplacedServerStillKnowsOfItsPeers(t *testing.T) {
	p := newPlane(t)
	states := p.inSeparateStates()
	states[groupA].Apply()
	states[groupB].Apply()
	p.Must(p.Instance.DeleteServer(p.serversOf(groupC)[0].ID))
	p.Settle()

	p.holdQuorum()
	states[groupA].Config(p.withoutAliases(oldUserData, groupA)).TryApply().ExpectError("the rest of the control plane is not healthy")
}

func TestAPeerThatWasDestroyedOnPurposeIsNotMissed(t *testing.T) {
	withAndWithoutEtcd(t, func(_ *testing.T, p *plane) {
		states := p.inSeparateStates()
		states[groupC].Destroy()
		p.Settle()
		states[groupA].Apply()
		p.expectRolled(groupA)
	})
}

func TestRenamingTheControlPlaneGroupsWarnsOfTheQuorum(t *testing.T) {
	const warning = "more than half of the control plane"
	t.Parallel()
	for name, write := range map[string]func(p *plane, userData string) string{
		"aliases":      (*plane).withAliases,
		"one_provider": func(p *plane, userData string) string { return p.withoutAliases(userData, planeGroups...) },
	} {
		t.Run(name, func(t *testing.T) {
			p := newPlane(t)
			p.Config(write(p, oldUserData)).Apply()
			acctest.Equal(t, "a rollout has the warning", p.Config(write(p, newUserData)).Plan().Has("warning", warning), false)

			renamed := regexp.MustCompile(`(?m)^( *name += ")`).ReplaceAllString(write(p, oldUserData), "${1}renamed-")
			p.Config(renamed).Plan().ExpectChange(groupType+".a", "replace").ExpectWarning(warning)

			// A new for_each key is a new address, so Terraform plans a destroy and a create that know nothing of each other.
			readdressed := strings.ReplaceAll(renamed, `"`+groupType+`" "`, `"`+groupType+`" "renamed_`)
			p.Config(readdressed).Plan().ExpectChange(groupType+".a", "delete").ExpectWarning(warning)
		})
	}
}

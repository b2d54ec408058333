package concurrent_test

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/instance"
)

// In these tests a newer run begins and ends while an older one is held up.

func TestAnOlderRolloutDoesNotUndoADestroyOrAShrink(t *testing.T) {
	t.Parallel()
	stages := map[string]func(*pool) bool{
		"a_new_server_boots":        func(p *pool) bool { return len(p.members().Of(medium).In(poolkind.Starting)) > 0 },
		"the_last_old_server_stops": func(p *pool) bool { return len(p.ready().Of(small)) == 0 },
	}
	newerRuns := map[string]func(*pool){
		"destroy": func(p *pool) { p.configure(sized(2)).Destroy() },
		"shrink":  func(p *pool) { p.configure(sized(1).On(medium)).Apply() },
	}
	for stage, reached := range stages {
		for name, runNewer := range newerRuns {
			t.Run(stage+"/"+name, func(t *testing.T) {
				older := newPool(t, poolkind.Kops)
				older.configure(sized(2)).Apply()
				newer := older.copyOfState()
				run, pause := older.pauseRollout(sized(2), reached)
				runNewer(newer)
				left := older.members()
				pause.Resume()
				acctest.Equal(t, "the older run failed", run.Wait().Failed, true)
				acctest.Equal(t, "members", older.members(), left)
			})
		}
	}
}

func isCreate(call core.Call) bool {
	return call.Matches(http.MethodPost, "*/servers") || call.Matches(http.MethodPost, "*/pools") || strings.HasSuffix(call.Path, ":scale")
}

func TestACreateThatLandsAfterADestroyRebuildsNothing(t *testing.T) {
	onKinds(t, poolkind.All, func(t *testing.T, older *pool) {
		older.configure(sized(2)).Apply()
		newer := older.copyOfState()
		pause := older.Separate().PauseAt(isCreate)
		run := older.configure(sized(2).On(medium)).StartApply().WaitUntilPaused(pause)
		newer.configure(sized(2)).Destroy()
		pause.Resume()
		run.Wait().ExpectError("deleted or taken over")
		if members := older.members(); len(members) > 1 {
			t.Errorf("the older run went on to make %v", members)
		}
		older.Destroy()
		older.ExpectEmptyCloud()
	})
}

func (p *plane) copyOf(state *acctest.Workspace, userData string) *acctest.Workspace {
	other := p.Sibling().Separate().Config(p.withoutAliases(userData, groupA))
	other.RestoreState(state.BackUpState())
	return other
}

func TestAControlPlaneServerThatIsCreatedTooLateNeverStarts(t *testing.T) {
	p := newPlane(t)
	older := p.inSeparateStates()[groupA]
	newer := p.copyOf(older, newUserData)
	pause := older.PauseAt(func(call core.Call) bool { return call.Matches(http.MethodPost, "/instance/*/servers") })
	run := older.StartApply().WaitUntilPaused(pause)
	newer.Apply()
	successor := p.serversOf(groupA)
	pause.Resume()
	run.Wait().ExpectError("A newer run has taken over")
	acctest.Equal(t, "servers of the group", p.serversOf(groupA), successor)
	newer.ExpectEmptyPlan()
}

func TestAControlPlaneGroupThatIsDestroyedDuringItsReplacementStaysGone(t *testing.T) {
	p := newPlane(t)
	older := p.inSeparateStates()[groupA]
	newer, old := p.copyOf(older, oldUserData), p.serversOf(groupA)[0]
	pause := older.PauseAt(func(call core.Call) bool {
		server, _ := p.Instance.Server(old.ID)
		return !call.IsWrite() && server.State != instance.Running
	})
	run := older.StartApply().WaitUntilPaused(pause)
	newer.Destroy()
	pause.Resume()
	run.Wait().ExpectError("deleted or taken over")
	acctest.Equal(t, "servers of the group", len(p.serversOf(groupA)), 0)
}

func TestGoingBackDuringAnotherRunsDrainLeavesNoCordon(t *testing.T) {
	t.Parallel()
	for name, isHeld := range map[string]func(*http.Request) bool{
		"eviction": func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/eviction") },
		"cordon":   func(r *http.Request) bool { return r.Method == http.MethodPatch },
	} {
		t.Run(name, func(t *testing.T) {
			onKinds(t, []*poolkind.Kind{poolkind.Kops, poolkind.SKS}, func(t *testing.T, older *pool) {
				cluster, kubelets := older.joinCluster()
				c := sized(2)
				c.UsesKubernetes = true
				older.configure(c).Apply()
				kubelets.Sync()
				originals, newer := older.members(), older.copyOfState()
				newer.Write("provider.tf", acctest.ReadFile(t, older.Dir, "provider.tf"))

				var first sync.Once
				reached, resume := make(chan struct{}), make(chan struct{})
				cluster.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
					if isHeld(r) && slices.ContainsFunc(originals.IDs(), func(id string) bool { return strings.Contains(r.URL.Path, id) }) {
						held := false
						first.Do(func() { held = true })
						if held {
							close(reached)
							<-resume
						}
					}
					next.ServeHTTP(w, r)
				})
				older.Separate()
				run := older.configure(c.On(medium)).StartApply()
				<-reached
				result := newer.configure(c).TryApply()
				close(resume)
				result.ExpectSuccess()
				run.Wait().ExpectError("A newer run has taken over")
				for _, m := range originals {
					acctest.Equal(t, "a cordon on "+m.ID, cluster.Node(kubelets.NodeOf(m.ID)).Spec.Unschedulable, false)
				}
			})
		})
	}
}

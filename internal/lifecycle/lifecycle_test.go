package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubenodes"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/providerid"
	"github.com/kubepool/terraform-provider-kubepool/internal/rollout"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

var errInjected = errors.New("injected fault")

// recorder is a driver that notes its phases. Its members are ready as soon as they are added.
type recorder struct {
	job   Job
	pool  Situation
	calls []string
	// failAt names the phase that fails.
	failAt string
	// showsLate makes the first late Adopt find more.
	showsLate bool
	// announced is the run on the pool. Once the phase overtakeAt is reached, it is a newer one.
	announced  ownership.Run
	overtakeAt string
}

// newRecorder returns a driver that is to take the pool to size members.
func newRecorder(size int, pool Situation) *recorder {
	return &recorder{pool: pool, job: Job{What: "pool", Waiter: cloudapi.Waiter{Interval: time.Microsecond}, Goal: scaling.Goal{Size: scaling.Fixed(size), Intent: scaling.Intent{Cause: scaling.Machine, Policy: scaling.DefaultPolicy()}}}}
}

func oneMember(outdated bool) rollout.Observation {
	return rollout.Observation{Members: []scaling.Member{{ID: "first", State: scaling.Ready, Outdated: outdated}}}
}

func (r *recorder) note(phase string) error {
	r.calls = append(r.calls, phase)
	if phase == r.overtakeAt {
		r.announced = ownership.NewRun(r.announced, time.Now())
	}
	if phase == r.failAt {
		return errInjected
	}
	return nil
}

func (r *recorder) Members(context.Context) ([]scaling.Member, error) { return r.pool.Members, nil }

func (r *recorder) Job() Job                                 { return r.job }
func (r *recorder) Check(context.Context) (Situation, error) { return r.pool, r.note("check") }
func (r *recorder) Configure(context.Context) error          { return r.note("configure") }
func (r *recorder) Settle(context.Context) error             { return r.note("settle") }
func (r *recorder) Publish(context.Context) error            { return r.note("publish") }

func (r *recorder) Announcement(context.Context) (Announcement, error) {
	return Announcement{Newest: r.announced}, nil
}

func (r *recorder) Announce(_ context.Context, run ownership.Run) error {
	r.announced = run
	return r.note("announce")
}

func (r *recorder) Withdraw(context.Context, ownership.Run) error {
	r.announced = ""
	return r.note("withdraw")
}

func (r *recorder) Adopt(_ context.Context, late bool) (bool, error) {
	if !late {
		return false, r.note("adopt")
	}
	more := r.showsLate
	r.showsLate = false
	return more, r.note("adopt-late")
}

func (r *recorder) Observe(context.Context) (rollout.Observation, error) {
	return r.pool.Observation, nil
}

func (r *recorder) Record(_ context.Context, progress scaling.Progress) error {
	r.pool.Progress = &progress
	return nil
}

func (r *recorder) Add(_ context.Context, n int, _ string) error {
	for i := range n {
		r.pool.Members = append(r.pool.Members, scaling.Member{ID: fmt.Sprint(len(r.calls), "-", i), State: scaling.Ready})
	}
	return r.note("add")
}

func (r *recorder) Prepare(_ context.Context, batch scaling.Batch) (rollout.Departure, error) {
	if batch.WholePool {
		return rollout.Departure{Remove: func(context.Context, []scaling.Member) error { return r.note("destroy") }}, nil
	}
	return rollout.Departure{Members: batch.Chosen, Remove: r.remove}, nil
}

func (r *recorder) remove(_ context.Context, members []scaling.Member) error {
	r.pool.Members = slices.DeleteFunc(slices.Clone(r.pool.Members), func(m scaling.Member) bool {
		return slices.ContainsFunc(members, func(victim scaling.Member) bool { return victim.ID == m.ID })
	})
	return r.note("remove")
}

func (r *recorder) End(_ context.Context, outcome rollout.Outcome) error {
	if outcome.Result != rollout.Finished {
		return r.note(map[rollout.Result]string{rollout.OnHold: "hold", rollout.Failed: "abandon"}[outcome.Result])
	}
	r.pool.Progress = nil
	return r.note("finish")
}

func (r *recorder) Conclude(ctx context.Context, failure error) (*Situation, error) {
	return &r.pool, errors.Join(failure, r.note("conclude"), ctx.Err())
}

func (r *recorder) expectPhases(t *testing.T, want string) {
	t.Helper()
	if !slices.Equal(r.calls, strings.Fields(want)) {
		t.Errorf("phases = %v, want [%s]", r.calls, want)
	}
}

func TestApplyRunsItsPhasesInOrder(t *testing.T) {
	absent, current, old := Situation{Absent: true, Creating: true}, oneMember(false), oneMember(true)
	for name, c := range map[string]struct {
		operation Operation
		pool      Situation
		showsLate bool
		want      string
	}{
		"create":               {Create, absent, false, "adopt check configure add finish adopt-late"},
		"leftovers show late":  {Create, absent, true, "adopt check configure add finish adopt-late check configure finish adopt-late"},
		"an unfinished create": {Update, Situation{Observation: current, Creating: true}, false, "check announce configure finish adopt-late"},
		"settings only":        {Update, Situation{Observation: current}, false, "check configure"},
		"a new machine":        {Update, Situation{Observation: old}, false, "check announce configure add remove finish"},
		"unmanaged members":    {Update, Situation{Observation: old, Unmanaged: true}, false, "check configure"},
		"cordons were left":    {Update, Situation{Observation: current, Cordoned: true}, false, "check announce configure finish"},
		"a repair is due":      {Update, Situation{Observation: current, NeedsRepair: true}, false, "check announce configure finish"},
		"members are changing": {Update, Situation{Observation: current, Changing: true}, false, "check announce configure finish"},
	} {
		t.Run(name, func(t *testing.T) {
			driver := newRecorder(1, c.pool)
			driver.showsLate = c.showsLate
			if _, err := Apply(t.Context(), &Shared{}, driver, c.operation, nil); err != nil {
				t.Error(err)
			}
			end := " settle conclude"
			if strings.Contains(c.want, "announce") {
				end = " settle withdraw conclude"
			}
			driver.expectPhases(t, c.want+end)
		})
	}
}

func TestAFailedPhaseSkipsToTheConclusion(t *testing.T) {
	for failAt, want := range map[string]string{
		"adopt":      "adopt",
		"check":      "adopt check",
		"configure":  "adopt check configure",
		"add":        "adopt check configure add abandon",
		"finish":     "adopt check configure add finish abandon",
		"adopt-late": "adopt check configure add finish adopt-late",
		"settle":     "adopt check configure add finish adopt-late settle",
	} {
		t.Run(failAt, func(t *testing.T) {
			driver := newRecorder(1, Situation{Absent: true, Creating: true})
			driver.failAt = failAt
			if live, err := Apply(t.Context(), &Shared{}, driver, Create, nil); live == nil || !errors.Is(err, errInjected) {
				t.Errorf("returned %v and %v", live, err)
			}
			driver.expectPhases(t, want+" conclude")
		})
	}
}

func TestAnInterruptedApplyCanStillConclude(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	driver := newRecorder(1, Situation{})
	driver.failAt = "check"
	if _, err := Apply(ctx, &Shared{}, driver, Update, nil); errors.Is(err, context.Canceled) {
		t.Errorf("Conclude was given a context that had ended: %v", err)
	}
}

// withoutAccess gives the pool Nodes that cannot be reached.
func (r *recorder) withoutAccess() *kubenodes.Cluster {
	r.job.Kubernetes = kubenodes.NewCluster(providerid.Scaleway, "pool", r.job.Goal.Policy, nil)
	r.job.Kubernetes.Names = []string{"web"}
	return r.job.Kubernetes
}

func TestMissingKubernetesAccessStopsAnUpdateBeforeAnyWrite(t *testing.T) {
	driver := newRecorder(1, Situation{Observation: oneMember(true)})
	driver.withoutAccess()
	_, err := Apply(t.Context(), &Shared{}, driver, Update, nil)
	if found, ok := errors.AsType[problem.Problem](err); !ok || !strings.Contains(found.Summary, "without Kubernetes") {
		t.Errorf("error = %v, want a refusal", err)
	}
	driver.expectPhases(t, "check conclude")
}

func TestAPoolIsDeletedWithNoAccessOnlyIfThatIsAllowed(t *testing.T) {
	serving := Situation{Observation: oneMember(true)}
	removal, teardown := scaling.Intent{Cause: scaling.Removal}, scaling.Intent{Cause: scaling.Teardown}
	for name, c := range map[string]struct {
		pool                   Situation
		intent                 scaling.Intent
		cloudOnly, cloudDrains bool
		outages                scaling.Outages
		failAt, want           string
	}{
		"a destroy":                 {pool: serving, intent: teardown, want: "destroy"},
		"a destroy that must drain": {pool: serving, intent: scaling.Intent{Cause: scaling.Teardown, MustDrain: true}, want: "check"},
		"a removal":                 {pool: serving, intent: removal, want: "check"},
		"another pool's outage":     {pool: serving, intent: removal, outages: scaling.Outages{"batch"}, want: "check"},
		"its own outage":            {pool: serving, intent: removal, outages: scaling.Outages{"web"}, want: "check destroy"},
		"cloud_only":                {pool: serving, intent: removal, cloudOnly: true, want: "check destroy"},
		"no members":                {intent: removal, want: "check destroy"},
		"the cloud's drain":         {pool: serving, intent: removal, cloudOnly: true, cloudDrains: true, want: "check announce remove finish destroy"},
		"the cloud's drain fails": {
			pool: serving, intent: removal, cloudOnly: true, cloudDrains: true, failAt: "remove", want: "check announce remove abandon withdraw",
		},
	} {
		t.Run(name, func(t *testing.T) {
			driver := newRecorder(1, c.pool)
			goal := &driver.job.Goal
			goal.Intent = scaling.WithoutSuccessors(c.intent.Cause, goal.Policy)
			goal.MustDrain, goal.Policy.CloudOnly, driver.failAt = c.intent.MustDrain, c.cloudOnly, c.failAt
			driver.withoutAccess().CloudDrains = c.cloudDrains
			if err := Destroy(t.Context(), &Shared{Outages: c.outages}, driver); (err == nil) != strings.HasSuffix(c.want, "destroy") {
				t.Errorf("error = %v", err)
			}
			driver.expectPhases(t, c.want+" conclude")
		})
	}
}

func TestTheGoalFollowsTheSituation(t *testing.T) {
	const changes, all, nothing = scaling.ForChanges, scaling.ForAll, scaling.ForNothing
	for name, c := range map[string]struct {
		configured            scaling.Patience
		operation             Operation
		situation             Situation
		patience              scaling.Patience
		creating, healsItself bool
	}{
		"an update waits for its own changes":  {changes, Update, Situation{}, changes, false, true},
		"a create waits for all":               {changes, Create, Situation{Creating: true}, all, true, true},
		"a pool that has gone is created":      {changes, Update, Situation{Absent: true, Creating: true}, all, true, true},
		"an unfinished create keeps its count": {changes, Update, Situation{Creating: true}, all, false, true},
		"a repair is not left to the cloud":    {changes, Update, Situation{NeedsRepair: true}, all, false, false},
		"a create need not wait":               {nothing, Create, Situation{Creating: true}, nothing, true, true},
		"a rollout always waits":               {nothing, Update, Situation{Observation: oneMember(true)}, changes, false, true},
	} {
		got := goalFor(scaling.Goal{Intent: scaling.Intent{Cause: scaling.Machine, Policy: scaling.DefaultPolicy()}, Patience: c.configured, HealsItself: true}, c.situation, c.operation)
		if got.Patience != c.patience || got.Creating != c.creating || got.HealsItself != c.healsItself {
			t.Errorf("%s: patience %d, creating %t, heals itself %t", name, got.Patience, got.Creating, got.HealsItself)
		}
	}
}

func TestAnOvertakenRunWritesNothingMore(t *testing.T) {
	const all = "check announce configure add remove finish"
	for _, phase := range strings.Fields(all)[1:] {
		driver := newRecorder(1, Situation{Observation: oneMember(true)})
		driver.overtakeAt = phase
		if _, err := Apply(t.Context(), &Shared{}, driver, Update, nil); !ownership.IsOvertaken(err) {
			t.Errorf("overtaken at %s: error = %v", phase, err)
		}
		before, _, _ := strings.Cut(all, phase)
		driver.expectPhases(t, before+phase+" conclude")
	}
}

func TestARunThatTakesOverChecksAgainAndKeepsItsMarkIfItFails(t *testing.T) {
	for failAt, want := range map[string]string{"": "add remove finish settle withdraw", "add": "add abandon"} {
		driver := newRecorder(1, Situation{Observation: oneMember(true), Interrupted: true})
		driver.failAt, driver.announced = failAt, ownership.NewRun("", time.Now().Add(time.Hour))
		if _, err := Apply(t.Context(), &Shared{}, driver, Update, nil); (err != nil) != (failAt != "") {
			t.Errorf("error = %v", err)
		}
		driver.expectPhases(t, "check announce check configure "+want+" conclude")
	}
}

func TestAStalePlanStopsBeforeAnyWrite(t *testing.T) {
	paused := oneMember(true)
	paused.Progress = &scaling.Progress{Start: 1, Status: scaling.Status{Phase: scaling.Paused}}
	for name, c := range map[string]struct {
		cause scaling.Cause
		pool  Situation
		stale bool
	}{
		"a resize finds an outdated member":       {scaling.Resize, Situation{Observation: oneMember(true)}, true},
		"a resize finds a paused rollout":         {scaling.Resize, Situation{Observation: paused}, true},
		"the pause that the plan saw has gone":    {scaling.Rest, Situation{Observation: oneMember(true)}, true},
		"the pool was swapped for another":        {scaling.Machine, Situation{Observation: oneMember(false), Swapped: true}, true},
		"a resize finds what the plan saw":        {scaling.Resize, Situation{Observation: oneMember(false)}, false},
		"a rollout finds what the plan has named": {scaling.Machine, Situation{Observation: oneMember(true)}, false},
	} {
		t.Run(name, func(t *testing.T) {
			driver := newRecorder(1, c.pool)
			driver.job.Goal.Cause = c.cause
			_, err := Apply(t.Context(), &Shared{}, driver, Update, nil)
			if stale := err != nil && strings.Contains(err.Error(), "plan again"); stale != c.stale || (err != nil && !stale) {
				t.Errorf("error = %v", err)
			}
			if c.stale {
				driver.expectPhases(t, "check conclude")
			}
		})
	}
}

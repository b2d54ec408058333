package kubenodes

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubeapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/providerid"
	"github.com/kubepool/terraform-provider-kubepool/internal/rollout"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

var kube kubetest.Server

func TestMain(m *testing.M) {
	defer kube.Stop()
	m.Run()
}

// cloud is a pool in the middle of a rollout, which shows whichever members it is given.
type cloud struct {
	rollout.Pool
	members []scaling.Member
	removed int
}

func (c *cloud) Observe(context.Context) (rollout.Observation, error) {
	return rollout.Observation{Members: c.members, Progress: &scaling.Progress{Start: 1}}, nil
}

func (c *cloud) Remove(_ context.Context, members []scaling.Member) error {
	c.removed += len(members)
	return nil
}

func (c *cloud) Finish(context.Context) error        { return nil }
func (c *cloud) Abandon(context.Context, bool) error { return nil }

// fixture is a pool of one outdated member and its successor, both with Ready Nodes named by their IDs.
type fixture struct {
	*kubetest.Cluster
	cloud     *cloud
	pool      *Pool
	old, next scaling.Member
}

func setUp(t *testing.T) fixture {
	t.Parallel()
	f := fixture{Cluster: kube.Cluster(t), cloud: &cloud{}}
	f.old = scaling.Member{ID: uuid.NewString(), State: scaling.Ready, Outdated: true}
	f.next = scaling.Member{ID: uuid.NewString(), State: scaling.Ready}
	f.AddNode(f.old.ID, "scaleway://instance/fr-par-1/"+strings.ToUpper(f.old.ID), true)
	f.AddNode(f.next.ID, "scaleway://"+f.next.ID, true)
	goal := scaling.Goal{Size: scaling.Fixed(1), Policy: scaling.DefaultPolicy()}
	cluster := NewCluster(providerid.Scaleway, `group "a"`, goal.Policy, func(context.Context) (*kubeapi.Client, error) {
		return kubeapi.New(kubeapi.Config{ConfigRaw: f.Kubeconfig}, kubeapi.Options{PollInterval: 10 * time.Millisecond})
	})
	f.pool = Wrap(f.cloud, cluster, goal, false)
	return f
}

func (f fixture) setPatience(patience time.Duration) {
	cluster := f.pool.cluster
	cluster.patience = patience
	if cluster.client != nil {
		cluster.client = cluster.client.WithPatience(patience)
	}
}

func (f fixture) setDown(down bool) {
	f.setPatience(maxPatience)
	f.Intercept(nil)
	if down {
		f.setPatience(50 * time.Millisecond)
		f.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.WriteHeader(http.StatusServiceUnavailable)
		})
	}
}

func (f fixture) observe(t *testing.T, members ...scaling.Member) []scaling.Member {
	t.Helper()
	f.cloud.members = members
	seen, err := rollout.Look(t.Context(), f.pool)
	if err != nil {
		t.Fatal(err)
	}
	return seen.Members
}

func (f fixture) removeOld(t *testing.T) {
	t.Helper()
	if err := f.pool.Remove(t.Context(), []scaling.Member{f.old}); err != nil || !f.Node(f.old.ID).Spec.Unschedulable {
		t.Fatalf("Remove returned %v and left %+v", err, f.Node(f.old.ID))
	}
}

func TestAnOutageDuringARolloutIsToleratedUntilTheReadyTimeout(t *testing.T) {
	f := setUp(t)
	f.observe(t, f.old)
	f.removeOld(t)
	f.setDown(true)
	if got := f.observe(t, f.next)[0]; got.State != scaling.Pending || !strings.Contains(got.Detail, "cannot be reached") {
		t.Errorf("during the outage: %+v", got)
	}
	if err := f.pool.Remove(t.Context(), []scaling.Member{f.next}); !errors.Is(err, kubeapi.ErrUnreachable) || f.cloud.removed != 1 {
		t.Errorf("a removal during the outage returned %v, and %d members have been removed", err, f.cloud.removed)
	}
	f.pool.cluster.silentSince = time.Now().Add(-time.Hour)
	if _, err := f.pool.Observe(t.Context()); !errors.Is(err, kubeapi.ErrUnreachable) {
		t.Errorf("a long outage returned %v", err)
	}

	f.setDown(false)
	if got := f.observe(t, f.next)[0]; got.State != scaling.Ready || f.Node(f.old.ID) != nil {
		t.Errorf("after the outage: %+v, and the old Node is %v", got, f.Node(f.old.ID))
	}
}

func TestARepairGoesOnWithoutKubernetes(t *testing.T) {
	f := setUp(t)
	f.setDown(true)
	if got := f.observe(t, f.next)[0]; got.State != scaling.Ready {
		t.Errorf("got %+v", got)
	}
}

func TestEveryEndLiftsTheCordonAndTheShield(t *testing.T) {
	for name, end := range map[string]func(*Pool, context.Context) error{
		"finish":  (*Pool).Finish,
		"abandon": func(p *Pool, ctx context.Context) error { return p.Abandon(ctx, false) },
	} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			f.observe(t, f.old, f.next)
			if len(f.Node(f.next.ID).Annotations) == 0 {
				t.Fatal("the successor was not shielded")
			}
			f.removeOld(t) // the cloud spares it
			err := end(f.pool, t.Context())
			if err != nil || f.Node(f.old.ID).Spec.Unschedulable || len(f.Node(f.next.ID).Annotations) > 0 {
				t.Errorf("returned %v and left %+v and %+v", err, f.Node(f.old.ID), f.Node(f.next.ID))
			}
		})
	}
}

func TestWhatALookNeedsOfKubernetes(t *testing.T) {
	current, old := scaling.Member{State: scaling.Ready}, scaling.Member{State: scaling.Ready, Outdated: true}
	dead, leaving := scaling.Member{State: scaling.Failed, Outdated: true}, scaling.Member{State: scaling.Leaving}
	rolling := &scaling.Progress{Start: 2}
	for name, c := range map[string]struct {
		members  []scaling.Member
		progress *scaling.Progress
		size     int
		strategy scaling.Strategy
		want     need
	}{
		"at rest":                        {[]scaling.Member{current}, nil, 1, scaling.Rolling, notNeeded},
		"growing":                        {[]scaling.Member{current}, nil, 3, scaling.Rolling, notNeeded},
		"nothing runs":                   {[]scaling.Member{dead, dead}, rolling, 1, scaling.Rolling, notNeeded},
		"a leaving member is no surplus": {[]scaling.Member{current, leaving}, nil, 1, scaling.Rolling, notNeeded},
		"outdated under manual":          {[]scaling.Member{old}, nil, 1, scaling.Manual, notNeeded},
		"replacing a running member":     {[]scaling.Member{old}, nil, 1, scaling.Rolling, toReplace},
		"replacing while shrinking":      {[]scaling.Member{old, old}, nil, 1, scaling.Rolling, toReplace},
		"shrinking":                      {[]scaling.Member{current, current}, nil, 1, scaling.Rolling, toShrink},
		"outdated, but going to zero":    {[]scaling.Member{old}, rolling, 0, scaling.Rolling, toShrink},
		"replacing only a dead member":   {[]scaling.Member{current, dead}, rolling, 2, scaling.Rolling, toWatch},
		"the end of a rollout":           {[]scaling.Member{current, current}, rolling, 2, scaling.Rolling, toWatch},
	} {
		goal := scaling.Goal{Size: scaling.Fixed(c.size), Policy: scaling.Policy{Strategy: c.strategy}}
		if got := needOf(rollout.Observation{Members: c.members, Progress: c.progress}, goal); got != c.want {
			t.Errorf("%s: need = %d, want %d", name, got, c.want)
		}
	}
}

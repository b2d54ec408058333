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
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/drain"
	"github.com/kubepool/terraform-provider-kubepool/internal/providerid"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

var kube kubetest.Server

func TestMain(m *testing.M) {
	defer kube.Stop()
	m.Run()
}

// fixture is a pool of one outdated member and its successor, both with Ready Nodes named by their IDs.
type fixture struct {
	*kubetest.Cluster
	nodes     *Nodes
	old, next scaling.Member
}

func setUp(t *testing.T) fixture {
	t.Parallel()
	f := fixture{Cluster: kube.Cluster(t)}
	f.old = scaling.Member{ID: uuid.NewString(), State: scaling.Ready, Outdated: true}
	f.next = scaling.Member{ID: uuid.NewString(), State: scaling.Ready}
	f.AddNode(f.old.ID, "scaleway://instance/fr-par-1/"+strings.ToUpper(f.old.ID), true)
	f.AddNode(f.next.ID, "scaleway://"+f.next.ID, true)
	f.nodes = New(providerid.Scaleway, `group "a"`, scaling.Goal{Size: scaling.Fixed(1), Policy: scaling.DefaultPolicy()}, func(context.Context) (*drain.Client, error) {
		return drain.New(drain.Config{ConfigRaw: f.Kubeconfig}, drain.Options{PollInterval: 10 * time.Millisecond})
	})
	return f
}

func (f fixture) setDown(down bool) {
	f.nodes.patience = maxPatience
	f.Intercept(nil)
	if down {
		f.nodes.patience = 50 * time.Millisecond
		f.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.WriteHeader(http.StatusServiceUnavailable)
		})
	}
}

func (f fixture) observe(t *testing.T, members ...scaling.Member) []scaling.Member {
	t.Helper()
	seen, err := f.nodes.Observe(t.Context(), members, new(1))
	if err != nil {
		t.Fatal(err)
	}
	return seen
}

func TestAnOutageDuringARolloutIsBorneUntilTheReadyTimeout(t *testing.T) {
	f := setUp(t)
	f.observe(t, f.old)
	f.setDown(true)
	f.nodes.Delete(t.Context(), []scaling.Member{f.old})
	if got := f.observe(t, f.next)[0]; got.State != scaling.Pending || !strings.Contains(got.Detail, "cannot be reached") {
		t.Errorf("during the outage: %+v", got)
	}
	if err := f.nodes.Drain(t.Context(), []scaling.Member{f.next}); !errors.Is(err, ErrUnreachable) {
		t.Errorf("a drain during the outage gave %v", err)
	}
	f.nodes.silentSince = time.Now().Add(-time.Hour)
	if _, err := f.nodes.Observe(t.Context(), []scaling.Member{f.next}, new(1)); !errors.Is(err, ErrUnreachable) {
		t.Errorf("a long outage gave %v", err)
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

func TestReleaseLiftsTheCordonAndTheShield(t *testing.T) {
	f := setUp(t)
	f.observe(t, f.old, f.next)
	if err := f.nodes.Drain(t.Context(), []scaling.Member{f.old}); err != nil || !f.Node(f.old.ID).Spec.Unschedulable {
		t.Fatalf("Drain gave %v and left %+v", err, f.Node(f.old.ID))
	}
	if err := f.nodes.Release(t.Context()); err != nil || f.Node(f.old.ID).Spec.Unschedulable || len(f.Node(f.next.ID).Annotations) > 0 {
		t.Errorf("Release gave %v and left %+v and %+v", err, f.Node(f.old.ID), f.Node(f.next.ID))
	}
}

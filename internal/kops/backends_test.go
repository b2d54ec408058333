package kops_test

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/lb"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func withBalancer(t *testing.T, addresses ...string) (*sim.Sim, *kops.Service, kops.Ref) {
	cloud := sim.New(sim.Options{Step: time.Second})
	server := httptest.NewServer(cloud)
	t.Cleanup(func() {
		cloud.Close()
		server.Close()
	})
	client, err := scaleway.NewClient(scaleway.Settings{APIURL: server.URL, SecretKey: sim.SecretKey}, cloudapi.Options{Waiter: cloudapi.Waiter{Interval: time.Millisecond}})
	must(t, err)
	balancer, err := cloud.LB.AddBalancer(lb.Spec{Name: "api.prod", Listeners: lb.KopsListeners(addresses...)})
	must(t, err)
	return cloud, kops.New(client), kops.Ref{Zone: "fr-par-1", ID: balancer.ID}
}

func expectPools(t *testing.T, cloud *sim.Sim, want ...string) {
	t.Helper()
	for _, backend := range cloud.LB.Balancers()[0].Backends {
		if !kops.SameSet(backend.Addresses, want) {
			t.Errorf("%s holds %v, want %v", backend.Name, backend.Addresses, want)
		}
	}
}

func TestConcurrentChangesShareTheirWrites(t *testing.T) {
	cloud, service, ref := withBalancer(t, "192.0.2.1", "192.0.2.2")
	var started, done sync.WaitGroup
	started.Add(50)
	cloud.Before(func(core.Call) { started.Wait() })
	want := []string{"192.0.2.1"}
	for i := range 50 {
		address := fmt.Sprint("10.0.0.", i)
		want = append(want, address)
		done.Go(func() {
			started.Done()
			if err := service.ChangeBackends(t.Context(), ref, kops.BackendChange{Add: []string{address}, Remove: []string{"192.0.2.2"}}); err != nil {
				t.Error(err)
			}
		})
	}
	done.Wait()
	expectPools(t, cloud, want...)
	if writes := len(cloud.Log().Writes()); writes > 6 {
		t.Errorf("50 callers made %d writes", writes)
	}
}

func TestACallerThatGivesUpDoesNotFailTheOthers(t *testing.T) {
	cloud, service, ref := withBalancer(t)
	cloud.AddFault(core.Fault{Method: "POST", Times: 1, Hang: true})
	ctx, cancel := context.WithCancel(t.Context())
	other := make(chan error, 1)
	var once sync.Once
	cloud.Before(func(core.Call) {
		once.Do(func() {
			go func() {
				other <- service.ChangeBackends(t.Context(), ref, kops.BackendChange{Add: []string{"10.0.0.2"}})
			}()
		})
	})
	cloud.After(func(call core.Call) {
		if call.Faulted {
			cancel()
		}
	})
	if err := service.ChangeBackends(ctx, ref, kops.BackendChange{Remove: []string{"10.0.0.9"}, Add: []string{"10.0.0.1"}}); !errors.Is(err, context.Canceled) {
		t.Errorf("the cancelled caller got %v", err)
	}
	must(t, <-other)
	expectPools(t, cloud, "10.0.0.2")
}

func TestAMissingBalancerFailsOnlyAnAddition(t *testing.T) {
	cloud, service, ref := withBalancer(t, "10.0.0.1")
	must(t, service.ChangeBackends(t.Context(), ref, kops.BackendChange{Remove: []string{"10.0.0.1"}}))
	expectPools(t, cloud)
	must(t, cloud.LB.DeleteBalancer(ref.ID, true))
	must(t, service.ChangeBackends(t.Context(), ref, kops.BackendChange{Remove: []string{"10.0.0.1"}}))
	if err := service.ChangeBackends(t.Context(), ref, kops.BackendChange{Add: []string{"10.0.0.1"}}); !errors.Is(err, kops.ErrNoBalancer) {
		t.Errorf("adding to a missing balancer gives %v", err)
	}
}

func TestBackendHealth(t *testing.T) {
	addresses := []string{"10.0.0.1", "10.0.0.2", "10.0.0.3"}
	cloud, service, ref := withBalancer(t, addresses...)
	for i, health := range []lb.Health{lb.Passed, lb.Failed, lb.Unknown} {
		cloud.LB.SetHealth(addresses[i], health)
	}
	healthy, err := service.BackendHealth(t.Context(), ref)
	must(t, err)
	if got := slices.DeleteFunc(addresses, func(address string) bool { return !healthy[address] }); len(healthy) != 3 || !slices.Equal(got, []string{"10.0.0.1"}) {
		t.Errorf("health is %v", healthy)
	}
}

func TestAGateways404IsNotAMissingBalancer(t *testing.T) {
	cloud, service, ref := withBalancer(t, "10.0.0.1")
	for _, method := range []string{"GET", "DELETE"} {
		fault := cloud.AddFault(core.Fault{Method: method, Status: 404, Body: new(`{"message": "route not found"}`)})
		if err := service.ChangeBackends(t.Context(), ref, kops.BackendChange{Remove: []string{"10.0.0.1"}}); err == nil {
			t.Errorf("a 404 to %s passed for a removal", method)
		}
		fault.Remove()
	}
}

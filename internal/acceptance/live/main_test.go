package live_test

import (
	"fmt"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/acceptance/live"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/exoscale"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

// anyTestStarted is set by the first test that has all its variables.
var anyTestStarted atomic.Bool

func isLive() bool { return os.Getenv(live.LiveSwitch) == "1" }

func TestMain(m *testing.M) {
	status := m.Run()
	if isLive() && !anyTestStarted.Load() {
		fmt.Println("No live test could run. contributing/live-account.md lists the variables that each one needs.")
		status = 1
	}
	os.Exit(status)
}

// simulation is a simulator, and the variables that describe it as an account.
type simulation struct {
	*sim.Sim
	env map[string]string
}

func simulate(t *testing.T) simulation {
	cloud := sim.New(sim.Options{Step: acctest.Step})
	server := httptest.NewServer(cloud)
	t.Cleanup(func() {
		cloud.Close()
		server.Close()
	})
	return simulation{Sim: cloud, env: map[string]string{
		live.PollInterval:     "1ms",
		live.ScalewayURL:      server.URL,
		live.ScalewaySecret:   sim.SecretKey,
		live.KapsuleCluster:   "fr-par/" + kapsule.ClusterID,
		live.KopsProject:      sim.ProjectID,
		live.ExoscaleURL:      server.URL + "/v2",
		live.ExoscaleKey:      exoscale.Key,
		live.ExoscaleSecret:   exoscale.Secret,
		live.ExoscaleTemplate: exoscale.UbuntuTemplateID,
		live.SKSCluster:       exoscale.ClusterID,
	}}
}

func (s simulation) open(t *testing.T) *live.Account {
	t.Helper()
	account, err := live.Open(func(name string) string { return s.env[name] })
	must(t, err)
	return account
}

// expectEmpty reads the simulator's own inventory, so it also finds what the SDK listers would overlook.
func (s simulation) expectEmpty(t *testing.T) {
	t.Helper()
	for _, item := range s.Inventory().Created() {
		t.Errorf("left in the simulator: %s %q", item.Kind, item.Name)
	}
}

// openAccount is the one place that chooses between a real account and the simulator.
// Without KUBEPOOL_LIVE=1, no credential or endpoint is read from the environment.
func openAccount(t *testing.T, needs []string) *live.Account {
	t.Helper()
	if !isLive() {
		cloud := simulate(t)
		t.Cleanup(func() { cloud.expectEmpty(t) })
		return cloud.open(t)
	}
	account, err := live.Open(os.Getenv)
	must(t, err)
	missing := account.Missing(needs...)
	if len(missing) > 0 {
		t.Skipf("skipped for want of %s", strings.Join(missing, " and "))
	}
	anyTestStarted.Store(true)
	return account
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

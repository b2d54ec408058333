package pods_test

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/blueprint"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kubelets"
)

func TestTheRealAutoscalerDoesNotUpsetARollout(t *testing.T) {
	program := os.Getenv("CLUSTER_AUTOSCALER")
	if program == "" {
		t.Skip("CLUSTER_AUTOSCALER does not name a cluster-autoscaler binary")
	}
	t.Parallel()
	for name, scenario := range map[string]func(t *testing.T, b *poolkind.Bed, beforeChange func()){
		"smaller_machines": halveTheMachines, "rising_load": raiseTheLoad, "reference_cluster": rollTheReferenceCluster,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			options := sim.Options{Step: acctest.Step, Modes: core.Modes{AutoscalerRoutes: core.RoutesNew}}
			b := poolkind.Kapsule.NewBedWith(t, &planes, options)
			// Pods start slowly enough for the rollout to span several of the autoscaler's scans.
			b.Kubelets.Configure(func(s *kubelets.Settings) { s.PodStartTime = 2 * time.Second })
			// The autoscaler lists the pools only once a minute, so it starts once the test's exists.
			scenario(t, b, func() { startAutoscaler(t, b, program) })
		})
	}
}

func rollTheReferenceCluster(t *testing.T, b *poolkind.Bed, beforeChange func()) {
	config, running := b.BuildSized(blueprint.Reference(), poolkind.AutoscaledFrom(6, 3, 12))
	old := b.Pool.Members()
	beforeChange()

	b.Configure(config.On(poolkind.Large)).Apply()

	running.ExpectPace()
	running.WaitUntilSettled()
	acctest.Equal(t, "old members that have gone", len(old.Without(b.Pool.Members())), len(old))
	b.ExpectNothingForced()
}

// startAutoscaler runs cluster-autoscaler against the simulator and the bed's cluster until the test ends.
func startAutoscaler(t *testing.T, b *poolkind.Bed, program string) {
	t.Helper()
	var log bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, "--cloud-provider=scaleway", "--address=127.0.0.1:0", "--leader-elect=false",
		"--scan-interval=2s", "--kubeconfig="+b.Write("autoscaler.kubeconfig", b.Cluster.Kubeconfig))
	// Nothing is inherited, so that no real credential or address can reach it.
	cmd.Env = []string{
		"SCW_API_URL=" + b.URL, "SCW_SECRET_KEY=" + sim.SecretKey, "SCW_REGION=" + kapsule.ClusterRegion, "CLUSTER_ID=" + kapsule.ClusterID,
	}
	cmd.Stdout, cmd.Stderr = &log, &log
	b.Must(cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // The end of the test has killed it.
		calls := b.Log().Matching("", "*/autoscaler/*")
		t.Logf("cluster-autoscaler made %d requests", len(calls))
		for _, call := range calls.Writes() {
			t.Logf("cluster-autoscaler sent %s %s %s", call.Method, call.Path, call.Body)
		}
		if t.Failed() {
			t.Logf("cluster-autoscaler printed:\n%s", &log)
		}
	})
	b.Cluster.Eventually(func(context.Context) error {
		if len(b.Log().Matching(http.MethodGet, "*/autoscaler/*")) == 0 {
			return errors.New("cluster-autoscaler has not listed the pools")
		}
		return nil
	})
}

// Package clusters_test takes whole clusters through changes: the reference cluster, and seeded random ones.
package clusters_test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/blueprint"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
)

var (
	planes kubetest.ControlPlanes
	// outcomes counts how the random changes have ended.
	outcomes = struct {
		sync.Mutex
		counts map[string]int
	}{counts: map[string]int{}}
)

func TestMain(m *testing.M) {
	defer planes.Stop()
	m.Run()
	for _, outcome := range slices.Sorted(maps.Keys(outcomes.counts)) {
		if os.Getenv("KUBEPOOL_SWEEP") == "all" {
			fmt.Printf("clusters: %3d %s\n", outcomes.counts[outcome], outcome)
		}
	}
}

func count(outcome string) {
	outcomes.Lock()
	defer outcomes.Unlock()
	outcomes.counts[outcome]++
}

// expectFinished checks the end of a good change: the pace was kept, every workload is whole, and no old member is left.
func expectFinished(t *testing.T, b *poolkind.Bed, running *blueprint.Running, old poolkind.Members) {
	t.Helper()
	running.ExpectPace()
	running.WaitUntilSettled()
	acctest.Equal(t, "old members that have gone", len(old.Without(b.Pool.Members())), len(old))
	b.ExpectNothingForced()
	b.ExpectEmptyPlan()
}

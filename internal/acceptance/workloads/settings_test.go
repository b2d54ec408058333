package workloads_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
)

func TestBadCanaryTimesAndWorkloadPatternsFailInThePlan(t *testing.T) {
	t.Parallel()
	settings := map[string]string{
		`canary_time = "soon"`:                    "duration",
		`canary_time = "60"`:                      "duration",
		`canary_time = "-1s"`:                     "canary_time",
		`ignore_workloads = ["collector"]`:        "namespace/name",
		`ignore_workloads = [""]`:                 "ignore_workloads",
		`ignore_workloads = ["storage/"]`:         "namespace/name",
		`ignore_workloads = ["storage/a/b"]`:      "namespace/name",
		`ignore_workloads = ["storage/[a-"]`:      "namespace/name",
		`ignore_workloads = ["a/b", "Storage/x"]`: "lower case",
		`ignore_workloads = [null]`:               "null",
	}
	// One plan judges them all, each in a pool of its own.
	var pools []string
	for setting := range settings {
		kind := poolkind.All[len(pools)%len(poolkind.All)]
		pools = append(pools, kind.Write(poolkind.Config{Name: fmt.Sprint("pool-", len(pools)), Size: poolkind.Fixed(1), Rollout: setting}))
	}
	w := acctest.New(t)

	result := w.Config(strings.Join(pools, "")).TryPlan().ExpectError()

	for setting, phrase := range settings {
		result.ExpectErrorAt(setting, phrase)
	}
	w.ExpectEmptyCloud()
}

func TestAPatternForANamespaceThatDoesNotExistIsNamedInThePlan(t *testing.T) {
	p := createPool(t, newBed(t, poolkind.SKS), poolkind.Config{Machine: poolkind.Medium, Size: poolkind.Fixed(1)})

	plan := p.roll(`ignore_workloads = ["deployment/web", "default/web", "team-*/web"]`).Plan()

	plan.ExpectWarning("matches nothing", "no namespace deployment")
	acctest.Equal(t, "such warnings", plan.Count("warning", "matches nothing"), 1)
}

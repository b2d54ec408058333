package catalog_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

func TestTheGuidesExamplesWork(t *testing.T) {
	t.Parallel()
	w := acctest.New(t)
	const path = "../../../templates/guides/choosing-a-node-type.md"
	code := map[string]string{}
	for language, blocks := range acctest.CodeBlocks(t, path) {
		code[language] = strings.Join(blocks, "")
	}
	w.Config(code["terraform"]).Plan().ExpectNoWarnings()
	priced := w.PlanJSON()
	w.ApplyPlan()
	choice := "The choice is " + w.Output("peak.nodes") + " nodes of `" + w.Output("peak.name") + "`, at " + w.Output("peak.cost") + " euros"
	if !strings.Contains(acctest.ReadFile(t, path), choice) {
		t.Errorf("the guide does not say %q", choice)
	}
	for _, field := range []string{"node_hourly", "min_monthly", "max_monthly"} {
		if amount := `"` + field + `": ` + w.State("kubepool_kapsule_pool.workers").Get("cost."+field); !strings.Contains(code["json"], amount) {
			t.Errorf("the guide does not show %s", amount)
		}
	}

	t.Run("policy", func(t *testing.T) {
		if _, err := exec.LookPath("jq"); err != nil {
			report := t.Skipf
			if os.Getenv("CI") == "true" {
				report = t.Fatalf
			}
			report("run `make test`, or put jq on PATH: %v", err)
		}
		w.Plan("-replace=kubepool_kapsule_pool.workers")
		replaced := w.PlanJSON()
		w.Provider("skip_catalog_checks = true")
		w.Config(`resource "kubepool_kapsule_pool" "workers" {
			cluster_id = %q
			name       = "workers"
			node_type  = "PRO2-XS"
		}`, "fr-par/"+kapsule.ClusterID).Plan()
		unpriced := w.PlanJSON()
		for _, test := range []struct {
			plan, budget, says string
			fails              bool
		}{
			{priced, "1000", "874.54", false}, {priced, "800", "over 800", true},
			{replaced, "1000", "874.54", false}, {unpriced, "1000", "has no known cost", true},
		} {
			jq := exec.CommandContext(t.Context(), "jq", "-e", "--argjson", "budget", test.budget, acctest.Example(t, "policy", "budget.jq"))
			jq.Stdin = strings.NewReader(test.plan)
			if out, err := jq.CombinedOutput(); (err != nil) != test.fails || !strings.Contains(string(out), test.says) {
				t.Errorf("the policy printed %q, %v; want %q", out, err, test.says)
			}
		}
	})
}

// Package examples_test runs the examples that the docs show.
package examples_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
)

// placeholderID stands in the examples for an ID that only the cloud can choose.
const placeholderID = "33333333-3333-4333-8333-333333333333"

// outputs is what some examples give on the simulator's starting state.
var outputs = map[string]map[string]string{
	"data-sources/kubepool_node_types":    {"worker_type": "PRO2-XS", "cheapest_worker_type": "GP1-XS"},
	"data-sources/kubepool_kapsule_pools": {"cores_at_the_ceiling": "{}"},
	"data-sources/kubepool_scale_up_plan": {"launch": `{"monthly_cost":573.342,"node_type":"PRO2-XS","nodes":7}`},
	"functions/node_price":                {"short_job": "0.1122", "one_day": "1.3464"},
	"functions/parse_provider_id":         {"server_id": "fr-par-1/" + placeholderID},
}

// each runs a parallel subtest, with a workspace of its own, for every example file that matches.
func each(t *testing.T, pattern string, test func(t *testing.T, w *acctest.Workspace, file string)) {
	t.Parallel()
	files, err := fs.Glob(os.DirFS(acctest.Examples), pattern)
	if err != nil || len(files) == 0 {
		t.Fatalf("no example matches %s: %v", pattern, err)
	}
	for _, file := range files {
		t.Run(path.Base(path.Dir(file)), func(t *testing.T) {
			t.Parallel()
			test(t, acctest.New(t), file)
		})
	}
}

// apply applies an example, after which the plan must be empty.
func apply(t *testing.T, w *acctest.Workspace, file string) {
	config := acctest.Example(t, file)
	if strings.Contains(config, "kubepool_pool_sizing") {
		t.Skip("this needs pods, so the package workloads applies it")
	}
	if strings.Contains(config, "provider::") {
		acctest.Needs(t, "1.8", "1.7")
	}
	w.Config(config).Apply().ExpectNoWarnings()
	for name, want := range outputs[path.Dir(file)] {
		acctest.Equal(t, name, w.Output(name), want)
	}
	w.ExpectEmptyPlan()
}

func destroy(w *acctest.Workspace) {
	w.Destroy()
	w.ExpectEmptyCloud()
}

func applyAndDestroy(t *testing.T, w *acctest.Workspace, file string) {
	apply(t, w, file)
	destroy(w)
}

func TestEveryDataSourceApplies(t *testing.T) { each(t, "data-sources/*/*.tf", applyAndDestroy) }

func TestEveryFunctionApplies(t *testing.T) { each(t, "functions/*/*.tf", applyAndDestroy) }

func TestEveryResourceAppliesAndImports(t *testing.T) {
	each(t, "resources/*/resource.tf", func(t *testing.T, w *acctest.Workspace, file string) {
		apply(t, w, file)
		expectImports(t, w, file)
		if strings.Contains(acctest.Example(t, file), "var.deletion_protection") {
			w.Setenv("TF_VAR_deletion_protection", "false")
			w.Apply()
		}
		destroy(w)
	})
}

var importCommand = regexp.MustCompile(`(?m)^terraform import '?([^' ]+)'? (\S+)$`)

// expectImports follows both import examples beside a file that w has applied, each from an empty state.
func expectImports(t *testing.T, w *acctest.Workspace, file string) {
	config, folder := acctest.Example(t, file), path.Dir(file)
	commands := importCommand.FindAllStringSubmatch(acctest.Example(t, folder, "import.sh"), -1)
	if len(commands) != 1 {
		t.Fatalf("import.sh has %d import commands, want 1", len(commands))
	}
	address, importID := commands[0][1], commands[0][2]
	id := w.State(address).Get("id")
	fill := strings.NewReplacer(placeholderID, path.Base(id)).Replace
	w.ResetLog()

	byID := w.Sibling().Config(config)
	byID.Run("import", address, fill(importID)).ExpectSuccess()
	acctest.Equal(t, "id imported by the command", byID.State(address).Get("id"), id)

	if acctest.AtLeast(t, "1.12", "1.12") {
		byIdentity := w.Sibling().Config(config + fill(acctest.Example(t, folder, "import-by-identity.tf")))
		byIdentity.Apply("-target=" + address)
		acctest.Equal(t, "id imported by identity", byIdentity.State(address).Get("id"), id)
	}
	w.ExpectNoWrites()
}

func TestEveryActionIsValid(t *testing.T) {
	acctest.Needs(t, "1.14", "")
	each(t, "actions/*/*.tf", func(t *testing.T, w *acctest.Workspace, file string) {
		w.Config(acctest.Example(t, file)).Run("validate", "-json").ExpectSuccess().ExpectNoWarnings()
	})
}

func TestEveryListRuns(t *testing.T) {
	acctest.Needs(t, "1.14", "")
	each(t, "list-resources/*/*.tfquery.hcl", func(t *testing.T, w *acctest.Workspace, file string) {
		w.Write(path.Base(file), acctest.Example(t, file))
		w.Run("query", "-json").ExpectSuccess().ExpectNoWarnings()
		acctest.Equal(t, "the cloud was asked", len(w.Log()) > 0, true)
	})
}

func TestProviderExampleApplies(t *testing.T) {
	t.Parallel()
	w := acctest.New(t)
	w.Write("versions.tf", "")
	w.Write("provider.tf", acctest.Example(t, "provider/provider.tf"))
	w.Config(acctest.Example(t, "resources/kubepool_kapsule_pool/resource.tf")).Apply()
	acctest.Equal(t, "zone", w.Kapsule.Pools()[0].Zone, "fr-par-1")
}

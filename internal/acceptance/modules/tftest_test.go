package modules_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
)

// expectTestsPass runs every run block under tests/, and checks that they clean up.
func expectTestsPass(t *testing.T, w *acctest.Workspace) {
	t.Helper()
	acctest.Needs(t, "1.6", "1.6")
	files, err := filepath.Glob(filepath.Join(w.Dir, "tests", "*.tftest.hcl"))
	w.Must(err)
	runs := 0
	for _, file := range files {
		runs += strings.Count("\n"+acctest.ReadFile(t, file), "\nrun \"")
	}
	w.Must(os.Remove(filepath.Join(w.Dir, "provider.tf")))
	result := w.Run("test", "-no-color").ExpectSuccess()
	if want := fmt.Sprintf("%d passed, 0 failed", runs); runs == 0 || !strings.Contains(result.Output, want) {
		t.Errorf("want %q, and some tests; %s", want, result)
	}
	w.ExpectEmptyCloud()
}

func TestEachModulePassesItsOwnTests(t *testing.T) {
	t.Parallel()
	folders, err := os.ReadDir(modules)
	if err != nil {
		t.Fatal(err)
	}
	for _, folder := range folders {
		t.Run(folder.Name(), func(t *testing.T) {
			t.Parallel()
			w := acctest.New(t)
			w.Must(os.Remove(filepath.Join(w.Dir, "versions.tf")))
			w.Must(os.CopyFS(w.Dir, os.DirFS(filepath.Join(modules, folder.Name()))))
			expectTestsPass(t, w)
		})
	}
}

func TestTheTestingGuidesExamplesWork(t *testing.T) {
	t.Parallel()
	w := acctest.New(t)
	code := acctest.CodeBlocks(t, "../../../templates/guides/testing-modules.md")
	w.Must(os.Remove(filepath.Join(w.Dir, "versions.tf")))
	w.Config(code["terraform"][0])
	w.Write("tests/pool.tftest.hcl", code["hcl"][0])
	expectTestsPass(t, w)
}

// Package modules_test runs the modules, their `terraform test` files and their READMEs against the simulator.
package modules_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
)

const modules = "../../../modules"

// fromReadme applies nothing yet. It gives a workspace that holds the README's example, and that example.
func fromReadme(t *testing.T, module string) (*acctest.Workspace, string) {
	w := acctest.New(t)
	w.Must(os.CopyFS(filepath.Join(w.Dir, "modules", module), os.DirFS(filepath.Join(modules, module))))
	example := acctest.CodeBlocks(t, filepath.Join(modules, module, "README.md"))["terraform"][0]
	w.Config(example).Run("get").ExpectSuccess()
	return w, example
}

// edited replaces pairs of old and new text, each of which must be there.
func edited(t *testing.T, text string, pairs ...string) string {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if !strings.Contains(text, pairs[i]) {
			t.Fatalf("the example has no %q", pairs[i])
		}
		text = strings.Replace(text, pairs[i], pairs[i+1], 1)
	}
	return text
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	acctest.Equal(t, what, got, want)
}

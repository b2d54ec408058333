// Package guides_test follows the guides that a new user starts with, and checks what all pages refer to.
package guides_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
)

func guide(name string) string { return filepath.Join(root, "templates", "guides", name+".md") }

// block gives the guide's Terraform block that holds the words.
func block(t *testing.T, name, words string) string {
	t.Helper()
	for _, code := range acctest.CodeBlocks(t, guide(name))["terraform"] {
		if strings.Contains(code, words) {
			return code
		}
	}
	t.Fatalf("%s shows no block with %q", name, words)
	return ""
}

func TestAFirstPoolAndTheWayBack(t *testing.T) {
	acctest.Needs(t, "1.7", "1.10")
	t.Parallel()
	w := acctest.New(t)
	_, first, _ := strings.Cut(block(t, "getting-started", "required_providers"), "\n}\n") // the workspace has its own requirement
	w.Config(first).Apply().ExpectNoWarnings()
	acctest.Equal(t, "number of nodes", len(w.Kapsule.Nodes("workers")), 2)
	acctest.Equal(t, "cost.currency", w.Output("cost.currency"), "EUR")
	w.Config(strings.Replace(first, `"DEV1-M"`, `"DEV1-L"`, 1)).Apply().ExpectWarning("2 nodes will be replaced")

	w.ResetLog()
	w.Config(strings.ReplaceAll(block(t, "migrating", "removed {"), ".web", ".workers")).Apply()
	w.ExpectNoWrites()
	acctest.Equal(t, "resources in state", len(w.Instances()), 0)
	acctest.Equal(t, "nodes", len(w.Kapsule.Nodes("")), 2)
}

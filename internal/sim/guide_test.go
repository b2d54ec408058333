package sim_test

import (
	"os"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

func TestGuideListsEveryMode(t *testing.T) {
	guide, err := os.ReadFile("../../contributing/simulator.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, mode := range core.AllModes() {
		if row := "| `" + mode.Name + "` | `" + strings.Join(mode.Values, "`, `") + "` |"; !strings.Contains(string(guide), row) {
			t.Errorf("the guide lacks the row %s", row)
		}
	}
}

package scaling_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

var update = flag.Bool("update", false, "write the files in testdata/traces again")

// testdata/traces/README.md says how to read a trace.
func TestTypicalHistoriesTakeTheRecordedSteps(t *testing.T) {
	for name, history := range traceHistories {
		t.Run(name, func(t *testing.T) {
			path, got := filepath.Join("testdata", "traces", name+".txt"), history.trace(t)
			if *update {
				if err := os.WriteFile(path, []byte(got), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			want, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			if got != string(want) {
				t.Errorf("the steps differ from %s. If that is intended, run with -update and read the diff.\ngot:\n%s\nwant:\n%s", path, got, want)
			}
		})
	}
}

func TestEveryTraceHasAHistory(t *testing.T) {
	paths, err := filepath.Glob("testdata/traces/*.txt")
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range paths {
		if _, found := traceHistories[strings.TrimSuffix(filepath.Base(path), ".txt")]; !found {
			t.Errorf("no history makes %s", path)
		}
	}
}

// traceHistory is a pool of ready members of machine "a", and the applies that it goes through.
type traceHistory struct {
	members int
	// zones get the members in turn.
	zones   []string
	applies []traceApply
}

func (h traceHistory) trace(t *testing.T) string {
	pool := &tracePool{zones: h.zones, now: time.Unix(1e9, 0)}
	for i := range h.members {
		zone := ""
		if len(h.zones) > 0 {
			zone = h.zones[i%len(h.zones)]
		}
		pool.add(1, "a", zone, scaling.Ready)
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, apply := range h.applies {
		if _, err := fmt.Fprintf(table, "# %s\n%s\n\n", apply.about, strings.Join(pool.play(t, apply), "\n")); err != nil {
			t.Fatal(err)
		}
	}
	if err := table.Flush(); err != nil {
		t.Fatal(err)
	}
	var lines []string
	for line := range strings.Lines(strings.TrimSpace(text.String())) {
		lines = append(lines, strings.TrimRight(line, " \n")+"\n")
	}
	return strings.Join(lines, "")
}

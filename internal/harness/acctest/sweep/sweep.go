// Package sweep spoils each write of an operation in turn, in every way that a
// write can go wrong, and checks that the next run puts everything right.
//
// It runs a seeded sample unless KUBEPOOL_SWEEP is "all". KUBEPOOL_SWEEP_SEED picks another sample.
package sweep

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"os"
	"sync/atomic"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

// Scenario is one operation. Run it from a test whose name starts with TestSweep.
type Scenario struct {
	Name string
	// New makes a workspace and its look-alike neighbours. All that exists when it returns must stay untouched.
	New func(t *testing.T) *acctest.Workspace
	// Shared kinds of neighbour may be written to, as a group does to the backends of a balancer.
	Shared []core.Kind
	// Before is applied first; empty for a create. After is the operation; empty for a destroy.
	Before, After string
	// Drift, if set, runs between the two.
	Drift func(w *acctest.Workspace)
	// Replaces is set if the operation deletes a resource and creates it again.
	Replaces bool
	// Revertible adds going back to Before as a way to recover.
	Revertible bool
	// Describe, if set, says what our machines are made of, in words that every run shares.
	// It is compared with a clean run's, as the kinds and states in the inventory always are.
	Describe func(w *acctest.Workspace) string
	// Limits, if set, must hold after every request of the operation and of the apply that follows.
	Limits func(w *acctest.Workspace) error
	// Untaggable allows the import message after any fault, for an object that can carry no mark.
	Untaggable bool
	// Sample is the number of cases in a sample. Zero means three.
	Sample int
}

type recovery string

const (
	applyAgain recovery = "apply"
	destroy    recovery = "destroy"
	revert     recovery = "revert"
)

type totals struct{ runs, absorbed, importStops atomic.Int64 }

// Run sweeps each scenario in parallel subtests.
func Run(t *testing.T, scenarios ...Scenario) {
	t.Parallel()
	for _, scenario := range scenarios {
		t.Run(scenario.Name, func(t *testing.T) {
			t.Parallel()
			scenario.sweep(t)
		})
	}
}

func (s Scenario) sweep(t *testing.T) {
	clean := s.cleanRun(t)
	recoveries := []recovery{applyAgain}
	if s.After != "" {
		recoveries = append(recoveries, destroy)
	}
	if s.Revertible {
		recoveries = append(recoveries, revert)
	}
	type spoiledWrite struct {
		write int
		fault fault
	}
	var cases []spoiledWrite
	for write := 1; write <= len(clean.writes); write++ {
		for _, fault := range faults {
			cases = append(cases, spoiledWrite{write, fault})
		}
	}

	full := os.Getenv("KUBEPOOL_SWEEP") == "all"
	seed := fnv.New64a()
	_, _ = seed.Write([]byte(t.Name() + os.Getenv("KUBEPOOL_SWEEP_SEED")))
	random := rand.New(rand.NewPCG(seed.Sum64(), 0))
	if !full {
		random.Shuffle(len(cases), func(i, j int) { cases[i], cases[j] = cases[j], cases[i] })
		cases = cases[:min(cmp.Or(s.Sample, 3), len(cases))]
	}

	var sum totals
	name := t.Name()
	t.Cleanup(func() {
		if full {
			fmt.Printf("sweep: %s writes=%d runs=%d absorbed=%d import_stops=%d failed=%t\n",
				name, len(clean.writes), sum.runs.Load(), sum.absorbed.Load(), sum.importStops.Load(), t.Failed())
		}
	})
	for _, c := range cases {
		chosen := recoveries
		if !full {
			chosen = []recovery{recoveries[random.IntN(len(recoveries))]}
		}
		t.Run(fmt.Sprintf("write%02d_%s", c.write, c.fault), func(t *testing.T) {
			t.Parallel()
			t.Logf("in the clean run this write was %s %s", clean.writes[c.write-1].Method, clean.writes[c.write-1].Path)
			for _, recovery := range chosen {
				absorbed := false
				t.Run(string(recovery), func(t *testing.T) {
					sum.runs.Add(1)
					absorbed = s.prepare(t).spoil(clean, c.write, c.fault, recovery, &sum)
				})
				// A run that succeeded has been checked by both a plan and a destroy.
				if absorbed {
					sum.absorbed.Add(1)
					break
				}
			}
		})
	}
}

package sweep

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

type fault string

const (
	// refused answers 500 to the write and to every repeat of it.
	refused fault = "refused"
	// lost lets the write take effect, then answers 502 or drops the connection.
	lost      fault = "lost"
	throttled fault = "throttled"
	// cancelled and killed strike once the write has taken effect, before its answer.
	cancelled fault = "cancelled"
	killed    fault = "killed"
)

var faults = []fault{refused, lost, throttled, cancelled, killed}

// trial is one workspace on which Before has been applied.
type trial struct {
	*acctest.Workspace
	Scenario
	t          *testing.T
	neighbours core.Items
	// before describes the cloud once Before is applied.
	before string
}

type cleanRun struct {
	writes core.Calls
	after  string
}

func (s Scenario) prepare(t *testing.T) *trial {
	w := s.New(t)
	r := &trial{Workspace: w, Scenario: s, t: t, neighbours: w.Inventory().Created()}
	if s.Before != "" {
		w.Config(s.Before).Apply()
	}
	if s.Drift != nil {
		s.Drift(w)
	}
	r.before = r.describe()
	w.ResetLog()
	return r
}

func (s Scenario) cleanRun(t *testing.T) cleanRun {
	r := s.prepare(t)
	stop := r.holdLimits()
	r.operate().ExpectSuccess()
	stop()
	clean := cleanRun{writes: r.Log().Writes(), after: r.describe()}
	if len(clean.writes) == 0 {
		t.Fatal("the operation writes nothing")
	}
	r.expectOnlyNeighbours()
	return clean
}

func (r *trial) operate() *acctest.Result {
	if r.After == "" {
		return r.TryDestroy()
	}
	return r.Config(r.After).TryApply()
}

// spoil reports whether the operation succeeded in spite of the fault.
func (r *trial) spoil(clean cleanRun, write int, fault fault, recovery recovery, sum *totals) bool {
	stopLimits := r.holdLimits()
	disarm := r.arm(write, fault)
	result := r.operate()
	disarm()
	if result.ProviderBug() {
		r.t.Fatal(result)
	}
	if !result.Failed && fault != cancelled {
		recovery = applyAgain
	} else if fault == throttled {
		r.t.Fatalf("one 429 failed the run; %s", result)
	}
	r.t.Cleanup(func() {
		if r.t.Failed() && result.Failed {
			r.t.Logf("the spoiled run: %s", result)
		}
	})

	// The last write erases the marks of a create, so a kill after it may end in the import message.
	mayStop := r.Untaggable || fault == killed && write == len(clean.writes)
	want := clean.after
	switch {
	case r.After == "":
		r.Destroy()
	case recovery == destroy:
		stopLimits()
		r.Destroy()
		// Destroy cannot know of what a killed create made. The next apply finds it.
		if fault != killed && !r.Untaggable || r.Before != "" && !r.Replaces || len(r.ours()) == 0 {
			r.expectNeighbours()
			return false
		}
		fallthrough
	default:
		if recovery == revert {
			r.Config(r.Before)
			want = r.before
		}
		if result.Failed || fault == cancelled {
			r.applyOrImport(mayStop, sum)
		}
		r.ExpectEmptyPlan()
	}
	stopLimits()
	if got := r.describe(); got != want {
		r.t.Errorf("the cloud holds:\n%s\nand after a clean run:\n%s", got, want)
	}
	r.expectOnlyNeighbours()
	return !result.Failed && fault != cancelled
}

func (r *trial) arm(write int, fault fault) (disarm func()) {
	var remove func()
	var once sync.Once
	atWrite := func(act func(core.Call)) func(core.Call) {
		return func(call core.Call) {
			if call.Write == write {
				once.Do(func() { act(call) })
			}
		}
	}
	switch fault {
	case refused:
		remove = r.Sim.Before(atWrite(func(call core.Call) {
			r.AddFault(core.Fault{Method: call.Method, Path: call.Path, Status: http.StatusInternalServerError})
		}))
	case lost:
		if write%2 == 0 {
			r.AddFault(core.Fault{NthWrite: write, AfterEffect: true, Drop: true})
		} else {
			r.AddFault(core.Fault{NthWrite: write, AfterEffect: true, Status: http.StatusBadGateway})
		}
	case throttled:
		r.AddFault(core.Fault{NthWrite: write, Status: http.StatusTooManyRequests})
	case cancelled, killed:
		strike := r.Interrupt
		if fault == killed {
			strike = r.Separate().KillProvider
		}
		r.AddFault(core.Fault{NthWrite: write, AfterEffect: true, Hang: true})
		remove = r.Sim.After(func(call core.Call) {
			// Only the hung request is faulted, whichever of several concurrent writes it was.
			if call.Faulted {
				once.Do(strike)
			}
		})
	}
	return func() {
		r.ClearFaults()
		if fault == killed {
			r.Rejoin()
		}
		if remove != nil {
			remove()
		}
	}
}

var importCommand = regexp.MustCompile(`terraform import \S+ (\S+)`)

// applyOrImport applies, following the import message where that stop is allowed.
func (r *trial) applyOrImport(mayStop bool, sum *totals) {
	result := r.TryApply()
	if !result.Failed || !mayStop {
		result.ExpectSuccess()
		return
	}
	for _, d := range result.Diagnostics {
		if d.Severity != "error" {
			continue
		}
		command := importCommand.FindStringSubmatch(d.Detail)
		if command == nil {
			r.t.Fatal(result)
		}
		r.Run("import", d.Address, command[1]).ExpectSuccess()
	}
	sum.importStops.Add(1)
	r.Apply()
}

func (r *trial) holdLimits() (stop func()) {
	if r.Limits == nil {
		return func() {}
	}
	var once sync.Once
	return sync.OnceFunc(r.Sim.After(func(call core.Call) {
		if err := r.Limits(r.Workspace); err != nil {
			once.Do(func() { r.t.Errorf("after %s %s: %v", call.Method, call.Path, err) })
		}
	}))
}

func (r *trial) ours() core.Items {
	return r.Inventory().Created().Where(func(item core.Item) bool {
		return !slices.ContainsFunc(r.neighbours, func(neighbour core.Item) bool { return neighbour.ID == item.ID })
	})
}

func (r *trial) describe() string {
	r.Settle()
	var lines []string
	for _, item := range r.ours() {
		lines = append(lines, fmt.Sprintf("%s %s", item.Kind, item.State))
	}
	slices.Sort(lines)
	if r.Describe != nil {
		lines = append(lines, r.Describe(r.Workspace))
	}
	return strings.Join(lines, "\n")
}

// expectOnlyNeighbours proves that all of ours is in state: a destroy leaves none of it.
func (r *trial) expectOnlyNeighbours() {
	if r.After != "" {
		r.Destroy()
	}
	r.expectNeighbours()
}

func (r *trial) expectNeighbours() {
	for _, item := range r.ours() {
		r.t.Errorf("left after destroy: %s %q (%s) %v", item.Kind, item.Name, item.State, item.Tags)
	}
	now, writes := r.Inventory().Created(), r.Log().Writes()
	for _, neighbour := range r.neighbours {
		same := func(item core.Item) bool { return fmt.Sprint(item) == fmt.Sprint(neighbour) }
		if !slices.ContainsFunc(now, same) {
			r.t.Errorf("the neighbour %s %q changed or is gone", neighbour.Kind, neighbour.Name)
		}
		for _, call := range writes {
			if strings.Contains(call.Path, neighbour.ID) && !slices.Contains(r.Shared, neighbour.Kind) {
				r.t.Errorf("the neighbour %s %q was written to: %s %s", neighbour.Kind, neighbour.Name, call.Method, call.Path)
			}
		}
	}
}

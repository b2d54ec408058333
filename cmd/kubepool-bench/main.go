// Command kubepool-bench measures the provider, and optionally the official
// Scaleway provider, through the real Terraform CLI against the simulator.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

// bench is what all rows share.
type bench struct {
	cli  string
	dir  string
	ours *provider
	// peer is nil when we are measured alone.
	peer           *provider
	runs, longRuns int
	// speed divides the time of every transition and pod start.
	speed        float64
	requestLimit string
}

type measureFunc func(context.Context, *bench, *section) error

// row measures one kind of work and judges it against its targets.
type row struct {
	name string
	run  measureFunc
	// prepare stands in for run in a waiting row whose set-up keeps the CPU busy.
	// It ends before any waiting row starts, and returns the rest of its row.
	prepare func(context.Context, *bench) (measureFunc, error)
	// waits marks a row that mostly waits for the cloud. Such rows run side by side.
	waits bool
}

var rows = []row{
	{name: "plan-pools", run: planPools},
	{name: "plan-servers", run: planServers},
	{name: "scale-pools", run: scalePools},
	{name: "scale-group", run: scaleGroup},
	{name: "scale-zones", run: scaleZones},
	{name: "scale-up-plan", run: planScaleUp},
	{name: "check-pods", run: checkPods},
	{name: "sizing", run: sizePools},
	{name: "scale-rollouts", run: scaleRollouts},
	{name: "servers", run: createAndDestroyServers, waits: true},
	{name: "wait-pools", run: waitForPools, waits: true},
	{name: "reference", prepare: prepareReference, waits: true},
	{name: "undo", prepare: prepareUndo, waits: true},
	{name: "many-groups", run: createManyGroups, waits: true},
	{name: "big-group", run: createAndDestroyBigGroup, waits: true},
}

func main() {
	log.SetFlags(log.Ltime)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		log.Fatal(err)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	b := &bench{}
	flags := flag.NewFlagSet("kubepool-bench", flag.ContinueOnError)
	ours := flags.String("provider", "bin/terraform-provider-kubepool", "our provider's `binary`")
	peer := flags.String("peer", "", "the official Scaleway provider's `binary`; without it, ours is measured alone")
	names := flags.String("rows", rowNames(), "the `rows` to run, separated by commas")
	flags.StringVar(&b.cli, "terraform", "terraform", "the Terraform `binary`")
	flags.IntVar(&b.runs, "runs", 7, "how often to repeat each plan")
	flags.IntVar(&b.longRuns, "long-runs", 3, "how often to repeat work that waits for the cloud")
	flags.Float64Var(&b.speed, "speed", 1, "divides the time of transitions and pod starts, to try a row quickly; only figures at 1 count")
	flags.StringVar(&b.requestLimit, "request-limit", string(core.LimitEachProduct), "the simulator's `mode` request_limit")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q; choose rows with -rows", flags.Arg(0))
	}
	if b.runs < 1 || b.longRuns < 1 || b.speed < 1 {
		return errors.New("-runs, -long-runs and -speed must be at least 1")
	}
	if err := new(core.Modes).Set("request_limit", b.requestLimit); err != nil {
		return err
	}
	chosen, err := chooseRows(*names)
	if err != nil {
		return err
	}

	if b.dir, err = os.MkdirTemp("", "kubepool-bench"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(b.dir) }()
	if b.ours, err = b.install("kubepool", *ours); err != nil {
		return err
	}
	if *peer != "" {
		if b.peer, err = b.install("scaleway", *peer); err != nil {
			return err
		}
	}
	machine, err := b.describeMachine(ctx)
	if err != nil {
		return err
	}

	began, loadBefore := time.Now(), loadAverage()
	sections, err := b.measure(ctx, chosen)
	conditions := fmt.Sprintf("%s. Load average %s before and %s after; the run took %s.\nThe cloud was simulated, with %s added to each request.",
		machine, loadBefore, loadAverage(), time.Since(began).Round(time.Second), latency)
	if b.speed != 1 {
		conditions += fmt.Sprintf("\nTransitions and pod starts were %g times faster than usual, so the verdicts on waiting do not count.", b.speed)
	}
	_, printErr := io.WriteString(out, report(conditions, sections))
	return errors.Join(err, printErr)
}

func rowNames() string {
	var names []string
	for _, r := range rows {
		names = append(names, r.name)
	}
	return strings.Join(names, ",")
}

func chooseRows(list string) ([]row, error) {
	names := strings.Split(list, ",")
	for _, name := range names {
		if !slices.ContainsFunc(rows, func(r row) bool { return r.name == name }) {
			return nil, fmt.Errorf("there is no row %q; choose from %s", name, rowNames())
		}
	}
	return slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !slices.Contains(names, r.name) }), nil
}

// measure goes on after a row fails, so that a long run still reports the others.
func (b *bench) measure(ctx context.Context, chosen []row) ([]section, error) {
	sections, errs := make([]section, len(chosen)), make([]error, len(chosen))
	fail := func(i int, err error) {
		errs[i] = fmt.Errorf("%s: %w", chosen[i].name, err)
		log.Printf("%s: failed", chosen[i].name)
	}
	measure := func(i int) {
		log.Printf("%s: started", chosen[i].name)
		if err := chosen[i].run(ctx, b, &sections[i]); err != nil {
			fail(i, err)
			return
		}
		log.Printf("%s: finished", chosen[i].name)
	}
	for i, r := range chosen {
		if !r.waits {
			measure(i)
		}
	}
	for i, r := range chosen {
		if r.prepare == nil {
			continue
		}
		log.Printf("%s: setting up", r.name)
		run, err := r.prepare(ctx, b)
		if err != nil {
			fail(i, err)
		}
		chosen[i].run = run
	}
	var waiting sync.WaitGroup
	for i, r := range chosen {
		if r.waits && errs[i] == nil {
			waiting.Go(func() { measure(i) })
		}
	}
	waiting.Wait()
	return sections, errors.Join(errs...)
}

// Command kubepool-sim serves simulated Scaleway and Exoscale APIs.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kubelets"
)

// maxSpeed keeps simulated dates within four-digit years for a month of running.
const maxSpeed = 100_000

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "kubepool-sim:", err)
		os.Exit(1)
	}
}

// options are what the flags set.
type options struct {
	sim.Options
	listen, kubeconfig string
}

func parse(args []string, stderr io.Writer) (o options, err error) {
	flags := flag.NewFlagSet("kubepool-sim", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.StringVar(&o.listen, "listen", "127.0.0.1:0", "`address` to listen on; port 0 picks a free one")
	flags.Float64Var(&o.Speed, "speed", 100, "divides every transition time; 1 is real time")
	flags.DurationVar(&o.Latency, "latency", 0, "added to every API request")
	flags.DurationVar(&o.Step, "step", 0, "move the clock by this much per request, instead of with wall time")
	flags.Uint64Var(&o.Seed, "seed", 0, "seed of IDs and random choices")
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "join the simulated machines to the test cluster in this `file`")
	flags.Func("mode", "set a mode, as `name=value`; may be repeated", func(s string) error {
		name, value, _ := strings.Cut(s, "=")
		return o.Modes.Set(name, value)
	})
	switch err = flags.Parse(args); {
	case err != nil:
	case flags.NArg() > 0:
		err = fmt.Errorf("unexpected argument %q: see --help", flags.Arg(0))
	case o.Speed > 0 && o.Speed <= maxSpeed:
		if o.Latency < 0 || o.Step < 0 {
			err = errors.New("--latency and --step cannot be negative")
		}
	default:
		err = fmt.Errorf("--speed must be above 0 and at most %d", maxSpeed)
	}
	return o, err
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	o, err := parse(args, stderr)
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", o.listen)
	if err != nil {
		return err
	}
	cloud := sim.New(o.Options)
	defer cloud.Close()
	if o.kubeconfig != "" {
		joined, err := join(ctx, cloud, o.kubeconfig, stderr)
		if err != nil {
			return errors.Join(fmt.Errorf("--kubeconfig: %w", err), listener.Close())
		}
		defer joined.Stop()
	}
	server := &http.Server{Handler: cloud, ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()

	if _, err := fmt.Fprintf(stdout, "listening on http://%s\n", listener.Addr()); err != nil {
		return err
	}
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func join(ctx context.Context, cloud *sim.Sim, path string, stderr io.Writer) (*kubelets.Kubelets, error) {
	kubeconfig, err := kubelets.ReadKubeconfig(path)
	if err != nil {
		return nil, err
	}
	return kubelets.Join(ctx, cloud, kubeconfig, func(err error) { fmt.Fprintln(stderr, "kubepool-sim:", err) })
}

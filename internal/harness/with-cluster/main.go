// Command with-cluster runs a command beside a real Kubernetes control plane on loopback, which ends with it.
// The command gets KUBECONFIG and, for curl, CLUSTER_URL, CLUSTER_TOKEN and CLUSTER_CA_FILE.
//
//	scripts/with-tools.sh kubernetes -- go run ./internal/harness/with-cluster ./my-script.sh
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "with-cluster:", err)
		os.Exit(1)
	}
}

func run(command []string) error {
	if len(command) == 0 {
		return errors.New("usage: with-cluster COMMAND [ARGUMENT...]")
	}
	cluster, err := kubetest.StartStandalone()
	if err != nil {
		return err
	}
	defer cluster.Stop()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	// SIGTERM lets a script clean up after itself.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Env = append(os.Environ(), "KUBECONFIG="+cluster.KubeconfigPath,
		"CLUSTER_URL="+cluster.Host, "CLUSTER_TOKEN="+cluster.Token, "CLUSTER_CA_FILE="+cluster.CertificatePath)
	return cmd.Run()
}

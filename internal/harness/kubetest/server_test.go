package kubetest

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const childVariable = "KUBETEST_CHILD"

// footprint is what a running control plane occupies.
type footprint struct {
	Dir     string
	Address string
}

func child(t *testing.T, env ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(append(os.Environ(), childVariable+"=1"), env...)
	return cmd
}

func TestNothingOutlivesAKilledTestBinary(t *testing.T) {
	requirePrograms(t, programs(false)...)
	if os.Getenv(childVariable) != "" {
		var server Server
		server.Cluster(t)
		_ = json.NewEncoder(os.Stdout).Encode(footprint{server.dir, strings.TrimPrefix(server.config.Host, "https://")})
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}

	cmd := child(t)
	_, stdinErr := cmd.StdinPipe()
	stdout, stdoutErr := cmd.StdoutPipe()
	if err := errors.Join(stdinErr, stdoutErr, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	var used footprint
	if err := json.NewDecoder(stdout).Decode(&used); err != nil {
		t.Fatalf("the child did not start Kubernetes: %v", err)
	}
	listening := func() bool {
		connection, err := new(net.Dialer).DialContext(t.Context(), "tcp", used.Address)
		return err == nil && connection.Close() == nil
	}
	if !listening() {
		t.Fatal("the API server is not listening")
	}

	_ = cmd.Process.Kill()
	_ = cmd.Wait()

	err := wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, patience, true, func(context.Context) (bool, error) {
		_, err := os.Stat(used.Dir)
		return errors.Is(err, fs.ErrNotExist) && !listening(), nil
	})
	if err != nil {
		t.Errorf("%+v is still there", used)
	}
}

func TestMissingProgramsSkipButFailInCI(t *testing.T) {
	if os.Getenv(childVariable) != "" {
		new(Server).Cluster(t)
		t.Fatal("the test went on without Kubernetes")
	}
	for ci, want := range map[string]string{"CI=": "PASS", "CI=true": "run `make test`"} {
		output, err := child(t, ci, "PATH="+t.TempDir(), "KUBEBUILDER_ASSETS=").CombinedOutput()
		if failed := err != nil; failed != (ci == "CI=true") || !strings.Contains(string(output), want) {
			t.Errorf("with %s: %v\n%s", ci, err, output)
		}
	}
}

package kubetest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// tether runs a command beside a watcher, which kills it and removes folder $0
// when standard input closes. The kernel closes that however the test binary
// ends, on macOS as on Linux.
const tether = `exec 3<&0
(trap '' HUP INT TERM; read -r _ <&3; kill -9 $$; sleep 1; rm -rf "$0") &
exec "$@" 3<&- </dev/null`

var errExited = errors.New("exited")

type process struct {
	name    string
	logPath string
	leash   *os.File
	exited  chan struct{}
}

func startProcess(dir string, command []string) (*process, error) {
	name := filepath.Base(command[0])
	p := &process{name: name, logPath: filepath.Join(dir, name+".log"), exited: make(chan struct{})}
	log, err := os.Create(p.logPath)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	stdin, leash, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	p.leash = leash

	cmd := exec.CommandContext(context.Background(), "sh", append([]string{"-c", tether, dir}, command...)...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = dir, stdin, log, log
	// Tests keep every core busy, so collecting often and idle threads only waste CPU.
	cmd.Env = append(os.Environ(), "GOGC=400", "GOMAXPROCS=1")
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, leash.Close())
	}
	go func() {
		_ = cmd.Wait()
		// Dismisses the watcher before the process ID can be reused.
		_ = leash.Close()
		close(p.exited)
	}()
	return p, nil
}

// check returns the end of the log if the process has exited.
func (p *process) check() error {
	select {
	case <-p.exited:
		log, _ := os.ReadFile(p.logPath)
		return fmt.Errorf("%s %w:\n%s", p.name, errExited, log[max(0, len(log)-2000):])
	default:
		return nil
	}
}

func (p *process) stop() {
	_ = p.leash.Close()
	<-p.exited
}

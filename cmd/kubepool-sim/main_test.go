package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestServesUntilStopped(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	output, stdout := io.Pipe()
	done := make(chan error, 1)
	go func() {
		done <- run(ctx, []string{"--mode", "bounds=clamp"}, stdout, io.Discard)
		_ = stdout.Close()
	}()
	line, _ := bufio.NewReader(output).ReadString('\n')
	port, ok := strings.CutPrefix(strings.TrimSpace(line), "listening on http://127.0.0.1:")
	if !ok {
		t.Fatalf("first line = %q", line)
	}
	r, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://127.0.0.1:"+port+"/_sim/modes", nil)
	if err != nil {
		t.Fatal(err)
	}
	answer, err := http.DefaultClient.Do(r)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = answer.Body.Close() }()
	if modes, _ := io.ReadAll(answer.Body); !strings.Contains(string(modes), `"bounds":"clamp"`) {
		t.Errorf("modes = %s", modes)
	}
	stop()
	if err := <-done; err != nil {
		t.Errorf("stopping: %v", err)
	}
}

func TestBadArguments(t *testing.T) {
	for args, want := range map[string]string{
		"--speed 0": "--speed", "--speed NaN": "--speed", "--latency -1s": "--latency",
		"--mode bounds=x": "refuse, clamp, ignore", "serve": "unexpected argument",
	} {
		if _, err := parse(strings.Fields(args), io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error = %v, want one with %q", args, err, want)
		}
	}
}

func TestAMissingKubeconfigStopsTheStart(t *testing.T) {
	err := run(t.Context(), []string{"--kubeconfig", t.TempDir() + "/absent"}, io.Discard, io.Discard)
	if err == nil || !strings.Contains(err.Error(), "--kubeconfig") {
		t.Errorf("error = %v, want one that names the flag", err)
	}
}

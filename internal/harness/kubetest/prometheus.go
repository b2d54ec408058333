package kubetest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const scrapeConfig = `
global: {scrape_interval: 200ms, scrape_timeout: 200ms}
scrape_configs: [{job_name: test, static_configs: [{targets: [%q]}]}]
`

// StartPrometheus runs a real Prometheus on loopback, which scrapes what metrics returns. It gives the server's URL once it has a sample.
func StartPrometheus(t testing.TB, metrics func() string) string {
	t.Helper()
	requirePrograms(t, "prometheus")
	exporter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, metrics()) }))
	t.Cleanup(exporter.Close)
	dir, dirErr := os.MkdirTemp("", "prometheus")
	ports, portErr := freePorts(1)
	if err := errors.Join(dirErr, portErr); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "prometheus.yml"), fmt.Appendf(nil, scrapeConfig, exporter.Listener.Addr()), 0o600); err != nil {
		t.Fatal(err)
	}
	address := "127.0.0.1:" + ports[0]
	server, err := startProcess(dir, []string{"prometheus", "--web.listen-address", address})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.stop)
	err = wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		return hasSample(ctx, address), server.check()
	})
	if err != nil {
		t.Fatalf("starting Prometheus: %v", err)
	}
	return "http://" + address
}

func hasSample(ctx context.Context, address string) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/api/v1/query?query=up", http.NoBody)
	if err != nil {
		return false
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return strings.Contains(string(body), `"job":"test"`)
}

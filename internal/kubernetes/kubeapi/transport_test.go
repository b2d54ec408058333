package kubeapi_test

import (
	"bytes"
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hashicorp/terraform-plugin-log/tflogtest"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubeapi"
)

const secret = "s3cr3t-never-printed"

// stub serves handler over TLS, and returns a Config for it whose token is secret.
func stub(t *testing.T, handler http.HandlerFunc, options ...func(*httptest.Server)) kubeapi.Config {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	for _, option := range options {
		option(server)
	}
	server.StartTLS()
	t.Cleanup(server.Close)
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return kubeapi.Config{Host: server.URL, Token: secret, ClusterCACertificate: string(ca)}
}

func answerNodes(w http.ResponseWriter, continueToken string) {
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"kind":"NodeList","apiVersion":"v1","metadata":{"continue":%q}}`, continueToken)
}

func listNodes(t *testing.T, config kubeapi.Config) error {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), ample)
	defer cancel()
	_, err := connect(t, config).Nodes(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("retried until the deadline: %v", err)
	}
	wantNoSecret(t, fmt.Sprint(err))
	return err
}

func wantNoSecret(t *testing.T, text string) {
	t.Helper()
	if strings.Contains(text, secret[:6]) {
		t.Errorf("the secret is in: %s", text)
	}
}

func TestEveryRequestSurvivesATransientFault(t *testing.T) {
	status := func(code int) kubetest.Interceptor {
		return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { http.Error(w, "try later", code) }
	}
	for name, fault := range map[string]kubetest.Interceptor{
		"429":     status(http.StatusTooManyRequests),
		"503":     status(http.StatusServiceUnavailable),
		"dropped": func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) },
		"answer lost": func(_ http.ResponseWriter, r *http.Request, next http.Handler) {
			next.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		},
		"answer cut": func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.Header().Set("Content-Length", "100")
			fmt.Fprint(w, "{")
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			f.AddPod(f.node, "app")
			var failed sync.Map
			f.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if _, again := failed.LoadOrStore(r.Method+r.URL.Path, true); !again {
					fault(w, r, next)
					return
				}
				next.ServeHTTP(w, r)
			})

			must(t, f.client.Cordon(t.Context(), f.node))
			pods, err := f.client.PodsOn(t.Context(), f.node)
			must(t, err)
			eviction, err := f.client.Evict(t.Context(), pods[0])
			must(t, err)
			if eviction.Outcome == kubeapi.APIFailure { // Evict leaves the retry to its caller
				eviction, err = f.client.Evict(t.Context(), pods[0])
				must(t, err)
			}
			equal(t, kubeapi.Evicted, eviction.Outcome)
			equal(t, true, f.seen(t).CordonedByUs)
			must(t, f.client.DeleteNode(t.Context(), f.node))
			// After a lost answer, the second eviction finds no pod and changes nothing.
			changes := slices.DeleteFunc(f.Events(), func(event kubetest.Event) bool { return event.Kind == kubetest.EvictionRefused })
			equal(t, []kubetest.Event{
				{Kind: kubetest.Cordoned, Name: f.node}, {Kind: kubetest.Evicted, Name: "app"}, {Kind: kubetest.NodeDeleted, Name: f.node},
			}, changes)
		})
	}
}

func TestDroppedHTTP1ConnectionsAreRetried(t *testing.T) {
	var requests atomic.Int32
	must(t, listNodes(t, stub(t, func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) < 3 {
			panic(http.ErrAbortHandler)
		}
		answerNodes(w, "")
	})))
}

func TestGivingUpOnAHangingServerNamesTheLastFailure(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	var requests atomic.Int32
	config := stub(t, func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) > 1 {
			cancel()
			<-r.Context().Done()
		}
		http.Error(w, r.Header.Get("Authorization"), http.StatusBadGateway)
	})

	var logged bytes.Buffer
	err := connect(t, config).Cordon(tflogtest.RootLogger(ctx, &logged), "node")
	wantError(t, err, "502 Bad Gateway")
	equal(t, true, errors.Is(err, context.Canceled))
	wantNoSecret(t, err.Error()+logged.String())
}

func TestRedirectIsNotFollowed(t *testing.T) {
	other := stub(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	wantError(t, listNodes(t, stub(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, other.Host, http.StatusTemporaryRedirect)
	})), "redirect")
}

func TestErrorPageThatEchoesTheToken(t *testing.T) {
	wantError(t, listNodes(t, stub(t, func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "refused "+r.Header.Get("Authorization"), http.StatusForbidden)
	})), "refused Bearer ***")
}

func TestEndlessPages(t *testing.T) {
	wantError(t, listNodes(t, stub(t, func(w http.ResponseWriter, _ *http.Request) { answerNodes(w, "more") })), "has not ended")
}

func TestUntrustedServerIsNotRetried(t *testing.T) {
	config := stub(t, func(w http.ResponseWriter, _ *http.Request) { answerNodes(w, "") })
	config.ClusterCACertificate, _ = newKeyPair(t)
	wantError(t, listNodes(t, config), "certificate")
}

func TestWrongTokenIsNotRetried(t *testing.T) {
	f := setUp(t)
	wantError(t, listNodes(t, kubeapi.Config{ConfigRaw: f.Kubeconfig, Token: secret}), "Unauthorized")
}

func TestCancellationDoesNotWaitForAnExecPlugin(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	must(t, exec.CommandContext(t.Context(), "mkfifo", pipe).Run())
	config := guardedStub(t)
	config.Token, config.Exec = "", &kubeapi.Exec{APIVersion: execVersion, Command: "cat", Args: []string{pipe}}
	client := connect(t, config)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- client.Cordon(ctx, "node") }()

	// This opens once the plugin is running, and the plugin runs until it is closed.
	writer, err := os.OpenFile(pipe, os.O_WRONLY, 0)
	must(t, err)
	defer writer.Close()
	cancel()
	equal(t, true, errors.Is(<-done, context.Canceled))
}

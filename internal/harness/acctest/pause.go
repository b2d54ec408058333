package acctest

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

// Pause holds up one workspace's requests while other workspaces go on using the simulator.
// With it, a test decides how two runs interleave.
type Pause struct {
	reached, resumed chan struct{}
	reach, resume    func()
}

// PauseAt holds the first request that matches, before it has any effect, and all later ones, until Resume.
// The call has only its method, path and body. Use PauseAt before the command starts.
func (w *Workspace) PauseAt(matches func(core.Call) bool) *Pause {
	p := &Pause{reached: make(chan struct{}), resumed: make(chan struct{})}
	p.reach = sync.OnceFunc(func() { close(p.reached) })
	p.resume = sync.OnceFunc(func() { close(p.resumed) })
	// The simulator cannot tell its clients apart, so this workspace gets an address of its own.
	server := httptest.NewServer(http.HandlerFunc(func(answer http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		if !isClosed(p.reached) && matches(core.Call{Method: r.Method, Path: r.URL.Path, Body: string(body)}) {
			p.reach()
		}
		if isClosed(p.reached) {
			select {
			case <-p.resumed:
			case <-r.Context().Done():
				return
			}
		}
		w.ServeHTTP(answer, r)
	}))
	w.t.Cleanup(func() {
		p.Resume()
		server.Close()
	})
	w.Setenv("SCW_API_URL", server.URL)
	w.Setenv("EXOSCALE_API_ENDPOINT", server.URL+"/v2")
	return p
}

// Resume lets the requests through. It may be called more than once, and from a simulator hook.
func (p *Pause) Resume() { p.resume() }

// Reaches waits until the command is held up or has ended, and reports whether it is held up.
func (c *Command) Reaches(p *Pause) bool {
	select {
	case <-p.reached:
		return true
	case <-c.done:
		return isClosed(p.reached)
	}
}

// WaitUntilPaused stops the test if the command ends without being held up.
func (c *Command) WaitUntilPaused(p *Pause) *Command {
	c.w.t.Helper()
	if !c.Reaches(p) {
		c.w.t.Fatalf("the command ended before its pause; %s", c.Wait())
	}
	return c
}

func isClosed(signal chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

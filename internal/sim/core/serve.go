package core

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"time"
)

const maxBody = 8 << 20

// ServeHTTP takes an API request through hooks, latency, faults and its handler.
func (c *Cloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if strings.HasPrefix(r.URL.Path, "/_sim/") {
		c.control.ServeHTTP(w, r)
		return
	}
	data, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if err != nil {
		answerOf(nil, Message(http.StatusBadRequest, "%v", err)).send(w)
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(data))

	call := c.begin(r, data)
	limitHeader, isAdmitted := c.admit(r.URL.Path)
	c.runHooks(&c.before, call)
	fault, latency := c.faultFor(call)
	call.Faulted = fault != nil
	if fault == nil {
		fault = &Fault{}
	}

	// A request that has arrived takes effect even if its client leaves meanwhile.
	c.wait(r, latency+time.Duration(fault.Delay))
	served := newAnswer(http.StatusOK)
	if !isAdmitted {
		served = newAnswer(http.StatusTooManyRequests)
	} else if fault.AfterEffect || !fault.replacesAnswer() {
		c.api.ServeHTTP(served, r)
		call.Applied = served.status < http.StatusBadRequest
	}
	served = fault.rewrite(served)
	if !fault.Hang && !fault.Drop {
		call.Status = served.status
	}
	c.finish(&call)
	c.runHooks(&c.after, call)

	if fault.Hang {
		select {
		case <-r.Context().Done():
		case <-c.closed:
		}
	}
	if fault.Hang || fault.Drop {
		panic(http.ErrAbortHandler) // net/http's way to close the connection with no answer.
	}
	maps.Copy(served.header, limitHeader)
	served.header.Set("X-Request-Id", call.RequestID)
	served.send(w)
}

func (c *Cloud) begin(r *http.Request, body []byte) Call {
	defer c.Lock()()
	c.world.advance(c.world.step)
	c.requests++
	call := Call{
		Seq:       c.requests,
		RequestID: fmt.Sprintf("5e900000-0000-4000-8000-%012d", c.requests),
		Method:    r.Method,
		Path:      r.URL.Path,
		Query:     r.URL.RawQuery,
		Body:      string(body),
		UserAgent: r.UserAgent(),
		Time:      c.world.now,
	}
	if call.IsWrite() {
		c.writes++
		call.Write = c.writes
	}
	return call
}

func (c *Cloud) wait(r *http.Request, d time.Duration) {
	if d <= 0 {
		return
	}
	select {
	case <-time.After(d):
	case <-r.Context().Done():
	case <-c.closed:
	}
}

package core_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

const (
	secret = "5ec2e700-0000-4000-8000-000000000000"
	things = "/zones/fr-par-1/things"
)

// toy is the smallest product: it creates and lists numbers.
type toy struct {
	*core.Cloud
	t *testing.T
}

func newToy(t *testing.T, o core.Options) toy {
	c := core.New(o)
	table := core.NewTable[int](c.World())
	c.Handle("POST /zones/{zone}/things", func(*core.Request) (any, error) {
		n := len(table.All()) + 1
		table.Add(strconv.Itoa(n), &n)
		return n, nil
	})
	c.Handle("DELETE /zones/{zone}/things/{id}", func(r *core.Request) (any, error) { table.Delete(r.ID()); return nil, nil })
	c.Handle("GET /zones/{zone}/things", func(r *core.Request) (any, error) { return core.Page(r, table.Listed()) })
	c.Handle("GET /instance", func(r *core.Request) (any, error) { return core.InstancePage(r, table.Listed()) })
	c.Handle("GET /refusal", func(*core.Request) (any, error) { return nil, c.World().Refuse(core.Refusal{Resource: "thing"}) })
	c.AddInventory(func() []core.Item { return make([]core.Item, len(table.All())) })
	return toy{c, t}
}

func (c toy) do(method, path, body string) *httptest.ResponseRecorder {
	r := httptest.NewRequestWithContext(c.t.Context(), method, path, strings.NewReader(body))
	r.Header.Set("X-Auth-Token", secret)
	w := httptest.NewRecorder()
	c.ServeHTTP(w, r)
	return w
}

func (c toy) list(query string) string { return c.do("GET", things+query, "").Body.String() }

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestFaultMatching(t *testing.T) {
	// Each case sends read, write three times over. An x marks a spoiled request.
	for name, tc := range map[string]struct {
		fault core.Fault
		want  string
	}{
		"all":              {core.Fault{}, "xxxxxx"},
		"method":           {core.Fault{Method: "GET"}, "x.x.x."},
		"path":             {core.Fault{Path: "*/things"}, "xxxxxx"},
		"path is anchored": {core.Fault{Path: "/zones/*/thing"}, "......"},
		"contains":         {core.Fault{Contains: "needle"}, ".x.x.x"},
		"writes":           {core.Fault{WritesOnly: true, Skip: 1}, "...x.x"},
		"nth write":        {core.Fault{NthWrite: 2}, "...x.."},
		"skip and times":   {core.Fault{Skip: 1, Times: 2}, ".xx..."},
		"every third":      {core.Fault{Every: 3}, "..x..x"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newToy(t, core.Options{})
			tc.fault.Status = 500
			handle := c.AddFault(tc.fault)
			got := ""
			for range 3 {
				for _, w := range []*httptest.ResponseRecorder{c.do("GET", things, ""), c.do("POST", things, `"needle"`)} {
					got += map[int]string{200: ".", 500: "x"}[w.Code]
				}
			}
			equal(t, "spoiled", got, tc.want)
			equal(t, "fired", handle.Fired(), strings.Count(tc.want, "x"))
			handle.Remove()
			equal(t, "status once removed", c.do("GET", things, "").Code, 200)
		})
	}
}

func TestFaultEffects(t *testing.T) {
	for name, tc := range map[string]struct {
		fault            core.Fault
		status, created  int
		body, retryAfter string
	}{
		"refused":       {fault: core.Fault{Status: 500}, status: 500, body: `{"message":"Internal Server Error"}`},
		"bare 429":      {fault: core.Fault{Status: 429}, status: 429},
		"retry after":   {fault: core.Fault{Status: 429, RetryAfter: "2"}, status: 429, retryAfter: "2"},
		"lost as 502":   {fault: core.Fault{Status: 502, AfterEffect: true}, status: 502, created: 1, body: `{"message":"Bad Gateway"}`},
		"dropped":       {fault: core.Fault{Drop: true}},
		"dropped after": {fault: core.Fault{Drop: true, AfterEffect: true}, created: 1},
		"raw body":      {fault: core.Fault{Body: new("<html>"), AfterEffect: true}, status: 200, created: 1, body: "<html>"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newToy(t, core.Options{})
			c.AddFault(tc.fault)
			status, header, body, _ := post(t.Context(), t, c)
			equal(t, "status", status, tc.status)
			equal(t, "body", body, tc.body)
			equal(t, "Retry-After", header.Get("Retry-After"), tc.retryAfter)
			equal(t, "created", len(c.Inventory()), tc.created)
			equal(t, "logged status", c.Log()[0].Status, tc.status)
			equal(t, "logged effect", c.Log()[0].Applied, tc.created == 1)
		})
	}
}

func post(ctx context.Context, t *testing.T, c toy) (status int, header http.Header, body string, err error) {
	server := httptest.NewServer(c)
	defer server.Close()
	r, err := http.NewRequestWithContext(ctx, "POST", server.URL+things, nil)
	if err != nil {
		t.Fatal(err)
	}
	r.Header.Set("X-Auth-Token", secret)
	answer, err := server.Client().Do(r)
	if err != nil {
		return 0, nil, "", err
	}
	defer func() { _ = answer.Body.Close() }()
	data, err := io.ReadAll(answer.Body)
	return answer.StatusCode, answer.Header, string(data), err
}

func TestHangEndsWhenTheClientLeaves(t *testing.T) {
	c := newToy(t, core.Options{})
	c.AddFault(core.Fault{Hang: true, AfterEffect: true})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	c.After(func(core.Call) { cancel() })
	if _, _, _, err := post(ctx, t, c); !errors.Is(err, context.Canceled) {
		t.Errorf("error = %v, want a cancellation", err)
	}
	equal(t, "created", len(c.Inventory()), 1)
}

func TestClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for name, tc := range map[string]struct {
			options core.Options
			want    time.Duration
		}{
			"speed":  {core.Options{Speed: 100}, 300 * time.Second},
			"step":   {core.Options{Step: 7 * time.Second}, 7 * time.Second},
			"frozen": {core.Options{Frozen: true}, 0},
		} {
			tc.options.Latency = time.Second
			c := newToy(t, tc.options)
			c.AddFault(core.Fault{Delay: core.Duration(2 * time.Second)})
			wall, simulated := time.Now(), c.Now()
			c.do("GET", things, "")
			equal(t, name+": wall time", time.Since(wall), 3*time.Second)
			equal(t, name+": simulated time", c.Now().Sub(simulated), tc.want)
		}
	})
}

func TestTransitionsRunInOrderAtTheirOwnTime(t *testing.T) {
	c := core.New(core.Options{Frozen: true})
	w, start := c.World(), c.Now()
	var ran []time.Duration
	note := func() { ran = append(ran, w.Now().Sub(start)) }
	w.After(5, note)
	w.After(9, note)
	w.After(1, func() { note(); w.After(2, note) })
	c.Advance(8)
	equal(t, "transitions", ran, []time.Duration{1, 3, 5})
}

func TestHooksAndLog(t *testing.T) {
	c := newToy(t, core.Options{})
	var seen []int
	look := func(call core.Call) { seen = append(seen, call.Write, len(c.Inventory())) }
	c.Before(look)
	remove := c.After(look)
	id := c.do("POST", things+"?q=1", `"b"`).Header().Get("X-Request-Id")
	remove()
	c.do("GET", things, "")
	equal(t, "write number and inventory in hooks", seen, []int{1, 0, 1, 1, 0, 1})
	call := c.Log().Writes()[0]
	equal(t, "log", []string{call.Method, call.Path, call.Query, call.Body, call.RequestID}, []string{"POST", things, "q=1", `"b"`, id})
	equal(t, "request ID is a UUID", core.IsUUID(id), true)
	equal(t, "log has the secret", strings.Contains(c.do("GET", "/_sim/log", "").Body.String(), secret), false)
	equal(t, "control calls are not logged", len(c.Log()), 2)
}

func TestAuthenticationAndZones(t *testing.T) {
	c := newToy(t, core.Options{})
	w := httptest.NewRecorder()
	c.ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), "GET", things, nil))
	equal(t, "no key", w.Code, 401)
	equal(t, "unknown zone", c.do("GET", "/zones/fr-par-9/things", "").Code, 400)
	equal(t, "unknown route", c.do("GET", "/nothing", "").Code, 404)
}

func TestPaging(t *testing.T) {
	c := newToy(t, core.Options{})
	for range 10 {
		c.do("POST", things, "")
	}
	equal(t, "last page", c.list("?page=3&page_size=4"), "[9,10]")
	equal(t, "past the end", c.list("?page=4&page_size=4"), "[]")
	equal(t, "page too large", c.do("GET", things+"?page_size=101", "").Code, 400)
	equal(t, "page 0", c.do("GET", things+"?page=0", "").Code, 400)
	c.UpdateModes(func(m *core.Modes) { m.SmallPages = core.On })
	equal(t, "small pages", c.list("?page=2&page_size=100"), "[8,9,10]")
	c.SetPageCap(2)
	w := c.do("GET", "/instance?page=2&per_page=100", "")
	equal(t, "capped", []string{w.Body.String(), w.Header().Get("X-Total-Count")}, []string{"[3,4]", "10"})
}

func TestListLag(t *testing.T) {
	c := newToy(t, core.Options{Frozen: true, Modes: core.Modes{ListLag: core.On}})
	c.do("POST", things, "")
	equal(t, "just created", c.list(""), "[]")
	equal(t, "inventory", len(c.Inventory()), 1)
	c.Advance(core.DefaultListLag)
	c.do("DELETE", things+"/1", "")
	equal(t, "just deleted", c.list(""), "[1]")
	c.Advance(core.DefaultListLag)
	equal(t, "long gone", c.list(""), "[]")
}

func TestStatusModesAreSeeded(t *testing.T) {
	for _, tc := range []struct {
		modes core.Modes
		want  []int
	}{
		{core.Modes{}, []int{400, 409, 412}},
		{core.Modes{RefusalStatus: core.Refusal400}, []int{400}},
		{core.Modes{RefusalStatus: core.Refusal409}, []int{409}},
		{core.Modes{RefusalStatus: core.Refusal412, RateLimit: core.On}, []int{412, 429}},
	} {
		tc.modes.RequestLimit = core.LimitOff
		run := func() (statuses []int) {
			c := newToy(t, core.Options{Modes: tc.modes, Seed: 7})
			for range 100 {
				statuses = append(statuses, c.do("GET", "/refusal", "").Code)
			}
			return statuses
		}
		equal(t, "same seed", run(), run())
		equal(t, "statuses", slices.Compact(slices.Sorted(slices.Values(run()))), tc.want)
	}
}

func TestControlRoutes(t *testing.T) {
	c := newToy(t, core.Options{Frozen: true})
	for _, mode := range core.AllModes() {
		for _, value := range mode.Values {
			var modes map[string]string
			if err := json.Unmarshal(c.do("PATCH", "/_sim/modes", `{"`+mode.Name+`":"`+value+`"}`).Body.Bytes(), &modes); err != nil {
				t.Fatal(err)
			}
			equal(t, mode.Name, modes[mode.Name], value)
		}
	}
	c.UpdateModes(func(m *core.Modes) { *m = core.Modes{} })
	for path, body := range map[string]string{
		"PATCH /_sim/modes":    `{"bounds":"clamp","list_lag":"maybe"}`,
		"POST /_sim/faults":    `{"path":"*"}`,
		"PATCH /_sim/settings": `{"typo":1}`,
	} {
		method, path, _ := strings.Cut(path, " ")
		equal(t, path, c.do(method, path, body).Code, 400)
	}
	equal(t, "mode after a refused change", c.Modes().Bounds, core.BoundsRefuse)

	c.do("POST", "/_sim/faults", `{"status":503}`)
	equal(t, "with a fault", c.do("GET", things, "").Code, 503)
	c.do("DELETE", "/_sim/faults/"+strconv.Itoa(c.Faults()[0].ID), "")
	equal(t, "without it", c.do("GET", things, "").Code, 200)
	before := c.Now()
	c.do("POST", "/_sim/clock", `{"advance":"90s"}`)
	equal(t, "clock", c.Now().Sub(before), 90*time.Second)
}

package gates_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/gates"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

const noSeries = `{"status":"success","data":{"resultType":"vector","result":[]}}`

// reasonOf is empty if the check passes against a server with this handler.
func reasonOf(t *testing.T, check scaling.Check, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	defer server.Close()
	check.URL = server.URL + check.URL
	for _, failed := range gates.Evaluate(t.Context(), []scaling.Check{check}, nil) {
		return failed.Reason
	}
	return ""
}

func answering(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func TestOnlyAClearAnswerPasses(t *testing.T) {
	result := func(kind, result string) http.HandlerFunc {
		return answering(200, `{"status":"success","data":{"resultType":"`+kind+`","result":`+result+`}}`)
	}
	for name, c := range map[string]struct {
		query   string
		handler http.HandlerFunc
		want    string
	}{
		"a 2xx":             {"", answering(204, ""), ""},
		"a 503":             {"", answering(503, "<html>"), "it answers 503 Service Unavailable"},
		"a hung connection": {"", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, "no answer within 1s"},
		"a cut connection":  {"", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, "cannot be reached"},
		"over 1 MiB":        {"", answering(200, strings.Repeat("x", 1<<20+1)), "larger than 1 MiB"},
		"no series":         {"up == 0", answering(200, noSeries), ""},
		"a series":          {"up == 0", result("vector", `[{"metric":{"__name__":"up","job":"a"}}]`), `1 series, such as up{job="a"}`},
		"a scalar":          {"1", result("scalar", `[0,"1"]`), "returns a scalar"},
		"a login page":      {"up == 0", answering(200, "<html>"), "may be a web page"},
		"other JSON":        {"up == 0", answering(200, `{"status":"success"}`), "not that of Prometheus"},
		"a bad query":       {"up =", answering(400, `{"status":"error","error":"parse error"}`), "the query is refused: parse error"},
		"a partial answer":  {"up == 0", answering(200, strings.Replace(noSeries, "{", `{"warnings":["a store is down"],`, 1)), "a store is down"},
	} {
		if got := reasonOf(t, scaling.Check{PromQL: c.query}, c.handler); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestARedirectIsNotFollowed(t *testing.T) {
	var requests atomic.Int32
	reason := reasonOf(t, scaling.Check{}, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		http.Redirect(w, r, "/login", http.StatusFound)
	})
	if requests.Load() != 1 || !strings.Contains(reason, "redirect (302)") {
		t.Errorf("%d requests, and %q", requests.Load(), reason)
	}
}

func TestTheQueryIsSentAsData(t *testing.T) {
	const query = `a{b="c&d=#/../ +%41"}` + "\n> 1"
	reason := reasonOf(t, scaling.Check{URL: "/prefix/?tenant=x", PromQL: query}, func(w http.ResponseWriter, r *http.Request) {
		if values := r.URL.Query(); r.URL.Path == "/prefix/api/v1/query" && values.Get("query") == query && values.Get("tenant") == "x" {
			_, _ = io.WriteString(w, noSeries)
		}
	})
	if reason != "" {
		t.Error(reason)
	}
}

func TestAHeaderThatTheServerEchoesIsHidden(t *testing.T) {
	check := scaling.Check{PromQL: "up", Headers: map[string]string{"Authorization": "Bearer s3cret\n"}}
	reason := reasonOf(t, check, func(w http.ResponseWriter, r *http.Request) {
		answering(401, `{"status":"error","error":"bad `+r.Header.Get("Authorization")+`"}`)(w, r)
	})
	if reason != "the query is refused: bad Bearer ***" {
		t.Error(reason)
	}
}

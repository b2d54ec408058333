package replay

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"
)

// patience is how far the clock may be moved for one exchange.
const patience = 3 * time.Minute

// Target is a simulator whose clock is frozen.
type Target interface {
	http.Handler
	Advance(time.Duration)
}

// Options say where the simulator may differ from a recording.
//
// Fields are named by the end of their dotted path, without list indexes:
// "name" is every name and "nodes.name" only a node's. Whatever the options,
// dates only have to be dates, and UUIDs and IPv4 and MAC addresses may differ
// as long as each recorded one keeps standing for the same simulated one.
type Options struct {
	// Skip leaves exchanges out.
	Skip func(Exchange) bool
	// Vary lists fields that only need the recorded type. A string that differs is also replaced in later requests.
	Vary []string
	// Unordered lists the lists whose order the real API does not keep. They must hold no generated IDs.
	Unordered []string
	// Ignore lists fields that are not compared at all.
	Ignore []string
	// Extra lists fields that the simulator may send although the recording is too old to have them.
	Extra []string
	// Substitute rewrites recorded text, in requests and answers: IDs of things that the recording never creates, say.
	Substitute map[string]string
	// Header is sent with each request, besides a Scaleway secret key.
	Header http.Header
}

// Run sends the exchanges in order and stops the test at the first answer that
// differs in status, X-Total-Count, fields, types or values.
//
// Real transitions never take the same time twice, so the clock moves only on
// demand: a read that differs, or a write that is refused, is tried again each
// simulated second. The simulator must therefore pass through every recorded
// state, in the recorded order. Run returns how many exchanges it compared.
func Run(t testing.TB, target Target, exchanges []Exchange, o Options) int {
	t.Helper()
	p := player{target: target, options: o, aliases: map[string]string{}}
	compared := 0
	for _, e := range exchanges {
		if o.Skip != nil && o.Skip(e) {
			continue
		}
		if differences := p.play(e); len(differences) > 0 {
			t.Fatalf("line %d, %s %s:\n  %s", e.Line, e.Method, e.Path, strings.Join(differences, "\n  "))
		}
		compared++
	}
	if compared == 0 {
		t.Fatal("no exchange was compared")
	}
	return compared
}

type player struct {
	target  Target
	options Options
	// aliases maps recorded IDs, addresses and varying strings to simulated ones.
	aliases map[string]string
}

// play returns the differences of the attempt that came closest.
func (p *player) play(e Exchange) (closest []string) {
	for from, to := range p.options.Substitute {
		e.Path = strings.ReplaceAll(e.Path, from, to)
		e.Request = bytes.ReplaceAll(e.Request, []byte(from), []byte(to))
		e.Response = bytes.ReplaceAll(e.Response, []byte(from), []byte(to))
	}
	for waited := time.Duration(0); waited <= patience; waited += time.Second {
		got := p.send(e)
		c := comparison{options: p.options, aliases: maps.Clone(p.aliases)}
		c.answer(e, got)
		if len(c.differences) == 0 {
			p.aliases = c.aliases
			return nil
		}
		if closest == nil || got.Code == e.Status && len(c.differences) < len(closest) {
			closest = c.differences
		}
		if e.Method != http.MethodGet && got.Code < http.StatusBadRequest {
			return c.differences
		}
		p.target.Advance(time.Second)
	}
	return closest
}

func (p *player) send(e Exchange) *httptest.ResponseRecorder {
	body, contentType := string(e.Request), "application/json"
	var text string
	if json.Unmarshal(e.Request, &text) == nil { // A string, or null for no body.
		body, contentType = text, "text/plain"
	}
	r := httptest.NewRequest(e.Method, p.translate(e.Path), strings.NewReader(p.translate(body))) //nolint:noctx // It is served in-process.
	r.Header.Set("Content-Type", contentType)
	r.Header.Set("X-Auth-Token", "00000000-0000-4000-8000-000000000000")
	maps.Copy(r.Header, p.options.Header)
	w := httptest.NewRecorder()
	p.target.ServeHTTP(w, r)
	return w
}

// translate puts a recorded request in the simulator's terms. An ID or address
// that no answer has introduced is the client's own, and must come back as it is.
func (p *player) translate(text string) string {
	for _, token := range generated.FindAllString(text, -1) {
		if _, known := p.aliases[token]; !known {
			p.aliases[token] = token
		}
	}
	var pairs []string
	longestFirst := func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) }
	for _, recorded := range slices.SortedFunc(maps.Keys(p.aliases), longestFirst) {
		pairs = append(pairs, recorded, p.aliases[recorded])
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

func (c *comparison) answer(e Exchange, got *httptest.ResponseRecorder) {
	if got.Code != e.Status {
		c.differ("status", e.Status, fmt.Sprint(got.Code, " ", got.Body))
		return
	}
	if want, recorded := e.Headers["x-total-count"]; recorded && got.Header().Get("X-Total-Count") != want {
		c.differ("X-Total-Count", want, got.Header().Get("X-Total-Count"))
	}
	var simulated any
	switch {
	case strings.HasPrefix(got.Header().Get("Content-Type"), "application/json"):
		simulated = decode(got.Body.Bytes())
	case got.Body.Len() > 0:
		simulated = got.Body.String()
	}
	c.value("", decode(e.Response), simulated)
}

// decode keeps numbers as they were printed. What is not JSON stays bytes, which equal nothing.
func decode(data []byte) (v any) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if len(data) > 0 && decoder.Decode(&v) != nil {
		return data
	}
	return v
}

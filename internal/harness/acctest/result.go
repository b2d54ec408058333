package acctest

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Result is what a CLI command did.
type Result struct {
	Failed      bool
	Output      string
	Diagnostics []Diagnostic
	// Changes maps each address that the plan changes to "create", "update", "replace", "delete", "import" or "move".
	Changes map[string]string

	w    *Workspace
	args []string
}

// Diagnostic is an error or a warning.
type Diagnostic struct {
	Severity, Summary, Detail, Address string
	Snippet                            struct{ Code string }
}

func (d Diagnostic) String() string {
	return fmt.Sprintf("%s: %s: %s\n  at %s: %s", d.Severity, d.Summary, d.Detail, d.Address, strings.TrimSpace(d.Snippet.Code))
}

func parseResult(w *Workspace, args []string, output string, failed bool) *Result {
	result := &Result{Failed: failed, Output: output, Changes: map[string]string{}, w: w, args: args}
	for line := range strings.Lines(output) {
		var event struct {
			Type       string
			Diagnostic Diagnostic
			Change     struct {
				Resource struct{ Addr string }
				Action   string
			}
		}
		if json.Unmarshal([]byte(line), &event) != nil {
			continue
		}
		switch {
		case event.Type == "diagnostic" && !strings.Contains(event.Diagnostic.Summary, "development overrides"):
			result.Diagnostics = append(result.Diagnostics, event.Diagnostic)
		case event.Type == "planned_change" && event.Change.Action != "read":
			result.Changes[event.Change.Resource.Addr] = event.Change.Action
		}
	}
	return result
}

func (r *Result) String() string {
	if len(r.Diagnostics) == 0 {
		return fmt.Sprintf("%v printed:\n%s", r.args, r.Output)
	}
	text := fmt.Sprintf("%v reported:", r.args)
	for _, d := range r.Diagnostics {
		text += "\n" + d.String()
	}
	return text
}

// ExpectSuccess stops the test if the command failed.
func (r *Result) ExpectSuccess() *Result {
	r.w.t.Helper()
	if r.Failed {
		r.w.t.Fatal(r)
	}
	return r
}

// Has reports a diagnostic of the severity that holds all the phrases.
func (r *Result) Has(severity string, phrases ...string) bool {
	return r.Count(severity, phrases...) > 0
}

// Count returns how many diagnostics of the severity hold all the phrases.
func (r *Result) Count(severity string, phrases ...string) int {
	count := 0
	for _, d := range r.Diagnostics {
		if d.Severity == severity && d.holds(phrases) {
			count++
		}
	}
	return count
}

func (d Diagnostic) holds(phrases []string) bool {
	return !slices.ContainsFunc(phrases, func(phrase string) bool { return !containsPhrase(d.Summary+": "+d.Detail, phrase) })
}

// containsPhrase matches whole words only, so that "2 nodes" is not found in "12 nodes".
func containsPhrase(text, phrase string) bool {
	pattern := regexp.QuoteMeta(phrase)
	if startsWithWord.MatchString(phrase) {
		pattern = `\b` + pattern
	}
	if endsWithWord.MatchString(phrase) {
		pattern += `\b`
	}
	return regexp.MustCompile(pattern).MatchString(text)
}

var (
	startsWithWord = regexp.MustCompile(`^\w`)
	endsWithWord   = regexp.MustCompile(`\w$`)
)

// ProviderBug reports that Terraform caught the provider breaking its protocol, or that it panicked.
func (r *Result) ProviderBug() bool {
	return r.Has("error", "bug in the provider") || r.Has("error", "issue in the provider") ||
		r.Has("error", "always an error in the provider") || strings.Contains(r.Output, "panic:")
}

// ExpectError stops the test unless the command failed with an error that holds all the phrases.
func (r *Result) ExpectError(phrases ...string) *Result {
	r.w.t.Helper()
	if !r.Failed || !r.Has("error", phrases...) || r.ProviderBug() {
		r.w.t.Fatalf("want a clean error with %q; %s", phrases, r)
	}
	return r
}

// ExpectErrorAt fails unless an error that holds all the phrases points at a line of configuration that holds code.
func (r *Result) ExpectErrorAt(code string, phrases ...string) *Result {
	r.w.t.Helper()
	if !slices.ContainsFunc(r.Diagnostics, func(d Diagnostic) bool {
		return d.Severity == "error" && strings.Contains(d.Snippet.Code, code) && d.holds(phrases)
	}) {
		r.w.t.Errorf("want an error at %q with %q; %s", code, phrases, r)
	}
	return r
}

// ExpectWarning fails unless a warning holds all the phrases.
func (r *Result) ExpectWarning(phrases ...string) *Result {
	r.w.t.Helper()
	if !r.Has("warning", phrases...) {
		r.w.t.Errorf("want a warning with %q; %s", phrases, r)
	}
	return r
}

// ExpectNoWarnings fails on any warning.
func (r *Result) ExpectNoWarnings() *Result {
	r.w.t.Helper()
	if r.Has("warning") {
		r.w.t.Errorf("want no warning; %s", r)
	}
	return r
}

// ExpectChange stops the test unless the plan does this to the address; "" is nothing.
func (r *Result) ExpectChange(address, action string) *Result {
	r.w.t.Helper()
	if r.Changes[address] != action {
		r.w.t.Fatalf("the plan for %s is %q, want %q; %s", address, r.Changes[address], action, r)
	}
	return r
}

package gates

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/net/http/httpguts"

	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// CheckURL does not quote the text, which may hold a token.
func CheckURL(text string) error {
	parsed, err := url.Parse(text)
	switch {
	case err != nil || parsed.Hostname() == "" || (parsed.Scheme != "http" && parsed.Scheme != "https"):
		return errors.New(`this is not an http or https URL; write one like "https://example.com/healthz"`)
	case parsed.User != nil:
		return errors.New("a URL is stored in state, so it cannot hold credentials; put them in headers")
	}
	return nil
}

var servicePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[a-z0-9][-a-z0-9]{0,62}/(https?:)?[a-z0-9][-a-z0-9]{0,62}:[a-z0-9][-a-z0-9]{0,62}$`) // large, so compiled only if needed
})

// CheckService explains a text that does not name a Service's port.
func CheckService(text string) error {
	if !servicePattern().MatchString(text) {
		return fmt.Errorf(`%q does not name a Service; write namespace/name:port, like "monitoring/prometheus:9090"`, text)
	}
	return nil
}

// CheckPath refuses what would lead out of the Service, to another part of the Kubernetes API.
func CheckPath(text string) error {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Host != "" || !strings.HasPrefix(text, "/") || slices.Contains(strings.Split(parsed.Path, "/"), "..") {
		return fmt.Errorf(`%q is not a path; write one like "/healthz", with no ".."`, text)
	}
	return nil
}

// CheckQuery leaves the syntax to Prometheus, whose kin accept more than it does.
func CheckQuery(text string) error {
	if strings.TrimSpace(text) == "" {
		return errors.New("the query is blank; write one, or remove promql")
	}
	return nil
}

// Validate finds the faults between the keys of a check.
func Validate(check scaling.Check) []problem.Problem {
	refuse := func(format string, args ...any) []problem.Problem {
		return []problem.Problem{problem.Errorf("rollout.checks", fmt.Sprintf("Invalid check %.60q", check.Name), format, args...)}
	}
	switch {
	case (check.URL == "") == (check.Service == ""):
		return refuse("Give it either url or service.")
	case check.URL != "" && check.Path != "":
		return refuse("path is for a service. Put it at the end of url instead.")
	}
	for _, name := range slices.Sorted(maps.Keys(check.Headers)) {
		isForAPIServer := strings.EqualFold(name, "Authorization") || strings.HasPrefix(strings.ToLower(name), "impersonate-")
		switch {
		case !httpguts.ValidHeaderFieldName(name):
			return refuse("A key of headers is not a header's name. Write the name alone, with no colon or space.")
		case !httpguts.ValidHeaderFieldValue(strings.TrimSpace(check.Headers[name])):
			return refuse("The header %s holds a line break or another control character. Remove it.", name)
		case check.Service != "" && isForAPIServer:
			return refuse("The API server would take the header %s for itself, and not pass it on. Use url, or another header.", name)
		}
	}
	return nil
}

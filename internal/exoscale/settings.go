package exoscale

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
)

// DefaultZone is used when no source names a zone.
const DefaultZone = "ch-gva-2"

// Settings is the provider's `exoscale` argument, where empty means unset, or what all sources together amount to.
type Settings struct {
	Key, Secret, Zone, Environment, Endpoint string
}

// URL is where a zone's calls go. With an endpoint set, they all go there.
func (s Settings) URL(zone string) string {
	if s.Endpoint != "" {
		return strings.TrimSuffix(strings.TrimRight(s.Endpoint, "/"), "/v2") + "/v2"
	}
	// A zone that escaped CheckZone, as in an edited state, must break the URL rather than name another host.
	return fmt.Sprintf("https://%s-%s.exoscale.com/v2", cmp.Or(s.Environment, "api"), url.QueryEscape(zone))
}

// sourced is a value and where it came from.
type sourced struct{ value, origin string }

// Resolve merges the sources, the strongest first: arguments, environment variables
// and exoscale.toml. Errors are problems that name the source and never quote a key.
func Resolve(args Settings, getenv func(string) string) (Settings, error) {
	given := func(argument string, variables ...string) sourced {
		if value := strings.TrimSpace(argument); value != "" {
			return sourced{value, "the provider's arguments"}
		}
		for _, name := range variables {
			if value := strings.TrimSpace(getenv(name)); value != "" {
				return sourced{value, name}
			}
		}
		return sourced{}
	}
	// The aliases are in the official provider's order, so that both act on one account.
	key := given(args.Key, "EXOSCALE_KEY", "EXOSCALE_API_KEY", "CLOUDSTACK_KEY", "CLOUDSTACK_API_KEY")
	secret := given(args.Secret, "EXOSCALE_SECRET", "EXOSCALE_SECRET_KEY", "EXOSCALE_API_SECRET", "CLOUDSTACK_SECRET", "CLOUDSTACK_SECRET_KEY")

	file, err := loadAccount(getenv)
	if err != nil {
		return Settings{}, err
	}
	stored := func(value string) sourced {
		if value == "" {
			return sourced{}
		}
		return sourced{value, file.origin}
	}
	// A stored secret belongs to the stored key alone.
	if key = cmp.Or(key, stored(file.Key)); key.value == file.Key {
		secret = cmp.Or(secret, stored(file.Secret))
	}

	var problems []error
	checked := func(name string, check func(string) error, s sourced) string {
		if s.value != "" {
			if err := check(s.value); err != nil {
				problems = append(problems, problem.Errorf("exoscale."+name, "Invalid Exoscale setting", "The %s in %s: %v.", name, s.origin, err))
			}
		}
		return s.value
	}
	settings := Settings{
		Key: checked("key", CheckKey, key), Secret: secret.value,
		Zone:        cmp.Or(checked("zone", CheckZone, cmp.Or(given(args.Zone, "EXOSCALE_ZONE"), stored(file.DefaultZone))), DefaultZone),
		Environment: checked("environment", CheckEnvironment, cmp.Or(given(args.Environment, "EXOSCALE_API_ENVIRONMENT"), stored(file.Environment))),
		Endpoint:    checked("endpoint", cloudapi.CheckURL, given(args.Endpoint, "EXOSCALE_API_ENDPOINT")),
	}
	switch {
	case settings.Secret == "" && settings.Key == file.Key && len(file.SecretCommand) > 0:
		problems = append(problems, problem.Errorf("exoscale.secret", "Missing Exoscale credentials",
			"The secret of %s comes from secretCommand, which the provider does not run. Put that command's output in EXOSCALE_API_SECRET.", file.origin))
	case settings.Key == "" || settings.Secret == "":
		problems = append(problems, problem.Errorf("exoscale.key", "Missing Exoscale credentials",
			"Both a key and its secret are needed. Set `exoscale = { key = ..., secret = ... }` on the provider, "+
				"or EXOSCALE_API_KEY and EXOSCALE_API_SECRET, or run `exo config add` to write exoscale.toml."))
	}
	if len(problems) > 0 {
		return Settings{}, errors.Join(problems...)
	}
	return settings, nil
}

var (
	keyPattern         = regexp.MustCompile(`^EXO[A-Za-z0-9_-]+$`)
	environmentPattern = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,30}$`)
)

// CheckKey explains a malformed API key without quoting it.
func CheckKey(key string) error {
	if !keyPattern.MatchString(strings.TrimSpace(key)) {
		return errors.New("an API key is EXO followed by letters and digits; copy it whole, and check that it is not the secret")
	}
	return nil
}

// CheckEnvironment explains a malformed environment, which becomes part of a host name too.
func CheckEnvironment(environment string) error {
	if !environmentPattern.MatchString(strings.TrimSpace(environment)) {
		return errors.New(`an environment is one lower-case word, like "api"; to give a URL, use endpoint`)
	}
	return nil
}

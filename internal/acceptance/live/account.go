// Package live holds the tests that `make testacc` runs on a real account and `make test` runs on the simulator.
// Its other files find and remove the tests' objects. They use the vendors' SDKs and none of the provider's
// code, so that a bug in the provider cannot hide what it left behind.
package live

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"
)

// The environment variables that describe an account.
const (
	LiveSwitch   = "KUBEPOOL_LIVE"
	PollInterval = "KUBEPOOL_POLL_INTERVAL"

	ScalewaySecret = "SCW_SECRET_KEY"
	ScalewayZone   = "SCW_DEFAULT_ZONE"
	ScalewayURL    = "SCW_API_URL"
	KapsuleCluster = "KUBEPOOL_LIVE_CLUSTER_ID"
	KopsProject    = "KUBEPOOL_LIVE_PROJECT_ID"

	ExoscaleKey      = "EXOSCALE_API_KEY"
	ExoscaleSecret   = "EXOSCALE_API_SECRET"
	ExoscaleZone     = "EXOSCALE_ZONE"
	ExoscaleURL      = "EXOSCALE_API_ENDPOINT"
	ExoscaleTemplate = "KUBEPOOL_LIVE_TEMPLATE_ID"
	SKSCluster       = "KUBEPOOL_LIVE_SKS_CLUSTER_ID"
)

var defaults = map[string]string{PollInterval: "5s", ScalewayZone: "fr-par-1", ExoscaleZone: "ch-gva-2"}

// Account is the endpoints, credentials and inputs of the tests.
type Account struct {
	getenv       func(string) string
	pollInterval time.Duration
}

// Open reads an account from the environment. Unless KUBEPOOL_LIVE is 1, both clouds must be on loopback.
func Open(getenv func(string) string) (*Account, error) {
	a := &Account{getenv: getenv}
	if a.Get(LiveSwitch) != "1" && (!isLoopback(a.Get(ScalewayURL)) || !isLoopback(a.Get(ExoscaleURL))) {
		return nil, errors.New("a real cloud is used only with " + LiveSwitch + "=1")
	}
	interval, err := time.ParseDuration(a.Get(PollInterval))
	if err != nil || interval <= 0 {
		return nil, fmt.Errorf("%s must be a positive duration, such as 5s", PollInterval)
	}
	a.pollInterval = interval
	return a, nil
}

func isLoopback(endpoint string) bool {
	parsed, err := url.Parse(endpoint)
	return err == nil && net.ParseIP(parsed.Hostname()).IsLoopback()
}

// Get returns a variable's value, or its default.
func (a *Account) Get(name string) string {
	return cmp.Or(strings.TrimSpace(a.getenv(name)), defaults[name])
}

// Missing returns those of the variables that are not set.
func (a *Account) Missing(names ...string) []string {
	var missing []string
	for _, name := range names {
		if a.Get(name) == "" {
			missing = append(missing, name)
		}
	}
	return missing
}

// ProviderEnv is the provider's whole environment. It hides profiles and the aliases of
// the variables, which could send the provider to another account than the clean-up.
func (a *Account) ProviderEnv(name string) string {
	switch name {
	case ScalewaySecret, ScalewayZone, ScalewayURL, ExoscaleKey, ExoscaleSecret, ExoscaleZone, ExoscaleURL:
		return a.Get(name)
	case PollInterval:
		// With no default, the provider keeps the pace that it has for users.
		return a.getenv(name)
	case "KUBEPOOL_ALLOW_OUTAGE":
		if a.Get(LiveSwitch) == "1" {
			return ""
		}
		return "*" // the simulator has no Kubernetes
	case "SCW_DEFAULT_PROJECT_ID":
		return a.Get(KopsProject)
	default:
		return ""
	}
}

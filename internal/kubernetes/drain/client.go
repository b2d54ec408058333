// Package drain talks to Kubernetes during a rollout: it lists Nodes, cordons
// and shields them, evicts their pods and deletes them.
//
// Every call retries transient failures until its context ends, since the
// control plane may itself be rolling. Callers must set a deadline.
package drain

import (
	"net/http"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
)

const (
	defaultPollInterval = 2 * time.Second
	// pageSize bounds the memory that one answer takes.
	pageSize = 250
)

// client-go logs through klog, whose output would reach Terraform's log unfiltered.
func init() { klog.SetLogger(logr.Discard()) }

// Options tune a Client.
type Options struct {
	UserAgent string
	// PollInterval paces drains and retries. Zero means two seconds.
	PollInterval time.Duration
}

// Client acts on one cluster. It is safe for concurrent use.
type Client struct {
	kube         *clientset
	pollInterval time.Duration
}

// New checks config and prepares a client, with no network call and without
// running the exec plugin. Every error is a *ConfigError.
func New(config Config, options Options) (*Client, error) {
	if options.PollInterval <= 0 {
		options.PollInterval = defaultPollInterval
	}
	restConfig, err := config.restConfig()
	if err != nil {
		return nil, err
	}
	restConfig.UserAgent = options.UserAgent
	restConfig.WarningHandler = rest.NoWarnings{}
	// Each operation sends one request at a time and obeys 429, so it needs no limiter.
	restConfig.QPS = -1

	transport, err := rest.TransportFor(restConfig)
	if err != nil {
		return nil, config.sourceError("has a certificate, key, token file or exec plugin that cannot be used. Check it with kubectl")
	}
	kube, err := newClientset(restConfig, &http.Client{
		Transport: &retryTransport{next: transport, firstDelay: options.PollInterval},
	})
	if err != nil {
		return nil, config.sourceError("has a server that is not a URL")
	}
	return &Client{kube: kube, pollInterval: options.PollInterval}, nil
}

// isGone is true only for Kubernetes's own 404. One from a proxy in front of
// it says nothing about the object, and must not pass for a finished drain.
func isGone(err error) bool {
	return apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err)
}

// Package kubeapi is the provider's Kubernetes client. It reads and watches Nodes and workloads, marks Nodes and drains them.
//
// Every call retries transient failures until its context ends, since the control plane
// may itself be rolling. Callers must set a deadline, or use WithPatience.
package kubeapi

import (
	"net/http"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
)

const (
	defaultPollInterval = 2 * time.Second
	defaultWatchTerm    = 20 * time.Second
	fieldManager        = "kubepool"
)

// client-go logs through klog, whose output would reach Terraform's log unfiltered.
func init() { klog.SetLogger(logr.Discard()) }

// Options tune a Client.
type Options struct {
	UserAgent string
	// PollInterval paces drains and retries. Zero means two seconds.
	PollInterval time.Duration
	// WatchTerm is how long a Mirror keeps one watch open, in whole seconds. Less than one means 20.
	// A watch that has silently died is noticed within one and a half terms.
	WatchTerm time.Duration
}

// Client acts on one cluster. It is safe for concurrent use.
type Client struct {
	rest *rest.RESTClient
	// transport sends a request once, with the credentials.
	transport    http.RoundTripper
	pollInterval time.Duration
	watchTerm    time.Duration
	patience     time.Duration
	writes       *writeLog
}

// WithPatience returns a client whose requests each give up after so long, with ErrUnreachable. Zero is no limit.
func (c *Client) WithPatience(patience time.Duration) *Client {
	limited := *c
	limited.patience = patience
	return &limited
}

// Server is the API server's address, which tells one cluster from another.
func (c *Client) Server() string { return c.rest.Get().URL().String() }

// ServiceProxy returns the way to a Service through the API server. service is like "name:port", and the address has no slash at its end.
func (c *Client) ServiceProxy(namespace, service string) (transport http.RoundTripper, address string) {
	return c.transport, c.rest.Get().AbsPath(coreAPI).Namespace(namespace).Resource("services").Name(service).SubResource("proxy").URL().String()
}

// PollInterval is how often a wait should ask Kubernetes again.
func (c *Client) PollInterval() time.Duration { return c.pollInterval }

// New checks config and prepares a client, with no network call and without
// running the exec plugin. Every error is a *ConfigError.
func New(config Config, options Options) (*Client, error) {
	if options.PollInterval <= 0 {
		options.PollInterval = defaultPollInterval
	}
	if options.WatchTerm < time.Second {
		options.WatchTerm = defaultWatchTerm
	}
	restConfig, err := config.restConfig()
	if err != nil {
		return nil, err
	}
	restConfig.UserAgent = options.UserAgent
	restConfig.WarningHandler = rest.NoWarnings{}
	// Each operation sends few requests at a time and obeys 429, so it needs no limiter.
	restConfig.QPS = -1

	transport, err := rest.TransportFor(restConfig)
	if err != nil {
		return nil, config.sourceError("has a certificate, key, token file or exec plugin that cannot be used. Check it with kubectl")
	}
	client, err := newREST(restConfig, &http.Client{
		Transport: &retryTransport{next: transport, firstDelay: options.PollInterval},
	})
	if err != nil {
		return nil, config.sourceError("has a server that is not a URL")
	}
	return &Client{
		rest: client, transport: transport, pollInterval: options.PollInterval, watchTerm: options.WatchTerm.Truncate(time.Second), writes: &writeLog{},
	}, nil
}

package main

import (
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim"
)

// cluster is a real API server. Its kubeconfig leads through a proxy that counts the requests, and its client does not.
type cluster struct {
	client     kubernetes.Interface
	kubeconfig []byte
	requests   atomic.Int64
	evictions  atomic.Int64
	stop       func()
}

func startCluster() (*cluster, error) {
	config, stop, err := kubetest.StartAPIServer()
	if err != nil {
		return nil, err
	}
	c := &cluster{stop: stop}
	if err := c.connect(config); err != nil {
		c.stop()
		return nil, err
	}
	return c, nil
}

func (c *cluster) connect(config *rest.Config) error {
	target, urlErr := url.Parse(config.Host)
	transport, transportErr := rest.TransportFor(rest.AnonymousClientConfig(config))
	client, clientErr := kubernetes.NewForConfig(config)
	if err := errors.Join(urlErr, transportErr, clientErr); err != nil {
		return err
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport = transport
	front := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.requests.Add(1)
		if strings.HasSuffix(r.URL.Path, "/eviction") {
			c.evictions.Add(1)
		}
		if r.Header.Get("Authorization") == "Bearer "+sim.SecretKey {
			r.Header.Set("Authorization", "Bearer "+config.BearerToken) // a Kapsule API server takes the Scaleway key
		}
		proxy.ServeHTTP(w, r)
	}))
	stopServer := c.stop
	c.stop = func() {
		front.Close()
		stopServer()
	}
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})
	kubeconfig, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"bench": {Server: front.URL, CertificateAuthorityData: certificate}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"bench": {Token: config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{"bench": {Cluster: "bench", AuthInfo: "bench"}},
		CurrentContext: "bench",
	})
	c.client, c.kubeconfig = client, kubeconfig
	return err
}

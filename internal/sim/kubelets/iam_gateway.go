package kubelets

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

// adminToken is the deprecated token in a Kapsule kubeconfig that is not redacted.
const adminToken = "simulated-admin-token"

// iamGateway stands before the API server on loopback, since Kapsule's takes a Scaleway secret key as the bearer token.
// Any key gets the rights of the kubeconfig that the clouds are to hand out.
type iamGateway struct {
	server   *httptest.Server
	upstream atomic.Pointer[httputil.ReverseProxy]
}

func startIAMGateway() *iamGateway {
	g := &iamGateway{}
	g.server = httptest.NewUnstartedServer(g)
	g.server.EnableHTTP2, g.server.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	g.server.StartTLS()
	return g
}

func (g *iamGateway) stop() {
	g.server.CloseClientConnections()
	g.server.Close()
}

// ServeHTTP implements http.Handler.
func (g *iamGateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "); token != adminToken && !core.IsUUID(token) {
		http.Error(w, "Unauthorized", http.StatusUnauthorized)
		return
	}
	r.Header.Del("Authorization")
	g.upstream.Load().ServeHTTP(w, r)
}

// leadTo sends requests on to a kubeconfig's cluster, and returns a kubeconfig of the gateway.
func (g *iamGateway) leadTo(kubeconfig []byte) ([]byte, error) {
	config, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig)
	if err != nil {
		return nil, err
	}
	target, err := url.Parse(config.Host)
	if err != nil {
		return nil, err
	}
	upstream := httputil.NewSingleHostReverseProxy(target)
	upstream.ErrorLog = g.server.Config.ErrorLog
	// An API server that does not answer must look like one.
	upstream.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	if upstream.Transport, err = rest.TransportFor(config); err != nil {
		return nil, err
	}
	g.upstream.Store(upstream)

	const name = "simulated"
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: g.server.Certificate().Raw})
	return clientcmd.Write(clientcmdapi.Config{
		Clusters:  map[string]*clientcmdapi.Cluster{name: {Server: g.server.URL, CertificateAuthorityData: authority}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{name: {Token: adminToken}},
		Contexts:  map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}}, CurrentContext: name,
	})
}

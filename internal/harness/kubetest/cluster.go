package kubetest

import (
	"context"
	"crypto/rand"
	"encoding/pem"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// TB is the part of testing.TB that a cluster reports to. A program that is not a test can provide it too.
type TB interface {
	Helper()
	Logf(format string, args ...any)
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
	Cleanup(func())
}

// Cluster is one test's view of the Server. It has its own namespace and its
// own address, a proxy that records what the code under test does. Nodes have
// no namespace, so parallel tests see each other's and must name them apart.
//
// Its methods report failures to the test, and all but WaitFor may be called from any goroutine.
type Cluster struct {
	Host          string
	Token         string
	CACertificate string
	// Kubeconfig holds the three fields above.
	Kubeconfig string
	// Namespace is unique, which also makes it a good prefix for Node names.
	Namespace string
	// Client goes straight to the API server, unrecorded.
	Client kubernetes.Interface

	t TB
	// ctx outlives the test's own, so that the methods work during cleanup.
	ctx        context.Context
	replicaSet sync.Once

	mu          sync.Mutex
	nodes       []string
	events      []Event
	changed     chan struct{}
	interceptor Interceptor
	holdPods    bool
	kubelets    *Kubelets
}

// Cluster starts the Server if need be. Without kube-apiserver and etcd it
// skips the test, or fails it when CI=true.
func (s *Server) Cluster(t testing.TB) *Cluster {
	t.Helper()
	s.ensureStarted(t)
	c := &Cluster{
		Token: s.config.BearerToken, Namespace: "test-" + strings.ToLower(rand.Text()[:10]), Client: s.client,
		t: t, ctx: context.WithoutCancel(t.Context()), changed: make(chan struct{}),
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: c.Namespace}}
	if _, err := c.Client.CoreV1().Namespaces().Create(c.ctx, namespace, metav1.CreateOptions{}); err != nil {
		t.Fatalf("creating a namespace: %v", err)
	}
	if !s.full {
		t.Cleanup(c.removeNamespace) // a wipe needs the namespace, to take finalizers off
	}
	t.Cleanup(c.removeObjects)

	handler, err := c.proxy(s.config)
	if err != nil {
		t.Fatalf("building the proxy: %v", err)
	}
	front := httptest.NewUnstartedServer(handler)
	front.EnableHTTP2 = true
	front.Config.ErrorLog = quiet
	front.StartTLS()
	t.Cleanup(func() {
		front.CloseClientConnections()
		front.Close()
	})
	c.Host = front.URL
	c.CACertificate = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}))

	kubeconfig, err := writeKubeconfig(c.Host, []byte(c.CACertificate), c.Token)
	if err != nil {
		t.Fatalf("writing a kubeconfig: %v", err)
	}
	c.Kubeconfig = string(kubeconfig)
	return c
}

func writeKubeconfig(host string, certificate []byte, token string) ([]byte, error) {
	return clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"test": {Server: host, CertificateAuthorityData: certificate}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"test": {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{"test": {Cluster: "test", AuthInfo: "test"}},
		CurrentContext: "test",
	})
}

// removeObjects frees the test's Node names for later tests, with no pods bound to them.
func (c *Cluster) removeObjects() {
	c.ok(c.Client.CoreV1().Pods(c.Namespace).DeleteCollection(c.ctx, *metav1.NewDeleteOptions(0), metav1.ListOptions{}))
	c.ok(c.Client.AppsV1().ReplicaSets(c.Namespace).DeleteCollection(c.ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))
	c.mu.Lock()
	nodes := c.nodes
	c.mu.Unlock()
	for _, name := range nodes {
		c.RemoveNode(name)
	}
}

// removeNamespace keeps a long run from slowing down, since the provider lists all namespaces. No controller is there to finalize it.
func (c *Cluster) removeNamespace() {
	namespaces := c.Client.CoreV1().Namespaces()
	c.ok(namespaces.Delete(c.ctx, c.Namespace, metav1.DeleteOptions{}))
	namespace, err := namespaces.Get(c.ctx, c.Namespace, metav1.GetOptions{})
	if c.ok(err) {
		namespace.Spec.Finalizers = nil
		_, err = namespaces.Finalize(c.ctx, namespace, metav1.UpdateOptions{})
		c.ok(err)
	}
}

func (c *Cluster) ok(err error) bool {
	c.t.Helper()
	if err != nil {
		c.t.Errorf("kubetest: %v", err)
	}
	return err == nil
}

package kubetest

import (
	"context"
	"log"
	"path/filepath"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// Standalone is a whole control plane for a program that is not a test.
type Standalone struct {
	Host, Token string
	// KubeconfigPath and CertificatePath name files that last until Stop.
	KubeconfigPath, CertificatePath string
	// Stop ends the control plane. That also happens when the program dies.
	Stop func()
}

// StartStandalone returns once the scheduler and the controllers are at work.
func StartStandalone() (Standalone, error) {
	s := &Server{full: true}
	if err := s.startWithRetries(); err != nil {
		return Standalone{}, err
	}
	return Standalone{
		Host: s.config.Host, Token: s.config.BearerToken, Stop: s.Stop,
		KubeconfigPath: filepath.Join(s.dir, "kubeconfig"), CertificatePath: filepath.Join(s.dir, "tls.crt"),
	}, nil
}

// Attach lets a program run and watch workloads in the default namespace. It needs only Host, Token and CertificatePath.
// The cluster has no proxy, so it records no Events and has no Kubeconfig.
func (s Standalone) Attach(t TB) *FullCluster {
	config := &rest.Config{Host: s.Host, BearerToken: s.Token, TLSClientConfig: rest.TLSClientConfig{CAFile: s.CertificatePath}, QPS: -1}
	client, err := kubernetes.NewForConfig(config)
	c := &Cluster{Namespace: metav1.NamespaceDefault, Client: client, t: t, ctx: context.Background()}
	c.must(err)
	return &FullCluster{Cluster: c, server: &Server{config: config, client: client}, watcher: watchPods(c)}
}

// StartAPIServer starts only kube-apiserver and etcd, so that the objects stay as the program writes them.
func StartAPIServer() (config *rest.Config, stop func(), err error) {
	s := &Server{}
	if err := s.startWithRetries(); err != nil {
		return nil, nil, err
	}
	return s.config, s.Stop, nil
}

// ExitOnError stands in for a test. It need not clean up, since the control plane ends with the program.
type ExitOnError struct{}

func (ExitOnError) Helper()                           {}
func (ExitOnError) Cleanup(func())                    {}
func (ExitOnError) Logf(format string, args ...any)   { log.Printf(format, args...) }
func (ExitOnError) Errorf(format string, args ...any) { log.Fatalf(format, args...) }
func (ExitOnError) Fatalf(format string, args ...any) { log.Fatalf(format, args...) }

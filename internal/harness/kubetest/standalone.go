package kubetest

import (
	"path/filepath"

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

// StartAPIServer starts only kube-apiserver and etcd, so that the objects stay as the program writes them.
func StartAPIServer() (config *rest.Config, stop func(), err error) {
	s := &Server{}
	if err := s.startWithRetries(); err != nil {
		return nil, nil, err
	}
	return s.config, s.Stop, nil
}

// Package kubetest gives tests a real Kubernetes control plane on loopback, in two sizes.
// ControlPlanes has the scheduler and the controllers too, and is for tests of what happens to pods.
// A Server is only kube-apiserver and etcd: the test plays the other parts through a Cluster.
//
//	var kube kubetest.Server
//
//	func TestMain(m *testing.M) {
//		defer kube.Stop()
//		m.Run()
//	}
//
//	func TestDrain(t *testing.T) {
//		cluster := kube.Cluster(t)
//		...
//	}
package kubetest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim"
)

// patience bounds every wait. It is generous because tests share busy machines.
const patience = 2 * time.Minute

// Server is one control plane, which a package's tests share. The zero value
// is ready, and starts when a test first asks for a Cluster.
type Server struct {
	// full adds RBAC, the scheduler and the controller manager.
	full bool

	once      sync.Once
	err       error
	dir       string
	processes []*process
	config    *rest.Config
	client    kubernetes.Interface
}

// Stop ends the control plane and removes its files. That also happens when
// the test binary dies without calling it.
func (s *Server) Stop() {
	for _, p := range s.processes {
		p.stop()
	}
	if s.dir != "" {
		_ = os.RemoveAll(s.dir)
	}
	s.processes, s.dir = nil, ""
}

// programs lists what a light or a full Server runs.
func programs(full bool) []string {
	if full {
		return []string{"etcd", "kube-apiserver", "kube-scheduler", "kube-controller-manager"}
	}
	return []string{"etcd", "kube-apiserver"}
}

func requirePrograms(t testing.TB, names ...string) {
	t.Helper()
	for _, name := range names {
		if _, err := findProgram(name); err != nil {
			report := t.Skipf
			if os.Getenv("CI") == "true" {
				report = t.Fatalf
			}
			report("run `make test`, or put %s in KUBEBUILDER_ASSETS or on PATH: %v", strings.Join(names, ", "), err)
		}
	}
}

func (s *Server) ensureStarted(t testing.TB) {
	t.Helper()
	requirePrograms(t, programs(s.full)...)
	s.once.Do(func() { s.err = s.startWithRetries() })
	if s.err != nil {
		t.Fatalf("starting Kubernetes: %v", s.err)
	}
}

// startWithRetries allows for another process taking a port between our choosing it and the server binding it.
func (s *Server) startWithRetries() (err error) {
	for range 3 {
		err = s.start()
		if err == nil {
			return nil
		}
		s.Stop()
		if !errors.Is(err, errExited) {
			break
		}
	}
	return err
}

func findProgram(name string) (string, error) {
	if assets := os.Getenv("KUBEBUILDER_ASSETS"); assets != "" {
		if path, err := exec.LookPath(filepath.Join(assets, name)); err == nil {
			return path, nil
		}
	}
	return exec.LookPath(name)
}

func (s *Server) start() (err error) {
	if s.dir, err = os.MkdirTemp("", "kubetest"); err != nil {
		return err
	}
	token := rand.Text()
	certificate, err := s.writeCredentials(token)
	if err != nil {
		return err
	}
	ports, err := freePorts(3)
	if err != nil {
		return err
	}
	etcdURL, peerURL := "http://127.0.0.1:"+ports[0], "http://127.0.0.1:"+ports[1]
	disabledPlugins, authorization := "ServiceAccount,TaintNodesByCondition", "AlwaysAllow"
	if s.full {
		// Volumes get no finalizers, so that wiping the cluster need not wait for them.
		disabledPlugins, authorization = "ServiceAccount,StorageObjectInUseProtection", "RBAC"
	}
	err = s.run([]string{
		"etcd", "--data-dir=etcd-data", "--unsafe-no-fsync",
		"--listen-client-urls=" + etcdURL, "--advertise-client-urls=" + etcdURL,
		"--listen-peer-urls=" + peerURL, "--initial-advertise-peer-urls=" + peerURL, "--initial-cluster=default=" + peerURL,
	}, []string{
		"kube-apiserver", "--etcd-servers=" + etcdURL,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port=" + ports[2],
		"--tls-cert-file=tls.crt", "--tls-private-key-file=tls.key", "--token-auth-file=tokens.csv",
		"--service-account-issuer=kubetest", "--service-account-key-file=accounts.key", "--service-account-signing-key-file=accounts.key",
		"--service-cluster-ip-range=10.0.0.0/24", "--endpoint-reconciler-type=none",
		"--disable-admission-plugins=" + disabledPlugins, "--authorization-mode=" + authorization, "--enable-priority-and-fairness=false",
	})
	if err != nil {
		return err
	}

	s.config = &rest.Config{
		Host: "https://127.0.0.1:" + ports[2], BearerToken: token, TLSClientConfig: rest.TLSClientConfig{CAData: certificate},
		QPS: -1, WarningHandler: rest.NoWarnings{},
	}
	if s.client, err = kubernetes.NewForConfig(s.config); err != nil {
		return err
	}
	err = s.await(func(ctx context.Context) error {
		return s.client.CoreV1().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	})
	if err != nil || !s.full {
		return err
	}
	return s.startControllers()
}

// run starts commands, each of which begins with the name of a program.
func (s *Server) run(commands ...[]string) error {
	for _, command := range commands {
		path, err := findProgram(command[0])
		if err != nil {
			return err
		}
		p, err := startProcess(s.dir, append([]string{path}, command[1:]...))
		if err != nil {
			return err
		}
		s.processes = append(s.processes, p)
	}
	return nil
}

func (s *Server) writeCredentials(token string) (certificate []byte, err error) {
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		return nil, err
	}
	accountsKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return nil, err
	}
	for name, content := range map[string][]byte{
		"tls.crt": certificate, "tls.key": key, "accounts.key": accountsKey,
		"tokens.csv": []byte(token + ",admin,admin,system:masters\n" + sim.SecretKey + ",scaleway,scaleway,system:masters\n"),
	} {
		if err := os.WriteFile(filepath.Join(s.dir, name), content, 0o600); err != nil {
			return nil, err
		}
	}
	return certificate, nil
}

// await repeats check until it passes, and gives up if a program exits.
func (s *Server) await(check func(context.Context) error) error {
	var notReady error
	err := wait.PollUntilContextTimeout(context.Background(), 100*time.Millisecond, patience, true, func(ctx context.Context) (bool, error) {
		for _, p := range s.processes {
			if err := p.check(); err != nil {
				return false, err
			}
		}
		notReady = check(ctx)
		return notReady == nil, nil
	})
	return errors.Join(err, notReady)
}

func freePorts(count int) ([]string, error) {
	var ports []string
	for range count {
		listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		// All stay open until the end, so that they differ.
		defer listener.Close()
		ports = append(ports, fmt.Sprint(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports, nil
}

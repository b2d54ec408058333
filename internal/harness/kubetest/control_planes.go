package kubetest

import (
	"os"
	"strconv"
	"sync"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kubelets"
)

// maxControlPlanes is small by default because each takes seconds to start, and about half a gigabyte.
// A long run gains from more, since its tests mostly wait for pods.
func maxControlPlanes() int {
	if most, err := strconv.Atoi(os.Getenv("KUBEPOOL_CONTROL_PLANES")); err == nil && most > 0 {
		return most
	}
	return 2
}

// ControlPlanes lends out whole control planes, one test at a time, because a scheduler sees every Node.
// The zero value is ready, and starts one only when none is idle. Call Stop from TestMain.
type ControlPlanes struct {
	once sync.Once
	// leases holds an entry for each control plane that is lent out.
	leases chan struct{}

	mu        sync.Mutex
	all, idle []*Server
}

// FullCluster is a Cluster that has a scheduler, controllers and RBAC, and that no other test uses meanwhile.
// Its Kubeconfig leads through the proxy, so Intercept and Events work as on any Cluster.
type FullCluster struct {
	*Cluster
	server  *Server
	watcher *podWatcher
}

// Lease waits for a free control plane, and wipes it when the test ends. A test must not hold two.
// Without the four programs it skips the test, or fails it when CI=true.
func (p *ControlPlanes) Lease(t testing.TB) *FullCluster {
	t.Helper()
	requirePrograms(t, programs(true)...)
	server := p.take()
	t.Cleanup(func() {
		if server.err == nil {
			server.err = server.wipe()
			if server.err != nil {
				t.Errorf("wiping Kubernetes: %v", server.err)
			}
		}
		p.giveBack(server)
	})
	c := &FullCluster{Cluster: server.Cluster(t), server: server}
	// Ending a pod is the job of its kubelet here, and not of the proxy.
	c.HoldEvictedPods()
	c.watcher = watchPods(c.Cluster)
	return c
}

func (p *ControlPlanes) take() *Server {
	p.once.Do(func() { p.leases = make(chan struct{}, maxControlPlanes()) })
	p.leases <- struct{}{}
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		server := &Server{full: true}
		p.all = append(p.all, server)
		return server
	}
	server := p.idle[0]
	p.idle = p.idle[1:]
	return server
}

// giveBack stops a control plane that has failed, so that the next test gets a new one.
func (p *ControlPlanes) giveBack(server *Server) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if server.err == nil {
		p.idle = append(p.idle, server)
	} else {
		server.Stop()
	}
	<-p.leases
}

// Stop ends the control planes and removes their files.
func (p *ControlPlanes) Stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, server := range p.all {
		server.Stop()
	}
}

// Join runs the simulator's machines as the cluster's Nodes until the test ends. The kubelets
// go straight to the API server, while the simulator hands out the kubeconfig of the proxy.
func (c *FullCluster) Join(cloud *sim.Sim) *kubelets.Kubelets {
	c.t.Helper()
	config := c.server.config
	direct, err := writeKubeconfig(config.Host, config.CAData, config.BearerToken)
	c.must(err)
	joined, err := kubelets.Join(c.ctx, cloud, direct, func(err error) { c.t.Logf("kubelets: %v", err) })
	c.must(err)
	c.t.Cleanup(joined.Stop)
	joined.ServeKubeconfig([]byte(c.Kubeconfig))
	return joined
}

func (c *Cluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatalf("kubetest: %v", err)
	}
}

// Package kopsgroup_test drives kubepool_kops_instance_group through the real CLI.
package kopsgroup_test

import (
	"fmt"
	"hash/fnv"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/instance"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/lb"
)

const (
	resourceType = "kubepool_kops_instance_group"
	nodes        = resourceType + ".nodes"

	clusterTag      = "noprefix=kops.k8s.io/cluster=prod"
	controlPlaneTag = "noprefix=kops.k8s.io/role=ControlPlane"

	cloudOnly = "rollout = { cloud_only = true }"
	flexible  = `public_ip = "flexible"`
	bigger    = `node_type = "DEV1-L"`
	jammy     = `image = "ubuntu_jammy"`
)

var (
	kube kubetest.Server
)

func TestMain(m *testing.M) {
	defer kube.Stop()
	m.Run()
}

func groupTag(name string) string { return "noprefix=kops.k8s.io/instance-group=" + name }

func size(n int) string { return fmt.Sprintf("size = %d", n) }

func bounds(low, high int) string {
	return fmt.Sprintf("autoscaling = true\nmin_size = %d\nmax_size = %d", low, high)
}

// group writes a resource, one argument a line. The required ones have defaults.
func group(label string, arguments ...string) string {
	arguments = slices.Clone(arguments)
	for _, fallback := range []string{`cluster_name = "prod"`, fmt.Sprintf("name = %q", label), `node_type = "DEV1-M"`, `image = "ubuntu_noble"`} {
		name, _, _ := strings.Cut(fallback, "=")
		if !strings.Contains("\n"+strings.Join(arguments, "\n"), "\n"+name+"=") {
			arguments = append(arguments, fallback)
		}
	}
	return fmt.Sprintf("resource %q %q {\n%s\n}\n", resourceType, label, strings.Join(arguments, "\n"))
}

type workspace struct {
	*acctest.Workspace
	t *testing.T
}

// newWorkspace seeds its simulator from the test's name, since all tests share one Kubernetes and its Nodes.
func newWorkspace(t *testing.T, modes ...core.Modes) workspace {
	seed := fnv.New64a()
	_, _ = seed.Write([]byte(t.Name()))
	options := sim.Options{Step: acctest.Step, Seed: seed.Sum64()}
	if len(modes) > 0 {
		options.Modes = modes[0]
	}
	return workspace{Workspace: acctest.NewWith(t, options), t: t}
}

func start(t *testing.T, modes ...core.Modes) workspace {
	t.Parallel()
	return newWorkspace(t, modes...)
}

// nodes configures the one group of most tests.
func (w workspace) nodes(arguments ...string) workspace {
	w.Config(group("nodes", arguments...))
	return w
}

func (w workspace) members() []instance.Server {
	return w.Instance.Servers(clusterTag, groupTag("nodes"))
}

func ids(servers []instance.Server) []string {
	var all []string
	for _, server := range servers {
		all = append(all, server.ID)
	}
	slices.Sort(all)
	return all
}

func addresses(servers []instance.Server) []string {
	var all []string
	for _, server := range servers {
		all = append(all, server.PublicIP)
	}
	slices.Sort(all)
	return all
}

func running(servers []instance.Server) int {
	return len(slices.DeleteFunc(slices.Clone(servers), func(s instance.Server) bool { return s.State != instance.Running }))
}

// expectSettled checks that the group has exactly n running servers, that state says so, and that no work is marked as unfinished.
func (w workspace) expectSettled(n int) []instance.Server {
	w.t.Helper()
	members, state := w.members(), w.State(nodes)
	equal(w.t, "servers", len(members), n)
	equal(w.t, "running servers", running(members), n)
	equal(w.t, "current_size", state.Int("current_size"), n)
	var saved []string
	for i := range n {
		saved = append(saved, strings.TrimPrefix(state.Get(fmt.Sprintf("servers.%d.id", i)), "fr-par-1/"))
	}
	slices.Sort(saved)
	equal(w.t, "servers in state", saved, ids(members))
	for _, server := range members {
		for _, mark := range []string{"kubepool-creating", "kubepool-work/", "kubepool-leaving"} {
			if strings.Contains(strings.Join(server.Tags, " "), mark) {
				w.t.Errorf("server %s is still marked %s", server.Name, mark)
			}
		}
	}
	return members
}

// add makes a server as kops or an outside autoscaler would.
func (w workspace) add(spec instance.ServerSpec) instance.Server {
	w.t.Helper()
	if spec.Tags == nil {
		spec.Tags = []string{clusterTag, groupTag("nodes")}
	}
	server, err := w.Instance.AddServer(spec)
	w.Must(err)
	return server
}

// byHand calls the Instance API on a server.
func (w workspace) byHand(method, path, body string) {
	w.t.Helper()
	request, err := http.NewRequestWithContext(w.t.Context(), method, w.URL+"/instance/v1/zones/fr-par-1/servers/"+path, strings.NewReader(body))
	w.Must(err)
	request.Header.Set("X-Auth-Token", sim.SecretKey)
	request.Header.Set("Content-Type", "application/json")
	answer, err := http.DefaultClient.Do(request)
	w.Must(err)
	w.Must(answer.Body.Close())
	equal(w.t, method+" "+path, answer.StatusCode, http.StatusOK)
}

func (w workspace) grow(n int) {
	for range n {
		w.add(instance.ServerSpec{Name: fmt.Sprintf("nodes-%d", len(w.members()))})
	}
}

// balancer makes the cluster's as kops would, and gives the argument that names it.
func (w workspace) balancer(network string, addresses ...string) (balancer lb.Balancer, argument string) {
	w.t.Helper()
	balancer, err := w.LB.AddBalancer(lb.Spec{Name: "api.prod", Tags: []string{clusterTag, controlPlaneTag}, PrivateNetworkID: network, Listeners: lb.KopsListeners(addresses...)})
	w.Must(err)
	return balancer, fmt.Sprintf("load_balancer_id = %q", balancer.ID)
}

func (w workspace) expectBackends(balancer lb.Balancer, want ...string) {
	w.t.Helper()
	now, _ := w.LB.Balancer(balancer.ID)
	equal(w.t, "backends", len(now.Backends), 2)
	for _, backend := range now.Backends {
		equal(w.t, "addresses in "+backend.Name, backend.Addresses, slices.Sorted(slices.Values(want)))
	}
}

// holdLimits fails the test if, after any request, the running servers with the tag are under floor, or all of them over ceiling.
func (w workspace) holdLimits(tag string, floor, ceiling int) (stop func()) {
	var failed atomic.Bool
	return w.After(func(call core.Call) {
		if servers := w.Instance.Servers(tag); (running(servers) < floor || len(servers) > ceiling) && !failed.Swap(true) {
			w.t.Errorf("after %s %s: %d running of %d servers, outside %d to %d", call.Method, call.Path, running(servers), len(servers), floor, ceiling)
		}
	})
}

// killAt kills the provider once the first matching request has taken effect.
func (w workspace) killAt(fault core.Fault) {
	fault.Times, fault.AfterEffect, fault.Hang = 1, true, true
	w.AddFault(fault)
	w.Separate().After(func(call core.Call) {
		if call.Faulted {
			w.KillProvider()
		}
	})
}

// destroyAll destroys, and checks that nothing is left but the fixtures and what they hold.
func (w workspace) destroyAll(fixtures ...string) {
	w.t.Helper()
	w.Destroy()
	left := w.Inventory().Created()
	for _, item := range left {
		if !slices.Contains(fixtures, item.ID) && !slices.Contains(fixtures, item.Parent) {
			w.t.Errorf("left in the cloud: %s %q (%s) %v", item.Kind, item.Name, item.State, item.Tags)
		}
	}
	for _, id := range fixtures {
		if !slices.ContainsFunc(w.Inventory(), func(item core.Item) bool { return item.ID == id }) {
			w.t.Errorf("%s was not ours, and is gone", id)
		}
	}
}

// kubernetes gives the provider access to a cluster in which every running server has a Node.
func (w workspace) kubernetes() (*kubetest.Cluster, *kubetest.Kubelets) {
	cluster := kube.Cluster(w.t)
	w.connect(cluster)
	return cluster, cluster.RunKubelets(w.Sim)
}

func (w workspace) connect(cluster *kubetest.Cluster) {
	w.Provider("kubernetes = { config_path = %q }", w.Write("kubeconfig", cluster.Kubeconfig))
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	acctest.Equal(t, what, got, want)
}

// expectOnlyAnnouncements checks that the runs have written nothing but their announcement, and have withdrawn that.
func (w workspace) expectOnlyAnnouncements() {
	w.t.Helper()
	writes := w.Log().Writes()
	announcements := 0
	for _, call := range writes.Matching("PATCH", "*/servers/*") {
		if strings.Contains(call.Body, "kubepool-work/run=") {
			announcements++
		}
	}
	equal(w.t, "writes", len(writes), 2*announcements)
	for _, server := range w.Instance.Servers() {
		equal(w.t, "an announcement is left", strings.Contains(strings.Join(server.Tags, " "), "kubepool-work/run="), false)
	}
}

// Package exoscale_test drives the Exoscale resources, data sources and action through the real CLI.
package exoscale_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/exoscale"
)

const (
	cloudOnly = "rollout = { cloud_only = true }"
	large     = `instance_type = "standard.large"`

	groupID   = "aaaaaaaa-0000-4000-8000-000000000001"
	networkID = "aaaaaaaa-0000-4000-8000-000000000002"
	otherID   = "aaaaaaaa-0000-4000-8000-000000000003"
)

var (
	kube  kubetest.Server
	seeds atomic.Uint64
)

func TestMain(m *testing.M) {
	defer kube.Stop()
	m.Run()
}

// kind is one of the two resources.
type kind struct {
	name, clusterID string
	// noun is what messages call a member.
	noun string
	// required is the argument that only this kind needs, and networks its name for private networks.
	required, networks string
}

var (
	nodepool     = kind{"sks_nodepool", exoscale.ClusterID, "node", `cluster_id = "` + exoscale.ClusterID + `"`, "private_network_ids"}
	instancePool = kind{"instance_pool", "", "instance", fmt.Sprintf("template_id = %q", exoscale.UbuntuTemplateID), "network_ids"}
	kinds        = []kind{nodepool, instancePool}
)

func (k kind) address(label string) string { return "kubepool_exoscale_" + k.name + "." + label }

// pool writes a resource, one argument a line. The required ones have defaults.
func (k kind) pool(label string, arguments ...string) string {
	arguments = slices.Clone(arguments)
	for _, fallback := range []string{k.required, fmt.Sprintf("name = %q", label), `instance_type = "standard.medium"`} {
		name, _, _ := strings.Cut(fallback, "=")
		if !strings.Contains("\n"+strings.Join(arguments, "\n"), "\n"+name+"=") {
			arguments = append(arguments, fallback)
		}
	}
	return fmt.Sprintf("resource \"kubepool_exoscale_%s\" %q {\n%s\n}\n", k.name, label, strings.Join(arguments, "\n"))
}

func (k kind) importID(pool exoscale.Pool) string {
	return strings.TrimPrefix(k.clusterID+"/"+pool.ID+"@"+exoscale.Zone, "/")
}

func bounds(low, high int) string {
	return fmt.Sprintf("autoscaling = true\nmin_size = %d\nmax_size = %d", low, high)
}

type workspace struct {
	*acctest.Workspace
	kind
	t *testing.T
}

func newWorkspace(t *testing.T, k kind, modes core.Modes) workspace {
	return workspace{acctest.NewWith(t, sim.Options{Step: acctest.Step, Seed: seeds.Add(1), Modes: modes}), k, t}
}

func start(t *testing.T, k kind) workspace {
	t.Parallel()
	return newWorkspace(t, k, core.Modes{})
}

// both runs a test for each kind.
func both(t *testing.T, test func(*testing.T, workspace)) {
	t.Parallel()
	for _, k := range kinds {
		t.Run(k.name, func(t *testing.T) { test(t, start(t, k)) })
	}
}

// web configures the one pool of most tests.
func (w workspace) web(arguments ...string) workspace {
	w.Config(w.pool("web", arguments...))
	return w
}

func (w workspace) state() acctest.Instance { return w.State(w.address("web")) }

func (w workspace) get(path string) string { return w.state().Get(path) }

// only gives the cloud's one pool.
func (w workspace) only() exoscale.Pool {
	w.t.Helper()
	pools := w.Exoscale.Pools()
	if len(pools) != 1 {
		w.t.Fatalf("the cloud has %d pools, want 1: %+v", len(pools), pools)
	}
	return pools[0]
}

func (w workspace) addForeign(spec exoscale.PoolSpec) exoscale.Pool {
	w.t.Helper()
	spec.ClusterID = w.clusterID
	pool, err := w.Exoscale.AddPool(spec)
	w.Must(err)
	return pool
}

func named(name string, size int) exoscale.PoolSpec {
	return exoscale.PoolSpec{Spec: exoscale.Spec{Name: name}, Size: size}
}

func (w workspace) members() (ids []string) {
	for _, i := range w.Exoscale.Instances("web") {
		ids = append(ids, i.ID)
	}
	return ids
}

func (w workspace) count(match func(exoscale.Instance) bool) int {
	return len(slices.DeleteFunc(w.Exoscale.Instances("web"), func(i exoscale.Instance) bool { return !match(i) }))
}

func running(i exoscale.Instance) bool { return i.State == exoscale.StateRunning }

// expectSettled checks that the cloud has one pool of exactly n running members with no work left on it, and that state says so.
func (w workspace) expectSettled(n int) exoscale.Pool {
	w.t.Helper()
	pool := w.only()
	equal(w.t, "pool size", pool.Size, n)
	equal(w.t, "members", len(w.members()), n)
	equal(w.t, "running members", w.count(running), n)
	equal(w.t, "current_size", w.state().Int("current_size"), n)
	equal(w.t, "instances", w.state().Int("instances.#"), n)
	equal(w.t, "id", w.get("id"), pool.ID)
	for key := range pool.Labels {
		if strings.HasPrefix(key, "kubepool-") && key != "kubepool-owner" && key != "kubepool-inputs" {
			w.t.Errorf("the pool is still marked %s", key)
		}
	}
	return pool
}

// expectEvicted checks that n members have gone, each by name.
func (w workspace) expectEvicted(n int) {
	w.t.Helper()
	removals := slices.DeleteFunc(w.Exoscale.Removals(), func(r exoscale.Removal) bool { return r.Reason == exoscale.ScaledDown })
	equal(w.t, "members removed", len(removals), n)
	for _, removal := range removals {
		equal(w.t, "how "+removal.InstanceName+" went", removal.Reason, exoscale.Evicted)
	}
}

// holdLimits fails the test if, after any request, running members are under floor or all members over ceiling.
func (w workspace) holdLimits(floor, ceiling int) (stop func()) {
	var failed atomic.Bool
	return w.After(func(call core.Call) {
		if up, total := w.count(running), len(w.members()); (up < floor || total > ceiling) && !failed.Swap(true) {
			w.t.Errorf("after %s %s: %d running of %d members, outside %d to %d", call.Method, call.Path, up, total, floor, ceiling)
		}
	})
}

func (w workspace) destroyAll() {
	w.t.Helper()
	w.Destroy()
	w.ExpectEmptyCloud()
}

// cluster is a real API server in which every running member is a Node with one pod.
type cluster struct {
	*kubetest.Cluster
	*kubetest.Kubelets
	w workspace
}

// withKubernetes gives a node pool its access through SKS, and an instance pool through the provider.
func (w workspace) withKubernetes() cluster {
	c := cluster{Cluster: kube.Cluster(w.t), w: w}
	c.Kubelets = c.RunKubelets(w.Sim)
	c.OnJoin(func(m kubetest.Machine) { c.AddPod(m.Node, "on-"+m.ID, kubetest.InBudget(m.ID)) })
	if w.kind == nodepool {
		w.Must(w.Exoscale.SetKubeconfig(exoscale.ClusterID, []byte(c.Kubeconfig)))
	} else {
		w.Provider("kubernetes = { config_raw = %q }", c.Kubeconfig)
	}
	return c
}

// requireDrains fails the test if a member is ever removed while its pod runs.
func (c cluster) requireDrains() (stop func()) {
	return c.w.After(func(call core.Call) {
		if !call.IsWrite() {
			return
		}
		for _, removal := range c.w.Exoscale.Removals() {
			if pods := c.Pods(c.NodeOf(removal.InstanceID)); len(pods) > 0 && removal.Reason != exoscale.ScaledDown {
				c.w.t.Errorf("%s was removed by %s %s with %v on it", removal.InstanceName, call.Method, call.Path, pods)
			}
		}
	})
}

// expectTidy checks that removed members have no Node, and that the others bear no cordon or shield.
func (c cluster) expectTidy() {
	c.w.t.Helper()
	for _, removal := range c.w.Exoscale.Removals() {
		if c.Node(c.NodeOf(removal.InstanceID)) != nil {
			c.w.t.Errorf("the Node of %s is still there", removal.InstanceName)
		}
	}
	for _, m := range c.Sync() {
		if node := c.Node(m.Node); node == nil || node.Spec.Unschedulable || len(node.Annotations) > 0 {
			c.w.t.Errorf("the Node of %s is missing, cordoned or annotated: %+v", m.Name, node)
		}
	}
}

func (c cluster) evictions() int {
	return len(slices.DeleteFunc(c.Events(), func(e kubetest.Event) bool { return e.Kind != kubetest.Evicted }))
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	acctest.Equal(t, what, got, want)
}

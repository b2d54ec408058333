package contract_test

import (
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/exoscale"
)

// cluster is a real API server in which every running member is a Node with one pod.
type cluster struct {
	*kubetest.Cluster
	*kubetest.Kubelets
	pool *pool
}

// connect gives an SKS node pool its access through Exoscale's API, and the other kinds through the provider.
func (p *pool) connect(c *kubetest.Cluster) {
	if p.kind == poolkind.SKS {
		p.Must(p.Exoscale.SetKubeconfig(exoscale.ClusterID, []byte(c.Kubeconfig)))
		return
	}
	p.Provider("kubernetes = { config_raw = %q }", c.Kubeconfig)
}

// joinCluster also fails the test if a member ever begins to leave while its pod runs.
func (p *pool) joinCluster() cluster {
	c := cluster{Cluster: kube.Cluster(p.t), pool: p}
	c.Kubelets = c.RunKubelets(p.Sim)
	c.OnJoin(func(m kubetest.Machine) { c.AddPod(m.Node, "on-"+m.ID) })
	p.connect(c.Cluster)
	p.After(func(call core.Call) {
		if !call.IsWrite() {
			return
		}
		for _, member := range c.removed() {
			pods := c.Pods(c.NodeOf(member.ID))
			if len(pods) > 0 {
				p.t.Errorf("%s was removed by %s %s with %v on it", member.ID, call.Method, call.Path, pods)
			}
		}
	})
	return c
}

func (c cluster) removed() poolkind.Members {
	return c.pool.everyMember().Without(c.pool.members().In(poolkind.Starting, poolkind.Ready, poolkind.Failed))
}

func (c cluster) evictions() int {
	return len(slices.DeleteFunc(c.Events(), func(e kubetest.Event) bool { return e.Kind != kubetest.Evicted }))
}

// expectTidy checks that removed members have no Node, and that the others have no cordon or annotation.
func (c cluster) expectTidy() {
	c.pool.t.Helper()
	for _, member := range c.removed() {
		if c.Node(c.NodeOf(member.ID)) != nil {
			c.pool.t.Errorf("the Node of %s is still there", member.ID)
		}
	}
	for _, machine := range c.Sync() {
		node := c.Node(machine.Node)
		if node == nil || node.Spec.Unschedulable || len(node.Annotations) > 0 {
			c.pool.t.Errorf("the Node of %s is missing, cordoned or annotated: %+v", machine.Name, node)
		}
	}
}

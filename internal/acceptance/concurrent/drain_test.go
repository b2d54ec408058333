package concurrent_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/exoscale"
)

// joinCluster gives an Exoscale pool a real API server, in which every running member is a Node with one pod.
func (p *pool) joinCluster() (*kubetest.Cluster, *kubetest.Kubelets) {
	cluster := kube.Cluster(p.t)
	kubelets := cluster.RunKubelets(p.Sim)
	kubelets.OnJoin(func(m kubetest.Machine) { cluster.AddPod(m.Node, "on-"+m.ID) })
	if p.kind == poolkind.SKS {
		p.Must(p.Exoscale.SetKubeconfig(exoscale.ClusterID, []byte(cluster.Kubeconfig)))
	} else {
		p.Provider("kubernetes = { config_raw = %q }", cluster.Kubeconfig)
	}
	return cluster, kubelets
}

func TestTheNextApplyLiftsTheCordonOfAKilledEvictAction(t *testing.T) {
	acctest.Needs(t, "1.14", "")
	onKinds(t, exoscaleKinds, func(t *testing.T, p *pool) {
		cluster, kubelets := p.joinCluster()
		p.configure(poolkind.Config{Size: poolkind.AutoscaledFrom(3, 1, 5), UsesKubernetes: true}).Apply()
		members := p.members()
		node := kubelets.Sync()[0].Node

		operator := p.Sibling().Separate().Config(acctest.Example(t, "actions/kubepool_exoscale_evict/action.tf"))
		operator.Write("provider.tf", acctest.ReadFile(t, p.Dir, "provider.tf"))
		operator.Write("terraform.tfvars", fmt.Sprintf("cluster_id = %q\npool_id = %q\ninstances = [%q]\n",
			p.Exoscale.Pools()[0].ClusterID, members[0].GroupID, members[0].ID))
		cluster.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if strings.HasSuffix(r.URL.Path, "/eviction") {
				operator.KillProvider()
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			next.ServeHTTP(w, r)
		})
		killed := operator.TryApply("-invoke=action.kubepool_exoscale_evict.this")
		cluster.Intercept(nil)
		if !killed.Failed || !cluster.Node(node).Spec.Unschedulable {
			t.Fatalf("want a killed action that leaves a cordon; %s", killed)
		}

		p.Settle()
		p.Plan().ExpectChange(p.address, "update")
		p.ApplyPlan()
		acctest.Equal(t, "the Node is cordoned", cluster.Node(node).Spec.Unschedulable, false)
		acctest.Equal(t, "the Node's annotations", cluster.Node(node).Annotations, nil)
		acctest.Equal(t, "members", p.members(), members)
		p.expectSettled(3, small)
	})
}

func TestTheOnlyMemberOfAnUnfinishedCreateIsDrainedBeforeItGoes(t *testing.T) {
	onKinds(t, exoscaleKinds, func(t *testing.T, p *pool) {
		cluster, kubelets := p.joinCluster()
		c := poolkind.Config{Size: poolkind.Fixed(1), UsesKubernetes: true}
		applyUntilKilled(t, p.configure(c).Workspace, func() bool { return len(p.members()) == 1 })
		p.Settle()
		node := kubelets.Sync()[0].Node
		acctest.Equal(t, "pods on the member", len(cluster.Pods(node)), 1)

		hold(t, p.Workspace, func() error {
			if len(p.ready()) == 0 && len(cluster.Pods(node)) > 0 {
				return errors.New("the member went while its pod was running")
			}
			return nil
		})
		p.configure(c.Sized(poolkind.Fixed(0))).Apply()
		p.expectSettled(0, small)
	})
}

package workloads_test

import (
	"slices"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/blueprint"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubeapi"
)

// useRole gives the provider a credential that has every permission of an apply, except those that are named.
func (p *pool) useRole(without ...string) {
	var rules []rbacv1.PolicyRule
	for _, permission := range kubeapi.ApplyPermissions() {
		if !slices.Contains(without, permission.String()) {
			rules = append(rules, kubetest.Allow(permission.Group, permission.Resource, permission.Verb))
		}
	}
	p.UseKubeconfig(p.Cluster.KubeconfigWith(rules...))
}

func TestTheDocumentedClusterRoleIsEnoughForARollout(t *testing.T) {
	p := newPool(t, poolkind.Kops, 2)
	running := p.deploy(blueprint.Agent("agent"), blueprint.Quorum("db", 2), blueprint.Ingress("ingress", 2), blueprint.Single("admin"))
	p.useRole()

	result := p.roll(patient).Apply().ExpectWarning("5 pods of 3 workloads will move")

	p.expectNoMention(result, "credential")
	running.ExpectPace()
	acctest.Equal(t, "undetached volumes", p.Kubelets.Report().UndetachedVolumes, nil)
	p.expectReplaced()
}

func TestACredentialThatLacksVerbsGetsOneErrorWithThemAllBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	others := []string{"watch pods", "create pods/eviction", "patch deployments.apps"}
	for name, reads := range map[string][]string{
		"no volumes":     {"list persistentvolumes", "list volumeattachments.storage.k8s.io"},
		"not even Nodes": {"list nodes"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPool(t, poolkind.InstancePool, 1)
			p.run("shop", 2, "500m")
			missing := slices.Concat(reads, others)
			p.useRole(missing...)
			p.ResetLog()

			p.roll(patient).Plan().ExpectWarning(append(reads, "could not be checked", "ClusterRole")...)
			result := p.TryApplyPlan().ExpectError(missing...)

			acctest.Equal(t, "errors", result.Count("error"), 1)
			acctest.Equal(t, "cordons and evictions", p.Cluster.Events(), nil)
			p.ExpectNoWrites()
			p.expectUntouched()
		})
	}
}

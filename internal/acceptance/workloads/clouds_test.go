package workloads_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/exoscale"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

func TestAKapsuleRolloutNeitherAsksForTheAdminTokenNorRelabelsNodes(t *testing.T) {
	p := newPool(t, poolkind.Kapsule, 3)
	web := p.run("web", 3, "100m")
	first := map[string]map[string]string{}
	stop := p.Watch(func() error {
		for _, pool := range p.Kapsule.Pools() {
			labels, _ := kapsule.ReadTags(pool.Tags)
			if first[pool.ID] == nil {
				first[pool.ID] = labels
			}
			if !maps.Equal(labels, first[pool.ID]) {
				return fmt.Errorf("the labels of %s went from %v to %v", pool.Name, first[pool.ID], labels)
			}
		}
		return nil
	})

	p.roll(patient).Apply()

	p.Must(stop())
	p.expectReplaced()
	p.expectNeverUnder(2, web)
	downloads := p.Log().Matching("GET", "*/kubeconfig")
	acctest.Equal(t, "a kubeconfig was downloaded", len(downloads) > 0, true)
	for _, call := range downloads {
		acctest.Equal(t, "redacted, in "+call.Query, strings.Contains(call.Query, "redacted=true"), true)
	}
}

func TestAnUpgradeOfAPinnedNodePoolGoesByTheKubeletsVersion(t *testing.T) {
	p := newPool(t, poolkind.SKS, 2)
	web := p.run("web", 2, "100m")
	p.Must(p.Exoscale.PinTemplate(p.Exoscale.Pools()[0].ID))
	p.Must(p.Exoscale.SetClusterVersion(exoscale.ClusterID, "1.36.0"))

	p.Configure(p.original.Rolling(patient+", upgrade = true")).TryApply().ExpectError("A new node has the old version", "pinned")
	p.expectKept()
	p.expectNoEvictions()

	p.Must(p.SetMode("exoscale_pinned_version", "cluster"))
	p.Apply()
	for _, node := range p.Cluster.WaitForNodes(2) {
		acctest.Equal(t, "version of "+node.Name, node.Status.NodeInfo.KubeletVersion, "v1.36.0")
	}
	p.expectNeverUnder(1, web)
}

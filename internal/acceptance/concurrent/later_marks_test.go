package concurrent_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/exoscale"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

// laterKey is a mark that only a later version of the provider knows.
const laterKey = "kubepool-later"

func TestAKapsulePoolKeepsTheMarksOfALaterVersion(t *testing.T) {
	p := newPool(t, poolkind.Kapsule)
	settings := func(size int, key string) poolkind.Config {
		c := sized(size)
		c.Extra = fmt.Sprintf(`tags = [%[1]q]
labels = { %[1]s = "1" }
taints = [{ key = %[1]q, effect = "NoSchedule" }]
startup_taints = [{ key = "startup-%[1]s", effect = "NoSchedule" }]`, key)
		return c
	}
	p.configure(settings(2, "a")).Apply()
	id, taint := p.cloud.Groups()[0].ID, kapsule.Taint{Key: laterKey, Value: "1", Effect: "PreferNoSchedule"}
	p.Must(p.Kapsule.EditPool(id, func(pool *kapsule.Pool) {
		pool.Tags, pool.Labels[laterKey] = append(pool.Tags, laterKey+"=1"), "1"
		pool.Taints, pool.StartupTaints = append(pool.Taints, taint), append(pool.StartupTaints, taint)
	}))
	p.ExpectEmptyPlan()

	p.configure(settings(1, "b")).Apply()
	pool, _ := p.Kapsule.Pool(id)
	acctest.Equal(t, "the later tag", slices.Contains(pool.Tags, laterKey+"=1"), true)
	acctest.Equal(t, "the later label", pool.Labels[laterKey], "1")
	acctest.Equal(t, "the later taint", slices.Contains(pool.Taints, taint), true)
	acctest.Equal(t, "the later startup taint", slices.Contains(pool.StartupTaints, taint), true)
	expectNoRunMarked(t, p.Workspace)
	p.ExpectEmptyPlan()
}

func TestAnExoscalePoolKeepsTheMarksOfALaterVersion(t *testing.T) {
	onKinds(t, exoscaleKinds, func(t *testing.T, p *pool) {
		c := sized(1)
		p.configure(c).Apply()
		var taints map[string]exoscale.Taint
		if p.kind == poolkind.SKS {
			taints = map[string]exoscale.Taint{laterKey: {Value: "1", Effect: "PreferNoSchedule"}}
		}
		p.Must(p.Exoscale.EditPool(poolkind.DefaultName, func(spec *exoscale.Spec) { spec.Labels[laterKey], spec.Taints = "1", taints }))
		p.ExpectEmptyPlan()

		c.Extra = `labels = { a = "b" }`
		p.configure(c.On(medium)).Apply()
		pool, _ := p.Exoscale.Pool(p.cloud.Groups()[0].ID)
		acctest.Equal(t, "the later label", pool.Labels[laterKey], "1")
		acctest.Equal(t, "taints", pool.Taints, taints)
		acctest.Equal(t, "the marks that are left", p.cloud.Marks(), []string{"kubepool-inputs", laterKey, "kubepool-owner"})
		p.ExpectEmptyPlan()
	})
}

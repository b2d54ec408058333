package workloads_test

import (
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

func TestARolloutGoesOnWithTheOneSpareMachineOfAQuota(t *testing.T) {
	t.Parallel()
	type cloud struct {
		kind  *poolkind.Kind
		modes core.Modes
	}
	for name, cloud := range map[string]cloud{
		"kapsule refuses":                {poolkind.Kapsule, core.Modes{PoolShortage: "refuse"}},
		"kapsule warns":                  {poolkind.Kapsule, core.Modes{PoolShortage: "warning"}},
		"kapsule fails a node":           {poolkind.Kapsule, core.Modes{PoolShortage: "creation_error"}},
		"kops":                           {kind: poolkind.Kops},
		"sks refuses":                    {poolkind.SKS, core.Modes{ExoscaleOverQuota: core.OutcomeRefuse}},
		"sks accepts":                    {poolkind.SKS, core.Modes{ExoscaleOverQuota: core.OutcomeAccept}},
		"instance pool fails afterwards": {poolkind.InstancePool, core.Modes{ExoscaleOverQuota: core.OutcomeFailOperation}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := cloud.kind.NewBedWith(t, &planes, sim.Options{Step: acctest.Step, Modes: cloud.modes})
			p := createPool(t, b, poolkind.Config{Machine: poolkind.Medium, Size: poolkind.Fixed(4)})
			shop := p.run("shop", 4, "1200m")
			p.Pool.SetQuota(5)

			result := p.roll(patient + ", max_surge = 2").Apply()

			p.expectNoMention(result, "max_surge = 0")
			p.expectNeverUnder(3, shop)
			p.expectReplaced()
		})
	}
}

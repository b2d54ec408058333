package kapsulepool

import (
	"context"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/kapsule"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/pools"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

func (m *model) Validate(ctx context.Context) []problem.Problem {
	problems := m.CheckArguments(ctx, scaling.DefaultPolicy())
	problems = append(problems, m.checkRollout()...)
	problems = slices.Concat(problems, m.checkRegions(), m.checkZones(ctx), m.checkFallbacks(), pools.CheckUserData(m.UserData, m.UserDataWO, m.UserDataWOVersion))
	problems = append(problems, checkTaints(ctx, "taints", m.Taints)...)
	problems = append(problems, checkTaints(ctx, "startup_taints", m.StartupTaints)...)
	userDataBytes := 0
	for _, value := range m.userData() {
		userDataBytes += len(value)
	}
	if userDataBytes > pools.MaxUserDataBytes {
		problems = append(problems, problem.Errorf("", "Too much user_data",
			"It has %d bytes and the limit is %d. Have the nodes fetch large files instead.", userDataBytes, pools.MaxUserDataBytes))
	}
	return problems
}

func (m *model) checkRollout() []problem.Problem {
	var problems []problem.Problem
	grace, drain := values.Duration(m.GracePeriod, 0), values.Duration(m.RolloutText("drain_timeout"), 0)
	for attribute, d := range map[string]time.Duration{"max_termination_grace_period": grace, "rollout.drain_timeout": drain} {
		if d > kapsule.MaxGracePeriod || d%time.Second != 0 {
			problems = append(problems, problem.Errorf(attribute, "Invalid "+attribute, `Kapsule drains a node for up to "1h", in whole seconds, and this is %s. Choose a time within that.`, d))
		}
	}
	if grace != 0 && drain != 0 && grace != drain {
		problems = append(problems, problem.Errorf("max_termination_grace_period", "Conflicting drain timeouts",
			"On Kapsule, this (%s) and rollout.drain_timeout (%s) are one setting. Remove either.", grace, drain))
	}
	return problems
}

func (m *model) checkRegions() []problem.Problem {
	var problems []problem.Problem
	region := m.statedRegion()
	network, _ := scaleway.ParseID(m.PrivateNetworkID.ValueString())
	regions := map[string]scw.Region{
		"region": scw.Region(m.Region.ValueString()), "zone": scaleway.RegionOf(scw.Zone(m.Zone.ValueString())), "private_network_id": network.Region(),
	}
	for _, zone := range values.Strings(m.Zones) {
		if named := scaleway.RegionOf(scw.Zone(zone)); named != region {
			regions["zones"] = named
		}
	}
	for attribute, named := range regions {
		if named != "" && region != "" && named != region && scaleway.CheckRegion(string(named)) == nil {
			problems = append(problems, problem.Errorf(attribute, "Not in the cluster's region",
				"The cluster is in %s, and %s names a place in %s. A pool lies in its cluster's region: correct or remove %[2]s.", region, attribute, named))
		}
	}
	return problems
}

func checkTaints(ctx context.Context, attribute string, set types.Set) []problem.Problem {
	taints := taintsOf(set)
	for i := 1; i < len(taints) && values.Known(ctx, set); i++ {
		if taints[i].Key == taints[i-1].Key && taints[i].Effect == taints[i-1].Effect {
			return []problem.Problem{problem.Errorf(attribute, "Repeated taint",
				"Key %q has the effect %s twice, and Kubernetes allows it once. Remove one of them.", taints[i].Key, taints[i].Effect)}
		}
	}
	return nil
}

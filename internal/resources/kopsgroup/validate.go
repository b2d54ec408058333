package kopsgroup

import (
	"context"

	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops/group"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/pools"
)

func (m *model) Validate(ctx context.Context) []problem.Problem {
	defaults := group.DefaultPolicy(m.role())
	if m.Role.IsUnknown() {
		defaults.MaxUnavailable.Value = 1 // it may be the control plane's
	}
	problems := append(m.CheckArguments(ctx, defaults), m.checkUserData()...)
	if kops.IsKapsuleNode(m.allTags()) {
		problems = append(problems, problem.Errorf("tags", "These tags belong to a Kapsule node",
			"A server with them would be taken for one, and never counted as a member of the group. Remove the tag that starts with kapsule=."))
	}
	if m.role() == kops.RoleControlPlane {
		problems = append(problems, m.checkControlPlane()...)
	}
	if m.role() == kops.RoleBastion && m.policy().Strategy == scaling.BlueGreen {
		problems = append(problems, problem.Errorf("rollout.strategy", "A bastion cannot be rolled out blue-green",
			`It is no Kubernetes Node, so it has no pods to move. Use "rolling".`))
	}
	if m.DeleteAttachedVolumes.ValueBool() && m.policy().Strategy == scaling.Recreate {
		problems = append(problems, problem.Errorf("delete_attached_volumes", "A change of machine would delete data",
			`With strategy = "recreate", a new image or type destroys the group, and so every volume attached to it. Turn off one of the two.`))
	}
	if m.PublicIP.ValueString() == group.NoIP && m.LoadBalancerID.ValueString() != "" && !m.PrivateNetworkID.IsUnknown() && m.PrivateNetworkID.ValueString() == "" {
		problems = append(problems, problem.Errorf("load_balancer_id", "The members have no address",
			`With public_ip = "none" the load balancer can only reach them over a private network. Set private_network_id, or give them a public address.`))
	}
	return problems
}

// checkUserData points at no attribute that holds user data, because Terraform would quote its line.
func (m *model) checkUserData() []problem.Problem {
	if size := len(m.userData()); size > pools.MaxUserDataBytes {
		return []problem.Problem{problem.Errorf("", "Too much user data",
			"It has %d bytes and the limit is %d. Have the servers fetch large files instead.", size, pools.MaxUserDataBytes)}
	}
	return pools.CheckUserData(m.UserData, m.UserDataWO, m.UserDataWOVersion)
}

func (m *model) checkControlPlane() []problem.Problem {
	var problems []problem.Problem
	size, policy := m.SizeRule(), m.policy()
	most, attribute := size.Size, "size"
	switch {
	case size.Autoscaling:
		most, attribute = size.Max, "max_size"
	case m.Size.IsNull():
		most, attribute = size.Min, "min_size"
	}
	if most != nil && *most > 1 && !m.Autoscaling.IsUnknown() {
		problems = append(problems, problem.Errorf(attribute, "A control-plane group has one server",
			"Its etcd volumes attach to one server at a time. For high availability, add more groups of one server each."))
	}
	if policy.MaxSurge.Value > 0 {
		problems = append(problems, problem.Errorf("rollout.max_surge", "The control plane cannot surge",
			"A new server needs the old one's etcd volumes, so the two cannot overlap. Remove max_surge."))
	}
	if policy.Strategy == scaling.BlueGreen {
		problems = append(problems, problem.Errorf("rollout.strategy", "The control plane cannot be rolled out blue-green",
			`A new server needs the old one's etcd volumes, so the two cannot run side by side. Use "rolling".`))
	}
	if policy.Strategy == scaling.Recreate {
		problems = append(problems, problem.Errorf("rollout.strategy", "The control plane cannot be recreated",
			`Terraform would destroy all its groups at once. Use "rolling", which takes one at a time, or "manual".`))
	}
	return problems
}

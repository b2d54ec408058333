package exoscalepool

import (
	"context"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/kubepool/terraform-provider-kubepool/internal/exoscale"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/adopt"
)

// officialPool is what the official resources' state holds that a refresh cannot find, or would spell another way.
type officialPool struct {
	ID           string            `json:"id"`
	Zone         string            `json:"zone"`
	ClusterID    string            `json:"cluster_id"`
	InstanceType string            `json:"instance_type"`
	UserData     string            `json:"user_data"`
	Labels       map[string]string `json:"labels"`
	// SecurityGroups holds the cluster's default group only if the configuration lists it, which a refresh cannot tell.
	SecurityGroups []string `json:"security_group_ids"`
	// MaxPods may hold the kubelet's default, which the API need not report.
	MaxPods int64 `json:"kubelet_max_pods"`
}

func (r *poolResource) MoveState(context.Context) []resource.StateMover {
	return []resource.StateMover{adopt.From(r.officialType, func(ctx context.Context, source officialPool, resp *resource.MoveStateResponse) {
		ref := exoscale.Ref{Zone: source.Zone, ClusterID: strings.ToLower(source.ClusterID), ID: strings.ToLower(source.ID)}
		if ref.Check(r.nodepool) != nil || ref.Zone == "" || ref.IsNodepool() != r.nodepool {
			resp.Diagnostics.AddError("Cannot move from "+r.officialType,
				fmt.Sprintf("Its state does not locate a pool: it gives %q. Refresh it with the Exoscale provider first.", ref))
			return
		}
		resp.Diagnostics.Append(seed(ctx, ref, ownership.FromLabels(source.Labels), &resp.TargetState, resp.TargetIdentity)...)
		for name, value := range map[string]string{"instance_type": source.InstanceType, "user_data": source.UserData} {
			if value != "" {
				resp.Diagnostics.Append(resp.TargetState.SetAttribute(ctx, path.Root(name), value)...)
			}
		}
		if len(source.SecurityGroups) > 0 {
			resp.Diagnostics.Append(resp.TargetState.SetAttribute(ctx, path.Root("security_group_ids"), source.SecurityGroups)...)
		}
		if r.nodepool && source.MaxPods > 0 {
			resp.Diagnostics.Append(resp.TargetState.SetAttribute(ctx, path.Root("kubelet_max_pods"), source.MaxPods)...)
		}
	})}
}

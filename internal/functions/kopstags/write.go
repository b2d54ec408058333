// Package kopstags is the functions kops_tags and parse_kops_tags.
package kopstags

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/function"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/check"
)

type write struct{}

// New makes kops_tags.
func New() function.Function { return write{} }

func (write) Metadata(_ context.Context, _ function.MetadataRequest, resp *function.MetadataResponse) {
	resp.Name = "kops_tags"
}

func (write) Definition(_ context.Context, _ function.DefinitionRequest, resp *function.DefinitionResponse) {
	resp.Definition = function.Definition{
		Summary: "kops's tags, for use on other resources",
		MarkdownDescription: "Gives the tags by which kops 1.27 and later knows an object on Scaleway. " +
			"`kops delete cluster` deletes what bears them, and a server with the tags of a `kubepool_kops_instance_group` becomes a member of that group.",
		Parameters: []function.Parameter{
			function.StringParameter{Name: "cluster_name", MarkdownDescription: "The cluster's name."},
			function.StringParameter{Name: "instance_group", AllowNullValue: true, MarkdownDescription: "The group's name, or null for none."},
			function.StringParameter{Name: "role", AllowNullValue: true, MarkdownDescription: "`Node`, `ControlPlane` (or `Master`), `APIServer` or `Bastion`, or null for none."},
		},
		VariadicParameter: function.StringParameter{Name: "etcd_cluster", AllowNullValue: true, MarkdownDescription: "For an etcd volume, its one etcd cluster, such as `main`."},
		Return:            function.ListReturn{ElementType: types.StringType},
	}
}

func (write) Run(ctx context.Context, req function.RunRequest, resp *function.RunResponse) {
	var cluster, group, role, etcd types.String
	var rest []types.String
	if resp.Error = req.Arguments.Get(ctx, &cluster, &group, &role, &rest); resp.Error != nil {
		return
	}
	if len(rest) > 1 {
		resp.Error = function.NewArgumentFuncError(3, "a volume belongs to one etcd cluster; give at most four arguments")
		return
	}
	if len(rest) == 1 {
		etcd = rest[0]
	}
	rules := []check.Rule{kops.CheckClusterName, kops.CheckGroupName, check.OneOf(kops.Roles()...), kops.CheckEtcdName}
	for position, argument := range []types.String{cluster, group, role, etcd} {
		if position > 0 && argument.ValueString() == "" {
			continue
		}
		if err := rules[position](argument.ValueString()); err != nil {
			resp.Error = function.NewArgumentFuncError(int64(position), err.Error())
			return
		}
	}
	id := kops.Identity{Cluster: cluster.ValueString(), Group: group.ValueString(), Role: kops.ParseRole(role.ValueString()), Etcd: etcd.ValueString()}
	resp.Error = resp.Result.Set(ctx, id.Tags())
}

package kopscluster

import (
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"

	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/check"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/computed"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/status"
)

func sourceSchema() schema.Schema {
	id, name := computed.String("`zone/uuid`."), computed.String("Its name.")
	owner := computed.String("The `owner_id` of the kubepool resource that has marked it. An imported object has none until it is first written to.")
	server := computed.Attributes{
		"id": id, "name": name, "owner_id": owner,
		"provider_id":  computed.String("`scaleway://instance/<zone>/<uuid>`."),
		"node_type":    computed.String("Its type."),
		"state":        computed.String("Its state, such as `running`."),
		"role":         computed.String("Its role. A server with no role tag is a `Node`, unless it has the name that kops 1.26 gave the control plane."),
		"public_ip":    computed.String("Public IPv4 address."),
		"private_ip":   computed.String("IPv4 address on its first private network."),
		"needs_update": computed.Bool("Whether kops has tagged it for a rolling update."),
		"legacy_tags":  computed.Bool("Whether it has only the tags of kops 1.26, which later releases do not see."),
	}
	return schema.Schema{
		MarkdownDescription: "All that belongs to a kops cluster in one zone and project, under the current tag scheme or that of kops 1.26. " +
			"Names and tags are compared exactly, and Kapsule nodes are left out. Each list is sorted by name.",
		Attributes: computed.Attributes{
			"cluster_name": schema.StringAttribute{Required: true, Validators: check.Required(kops.CheckClusterName), MarkdownDescription: "The cluster's name."},
			"zone":         schema.StringAttribute{Optional: true, Computed: true, Validators: check.Optional(scaleway.CheckZone), MarkdownDescription: "Defaults to the provider's."},
			"project_id":   schema.StringAttribute{Optional: true, Computed: true, Validators: check.Optional(scaleway.CheckProjectID), MarkdownDescription: "Defaults to the provider's."},

			"instance_groups": computed.Objects("The groups that have servers.", computed.Attributes{
				"name": name, "role": computed.String("The role of its servers; null if they disagree."), "servers": computed.Objects("Its servers.", server),
				"rollout_status": status.ForDataSource(),
			}),
			"ungrouped_servers": computed.Objects("Servers with the cluster's tag and no group's.", server),
			"volumes": computed.Objects("Volumes with the cluster's tag. kops does not tag root volumes.", computed.Attributes{
				"id": id, "name": name, "owner_id": owner,
				"api":            computed.String("`block` or `instance`."),
				"type":           computed.String("Such as `sbs_5k` or `l_ssd`."),
				"size":           computed.Int("In bytes."),
				"state":          computed.String("Its state, in its API's words."),
				"server_id":      computed.String("`zone/uuid` of the server that holds it."),
				"instance_group": computed.String("The group that its tags name."),
				"etcd_cluster":   computed.String("The etcd cluster that its tags name."),
			}),
			"load_balancers": computed.Objects("The API load balancers: those with the cluster's tag, and kops's name or role.", computed.Attributes{
				"id": id, "name": name, "owner_id": owner,
				"type":              computed.String("Such as `LB-S`."),
				"status":            computed.String("Its status, such as `ready`."),
				"ip_address":        computed.String("Its public IPv4 address."),
				"backend_addresses": computed.Strings("The addresses that are in any of its backends."),
			}),
			"ssh_keys": computed.Objects("Keys with the name that kops gives them. It needs read access to SSH keys; without that it is null, with a warning.", computed.Attributes{
				"id": computed.String("Its UUID."), "name": name, "public_key": computed.String("The key, without its comment."),
			}),
			"api_addresses": computed.Strings("The public addresses of the API load balancers."),
			"orphans": computed.Objects("Volumes and addresses with the cluster's tag that are attached to nothing. An etcd volume is among them whenever its server is missing.", computed.Attributes{
				"id": id, "owner_id": owner,
				"kind":         computed.String("`volume`, `server_address` or `load_balancer_address`."),
				"name":         computed.String("A volume's name, or the address itself."),
				"etcd_cluster": computed.String("Set on a volume that holds etcd data."),
			}),
		},
	}
}

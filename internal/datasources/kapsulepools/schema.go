package kapsulepools

import (
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"

	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/check"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/computed"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/status"
)

func sourceSchema() schema.Schema {
	return schema.Schema{
		MarkdownDescription: "The pools of a Kapsule cluster, whoever made them, with the price and resources of their nodes. What the source does not tell is null.\n\n" +
			"Node specs come from the routes that cluster-autoscaler uses, the current one first and then the older one. " +
			"Scaleway does not document them and may refuse an ordinary key; the public catalog then stands in, and `specs.source` says so. " +
			"Those routes have been tried against the simulator only, never a live account.",
		Attributes: map[string]schema.Attribute{
			"cluster_id": schema.StringAttribute{
				Optional: true, Validators: check.Optional(check.ScalewayID),
				MarkdownDescription: "The cluster, as a UUID or `region/uuid`. Defaults to `CLUSTER_ID` or the provider's cloud-config file.",
			},
			"region":           schema.StringAttribute{Optional: true, Validators: check.Optional(scaleway.CheckRegion), MarkdownDescription: "The region of a bare ID. Defaults to the provider's."},
			"autoscaling_only": schema.BoolAttribute{Optional: true, MarkdownDescription: "List only the pools that autoscale. Defaults to false."},
			"pools": computed.Objects("The pools, by name.", computed.Attributes{
				"id":             computed.String("`region/uuid` of the pool."),
				"name":           computed.String("Its name at Scaleway. After a rollout it has a suffix; the label `kubepool-name` does not."),
				"node_type":      computed.String("Its type, spelled like `PRO2-XXS`, or `external`."),
				"zone":           computed.String("The zone of its nodes."),
				"status":         computed.String("Kapsule's status, such as `ready`, `scaling` or `warning`."),
				"error_message":  computed.String("Kapsule's last error for the pool."),
				"version":        computed.String("Its Kubernetes version."),
				"autoscaling":    computed.Bool("Whether the autoscaler resizes it."),
				"autohealing":    computed.Bool("Whether Kapsule replaces its unhealthy nodes."),
				"size":           computed.Int("The number of nodes that it aims for now."),
				"min_size":       computed.Int("The autoscaler's floor."),
				"max_size":       computed.Int("The autoscaler's ceiling."),
				"tags":           computed.Strings("Its tags, sorted, without the provider's own."),
				"created_at":     computed.String("When it was created."),
				"updated_at":     computed.String("When it last changed."),
				"rollout_status": status.ForDataSource(),
				"specs":          computed.Object("What one of its nodes is like.", specsAttributes()),
			}),
		},
	}
}

func specsAttributes() computed.Attributes {
	resources := computed.Attributes{
		"cpu":           computed.Number("Cores."),
		"memory":        computed.Int("Memory in bytes."),
		"local_storage": computed.Int("Ephemeral storage, which is on the root volume, in bytes."),
	}
	return computed.Attributes{
		"source":       computed.String("`autoscaler` when cluster-autoscaler's routes described the pool, and otherwise `catalog`."),
		"hourly_price": computed.Number("List price of one node for an hour; null for an external or withdrawn type."),
		"currency":     computed.String("`EUR`, or null when there is no price."),
		"capacity":     computed.Object("All that the machine has.", resources),
		"allocatable":  computed.Object("What pods may use, as the autoscaler's routes report it. With the `catalog` source each figure is null.", resources),
		"max_pods":     computed.Int("Pod slots. With the `catalog` source it is known only when the pool sets the kubelet argument `maxPods`."),
		"gpu":          computed.Int("Number of GPUs."),
		"gpu_label":    computed.String("The label by which cluster-autoscaler knows a GPU node. Null with no GPU, and with the `catalog` source."),
		"labels":       computed.StringMap("Node labels: the pool's `labels`, those that its tags give (`a=b`, `noprefix=a=b`), and its ID and name. Where both name a key, `labels` wins over a tag."),
		"taints": computed.Objects("Node taints, by key: the pool's `taints` and those that its `taint=` tags give. Startup taints are left out.", computed.Attributes{
			"key":    computed.String("The key."),
			"value":  computed.String("The value, which may be empty."),
			"effect": computed.String("`NoSchedule`, `PreferNoSchedule` or `NoExecute`."),
		}),
	}
}

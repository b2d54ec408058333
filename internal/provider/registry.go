package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/function"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/kubepool/terraform-provider-kubepool/internal/actions/exoscaleevict"
	"github.com/kubepool/terraform-provider-kubepool/internal/actions/kapsulenode"
	"github.com/kubepool/terraform-provider-kubepool/internal/actions/kopsdeleteserver"
	"github.com/kubepool/terraform-provider-kubepool/internal/actions/kopsvolume"
	"github.com/kubepool/terraform-provider-kubepool/internal/datasources/exoscalepools"
	"github.com/kubepool/terraform-provider-kubepool/internal/datasources/exoscalequota"
	"github.com/kubepool/terraform-provider-kubepool/internal/datasources/exoscaletypes"
	"github.com/kubepool/terraform-provider-kubepool/internal/datasources/kapsulenodes"
	"github.com/kubepool/terraform-provider-kubepool/internal/datasources/kapsulepools"
	"github.com/kubepool/terraform-provider-kubepool/internal/datasources/kopscluster"
	"github.com/kubepool/terraform-provider-kubepool/internal/datasources/nodeidentity"
	"github.com/kubepool/terraform-provider-kubepool/internal/datasources/nodetypes"
	"github.com/kubepool/terraform-provider-kubepool/internal/datasources/poolsizing"
	"github.com/kubepool/terraform-provider-kubepool/internal/datasources/scaleupplan"
	"github.com/kubepool/terraform-provider-kubepool/internal/functions/kopstags"
	"github.com/kubepool/terraform-provider-kubepool/internal/functions/nodeprice"
	"github.com/kubepool/terraform-provider-kubepool/internal/functions/parseproviderid"
	"github.com/kubepool/terraform-provider-kubepool/internal/resources/exoscalepool"
	"github.com/kubepool/terraform-provider-kubepool/internal/resources/kapsulepool"
	"github.com/kubepool/terraform-provider-kubepool/internal/resources/kopsbalancer"
	"github.com/kubepool/terraform-provider-kubepool/internal/resources/kopsetcdvolume"
	"github.com/kubepool/terraform-provider-kubepool/internal/resources/kopsgroup"
	"github.com/kubepool/terraform-provider-kubepool/internal/resources/kopssshkey"
)

func (*kubepool) Resources(context.Context) []func() resource.Resource {
	return []func() resource.Resource{
		exoscalepool.NewInstancePool,
		exoscalepool.NewNodepool,
		kapsulepool.New,
		kopsbalancer.New,
		kopsetcdvolume.New,
		kopsgroup.New,
		kopssshkey.New,
	}
}

func (*kubepool) DataSources(context.Context) []func() datasource.DataSource {
	return []func() datasource.DataSource{
		exoscalepools.New,
		exoscalequota.New,
		exoscaletypes.New,
		kapsulenodes.New,
		kapsulepools.New,
		kopscluster.New,
		nodeidentity.New,
		nodetypes.New,
		scaleupplan.New,
		poolsizing.New,
	}
}

func (*kubepool) Functions(context.Context) []func() function.Function {
	return []func() function.Function{
		kopstags.New,
		kopstags.NewParse,
		nodeprice.New,
		parseproviderid.New,
	}
}

func (*kubepool) Actions(context.Context) []func() action.Action {
	return []func() action.Action{
		exoscaleevict.New,
		kapsulenode.NewDelete,
		kapsulenode.NewReboot,
		kapsulenode.NewReplace,
		kopsdeleteserver.New,
		kopsvolume.NewDelete,
	}
}

func (*kubepool) ListResources(context.Context) []func() list.ListResource {
	return []func() list.ListResource{
		exoscalepool.NewInstancePoolList,
		exoscalepool.NewNodepoolList,
		kapsulepool.NewList,
		kopsbalancer.NewList,
		kopsetcdvolume.NewList,
		kopsgroup.NewList,
		kopssshkey.NewList,
	}
}

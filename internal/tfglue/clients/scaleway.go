package clients

import (
	"cmp"
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kapsule"
	"github.com/kubepool/terraform-provider-kubepool/internal/kapsule/specs"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops/group"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/diags"
)

// Scaleway is one account's services, each with the run's shared reads.
type Scaleway struct {
	*scaleway.Client
	Catalog *catalog.Catalog
	Kapsule *kapsule.Service
	Kops    *kops.Service
	Groups  *group.Service
	Specs   *specs.Reader
}

// NewScaleway makes no request.
func NewScaleway(settings scaleway.Settings, options cloudapi.Options) (*Scaleway, error) {
	client, err := scaleway.NewClient(settings, options)
	if err != nil {
		return nil, err
	}
	s := &Scaleway{
		Client:  client,
		Catalog: catalog.New(client),
		Kapsule: kapsule.New(client),
		Kops:    kops.New(client),
	}
	s.Groups = group.New(client, s.Kops)
	s.Specs = specs.New(client, s.Kapsule, s.Catalog)
	return s, nil
}

// ScalewayIfKnown serves a plan. It gives nil, and no problem, while the provider's settings are unknown.
func (c *Clients) ScalewayIfKnown(problems *diag.Diagnostics) *Scaleway {
	account, err := c.Scaleway()
	if !errors.Is(err, ErrUnknown) {
		problems.Append(diags.Error("Cannot reach Scaleway", err)...)
	}
	return account
}

// DataSourceCluster resolves a data source's cluster_id and region, either of which may be empty.
func (s *Scaleway) DataSourceCluster(clusterID, region string) (kapsule.Cluster, error) {
	if clusterID = cmp.Or(clusterID, s.ClusterID); clusterID == "" {
		return kapsule.Cluster{}, problem.Errorf("cluster_id", "Missing cluster",
			"Set cluster_id, or the CLUSTER_ID environment variable, or the provider's scaleway.cloud_config.")
	}
	cluster, err := kapsule.ParseCluster(clusterID, cmp.Or(scw.Region(region), s.Region))
	if err != nil {
		return cluster, problem.Errorf("cluster_id", "Invalid default cluster", "From CLUSTER_ID or the cloud-config file: %v.", err)
	}
	if region != "" && scw.Region(region) != cluster.Region {
		return cluster, problem.Errorf("region", "The region is not the cluster's", "The cluster is in %s. Remove region, or set it to that.", cluster.Region)
	}
	return cluster, nil
}

// DescribeTypeChange says what may keep pods from running on a new Scaleway type. It is only advice, so a failed read returns "".
func (c *Clients) DescribeTypeChange(ctx context.Context, zone scw.Zone, from, to types.String) string {
	account, _ := c.Scaleway()
	if account == nil || c.SkipCatalogChecks || to.IsUnknown() || scaleway.SameType(from.ValueString(), to.ValueString()) {
		return ""
	}
	before, _ := account.Catalog.Lookup(ctx, zone, from.ValueString())
	after, _ := account.Catalog.Lookup(ctx, zone, to.ValueString())
	if before == nil || after == nil {
		return ""
	}
	return after.Capacity().DescribeChangeFrom(before.Capacity())
}

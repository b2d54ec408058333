package clients

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"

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
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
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

// PrefetchScalewayPrices starts the shared read behind RefreshScalewayPrice, so that a
// refresh can make its own reads meanwhile. Any failure is RefreshScalewayPrice's to report.
func (c *Clients) PrefetchScalewayPrices(ctx context.Context, zone scw.Zone, nodeType string) {
	if zone != "" {
		go func() { _, _ = c.scalewayOffer(ctx, zone, nodeType) }()
	}
}

// NodeTypes holds the types of one pool's nodes, by zone.
type NodeTypes map[scw.Zone][]string

// RefreshScalewayPrice returns today's price for a pool that exists, with a warning for each type that is at the end of service.
// A refresh must not fail for want of a price, so when the catalog cannot be read it warns and returns the last one.
func (c *Clients) RefreshScalewayPrice(ctx context.Context, nodeTypes NodeTypes, last *scaling.Price) (*scaling.Price, []problem.Problem) {
	price, warnings, err := c.scalewayPrice(ctx, nodeTypes)
	if err != nil {
		return last, []problem.Problem{problem.Warnf("", "Prices were not refreshed", "Could not %v. cost keeps the last price that was read.", err)}
	}
	return price, warnings
}

// PriceLookup reads one node's price. It is nil while what sets the price is unknown.
type PriceLookup func(context.Context) (*scaling.Price, error)

// ScalewayPriceLookup puts off reading a price until a plan needs it. It is that of the dearest of the types.
// zones is empty, or holds an empty zone, while they are unknown.
func (c *Clients) ScalewayPriceLookup(zones []scw.Zone, candidates ...types.String) PriceLookup {
	account, _ := c.Scaleway()
	unknown := account == nil || len(zones) == 0 || zones[0] == "" || slices.ContainsFunc(candidates, types.String.IsUnknown)
	if unknown && !c.SkipCatalogChecks {
		return nil
	}
	nodeTypes := NodeTypes{}
	for _, zone := range zones {
		for _, nodeType := range candidates {
			nodeTypes[zone] = append(nodeTypes[zone], nodeType.ValueString())
		}
	}
	return c.ScalewayPriceOf(nodeTypes)
}

// ScalewayPriceOf is ScalewayPriceLookup for types that are known, and may differ from zone to zone.
func (c *Clients) ScalewayPriceOf(nodeTypes NodeTypes) PriceLookup {
	return func(ctx context.Context) (*scaling.Price, error) {
		price, _, err := c.scalewayPrice(ctx, nodeTypes)
		return price, err
	}
}

// scalewayPrice takes the dearest type in each zone. The price is nil if any type has none.
func (c *Clients) scalewayPrice(ctx context.Context, nodeTypes NodeTypes) (_ *scaling.Price, warnings []problem.Problem, _ error) {
	price, complete := scaling.Price{Currency: catalog.Currency, Zones: map[string]decimal.Decimal{}}, len(nodeTypes) > 0
	for _, zone := range slices.Sorted(maps.Keys(nodeTypes)) {
		for _, nodeType := range nodeTypes[zone] {
			offer, err := c.scalewayOffer(ctx, zone, nodeType)
			if err != nil {
				return nil, nil, err
			}
			warnings = append(warnings, offer.Warnings(zone, nodeType)...)
			complete = complete && offer.HourlyPrice != nil
			price.Zones[string(zone)] = decimal.Max(price.Zones[string(zone)], pick.Value(offer.HourlyPrice))
			price.Hourly = decimal.Max(price.Hourly, pick.Value(offer.HourlyPrice))
		}
	}
	if !complete {
		return nil, warnings, nil
	}
	if len(nodeTypes) == 1 {
		price.Zones = nil
	}
	return &price, warnings, nil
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

// scalewayOffer is empty when catalogs are skipped.
func (c *Clients) scalewayOffer(ctx context.Context, zone scw.Zone, nodeType string) (catalog.Offer, error) {
	if c.SkipCatalogChecks {
		return catalog.Offer{}, nil
	}
	account, err := c.Scaleway()
	if err != nil {
		return catalog.Offer{}, err
	}
	return account.Catalog.Offer(ctx, zone, nodeType)
}

// Package kopscluster is the data source kubepool_kops_cluster.
package kopscluster

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/clients"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/diags"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/sources"
)

// New makes the data source.
func New() datasource.DataSource {
	return sources.New("kops_cluster", sourceSchema, (*clients.Clients).Scaleway, read)
}

func read(ctx context.Context, account *clients.Scaleway, m *model) (warnings diag.Diagnostics) {
	cluster, err := m.Cluster(account.Defaults)
	if err == nil {
		err = m.read(ctx, account.Kops, cluster)
	}
	if err != nil {
		return diags.Error("Cannot read the cluster", err)
	}
	switch keys, err := account.Kops.ClusterKeys(ctx, cluster, cloudapi.Cached); {
	case cloudapi.HasType(err, "permissions_denied"):
		warnings.AddWarning("SSH keys are left out", err.Error()+"\n\nGive the API key read access to SSH keys to get them.")
	case err != nil:
		return diags.Error("Cannot read the cluster", err)
	default:
		m.Keys = convert(keys, keyOf)
	}
	return warnings
}

func (m *model) read(ctx context.Context, service *kops.Service, cluster kops.Cluster) error {
	found, err := service.Inventory(ctx, cluster)
	if err != nil {
		return err
	}
	m.Refresh(cluster)
	m.Volumes, m.Orphans = convert(found.Volumes, volumeOf), convert(found.Orphans, orphanOf)

	byGroup, progress := map[string][]server{}, map[string]*scaling.Progress{}
	for _, s := range found.Servers {
		privateIP, err := service.PrivateAddress(ctx, scaleway.RegionOf(cluster.Zone), s)
		if err != nil {
			return err
		}
		name := kops.ParseTags(s.Tags).Group
		byGroup[name] = append(byGroup[name], serverOf(s, privateIP))
		progress[name] = progress[name].Merge(ownership.FromTags(s.Tags).Progress)
	}
	m.setServers(byGroup, progress)

	m.Balancers, m.APIAddresses = []balancer{}, []string{}
	for _, b := range found.Balancers {
		backends, err := service.Backends.Get(ctx, kops.BalancerRef(b))
		if err != nil {
			return err
		}
		m.Balancers = append(m.Balancers, balancerOf(b, backends))
		for _, ip := range b.IP {
			m.APIAddresses = append(m.APIAddresses, ip.IPAddress)
		}
	}
	return nil
}

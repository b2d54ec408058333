package kapsulepool

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/kapsule"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

// importTarget is a pool's ID, or else a cluster and a name. Its region may be empty.
type importTarget struct {
	id   scaleway.ID
	name string
}

func parseImportID(text string) (importTarget, error) {
	text = strings.TrimSpace(text)
	if id, err := scaleway.ParseID(text); err == nil {
		return importTarget{id: id}, nil
	}
	if parts := strings.SplitN(text, "/", 3); len(parts) == 3 && parts[2] != "" {
		if id, err := scaleway.ParseID(parts[0] + "/" + parts[1]); err == nil {
			return importTarget{id: id, name: parts[2]}, nil
		}
	}
	return importTarget{}, fmt.Errorf("%q is not an import ID; write <region>/<pool uuid>, or <region>/<cluster uuid>/<name>", text)
}

func parseIdentity(identity map[string]string) (importTarget, error) {
	id, err := scaleway.ParseID(identity["cluster_id"])
	id.Locality = cmp.Or(id.Locality, identity["region"])
	if err == nil && id.Locality != "" {
		err = scaleway.CheckRegion(string(id.Region()))
	}
	return importTarget{id: id, name: identity["name"]}, err
}

func (c cloud) Import(ctx context.Context, id string, identity map[string]string) (found, error) {
	target, err := parseIdentity(identity)
	if id != "" {
		target, err = parseImportID(id)
	}
	if err != nil {
		return found{}, err
	}
	region := cmp.Or(target.id.Region(), c.account.Region)
	if target.name == "" {
		ref, err := c.account.Kapsule.RefByID(ctx, region, target.id.UUID)
		return foundPool(ref), err
	}
	ref, err := c.account.Kapsule.RefByName(ctx, kapsule.Cluster{Region: region, ID: target.id.UUID}, target.name)
	return foundPool(ref), err
}

func (c cloud) List(ctx context.Context, filters map[string]string) (all []found, err error) {
	cluster, err := c.account.DataSourceCluster(filters["cluster_id"], filters["region"])
	if err != nil {
		return nil, err
	}
	refs, err := c.account.Kapsule.Refs(ctx, cluster)
	for _, ref := range refs {
		all = append(all, foundPool(ref))
	}
	return all, err
}

func foundPool(ref kapsule.Ref) found {
	return found{
		Title: ref.Name,
		Seed: func(_ context.Context, m *model) error {
			m.seed(ref)
			return nil
		},
		// A pinned version would stop the pool from following its cluster.
		BeforeGenerating: func(m *model) { m.Version = types.StringNull() },
	}
}

func (m *model) seed(ref kapsule.Ref) {
	m.ID = types.StringValue(scaleway.ID{Locality: string(ref.Cluster.Region), UUID: ref.PoolID}.String())
	m.ClusterID, m.Name, m.OwnerID = types.StringValue(ref.Cluster.String()), types.StringValue(ref.Name), types.StringValue(ref.Owner)
}

// officialPool is what scaleway_k8s_pool's state holds that a refresh cannot find.
type officialPool struct {
	ID               string   `json:"id"`
	ClusterID        string   `json:"cluster_id"`
	Name             string   `json:"name"`
	NodeType         string   `json:"node_type"`
	Tags             []string `json:"tags"`
	WaitForPoolReady *bool    `json:"wait_for_pool_ready"`
}

func seedFromOfficial(source officialPool, m *model) error {
	id, err := scaleway.ParseID(source.ID)
	if err != nil || id.Locality == "" || scaleway.UUID(source.ClusterID) == "" {
		return fmt.Errorf("its state has the ID %q and the cluster %q. Refresh it with the Scaleway provider first", source.ID, source.ClusterID)
	}
	m.seed(kapsule.Ref{
		Cluster: kapsule.Cluster{Region: id.Region(), ID: scaleway.UUID(source.ClusterID)}, PoolID: id.UUID, Name: source.Name,
		Owner: ownership.FromTags(source.Tags).OwnerOrNew(),
	})
	m.NodeType, m.WaitForPoolReady = values.String(source.NodeType), types.BoolPointerValue(source.WaitForPoolReady)
	return nil
}

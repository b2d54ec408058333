package exoscalepool

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/exoscale"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

func (c cloud) Import(ctx context.Context, id string, identity map[string]string) (found, error) {
	ref := exoscale.Ref{Zone: strings.ToLower(identity["zone"]), ClusterID: strings.ToLower(identity["cluster_id"]), ID: strings.ToLower(identity["id"])}
	err := ref.Check(c.nodepool)
	if id != "" {
		ref, err = exoscale.ParseImportID(id, c.nodepool)
	}
	if err != nil {
		return found{}, err
	}
	ref.Zone = cmp.Or(ref.Zone, c.client.Zone)
	pool, err := c.client.Find(ctx, ref)
	if err != nil {
		return found{}, err
	}
	return foundPool(pool), nil
}

func (c cloud) List(ctx context.Context, filters map[string]string) (all []found, err error) {
	var listed []*exoscale.Pool
	zone := cmp.Or(strings.ToLower(filters["zone"]), c.client.Zone)
	if c.nodepool {
		listed, err = c.client.Nodepools(ctx, zone, strings.ToLower(filters["cluster_id"]))
	} else {
		listed, err = c.client.InstancePools(ctx, zone)
	}
	for _, pool := range listed {
		all = append(all, foundPool(pool))
	}
	return all, err
}

func foundPool(pool *exoscale.Pool) found {
	return found{Title: pool.Name, Seed: func(_ context.Context, m model) error {
		seed(m, pool.Ref, pool.Marks)
		return nil
	}}
}

func seed(m model, ref exoscale.Ref, marks ownership.Marks) {
	shared := m.shared()
	shared.Zone, shared.ID, shared.OwnerID = types.StringValue(ref.Zone), types.StringValue(ref.ID), types.StringValue(marks.OwnerOrNew())
	if pool, ok := m.(*nodepool); ok {
		pool.ClusterID = types.StringValue(ref.ClusterID)
	}
}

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

func seedFromOfficial(source officialPool, m model) error {
	ref := exoscale.Ref{Zone: source.Zone, ClusterID: strings.ToLower(source.ClusterID), ID: strings.ToLower(source.ID)}
	_, isNodepool := m.(*nodepool)
	if ref.Check(isNodepool) != nil || ref.Zone == "" || ref.IsNodepool() != isNodepool {
		return fmt.Errorf("its state does not locate a pool: it gives %q. Refresh it with the Exoscale provider first", ref)
	}
	seed(m, ref, ownership.FromLabels(exoscale.Unescaped(source.Labels)))
	shared := m.shared()
	shared.InstanceType, shared.SecurityGroups = values.String(source.InstanceType), values.KeepSet(shared.SecurityGroups, source.SecurityGroups)
	switch m := m.(type) {
	case *nodepool:
		m.MaxPods = values.Positive(source.MaxPods)
	case *instancePool:
		m.UserData = values.String(source.UserData)
	}
	return nil
}

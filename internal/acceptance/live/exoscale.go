package live

import (
	"context"
	"fmt"
	"strings"

	v3 "github.com/exoscale/egoscale/v3"
	"github.com/exoscale/egoscale/v3/credentials"
)

type exoscaleZone struct{ client *v3.Client }

func openExoscale(a *Account) (Lister, error) {
	endpoint, known := v3.ZoneEndpoints[v3.ZoneName(a.Get(ExoscaleZone))]
	if !known {
		return nil, fmt.Errorf("%s is not a zone that Exoscale's SDK knows", ExoscaleZone)
	}
	if a.Get(ExoscaleURL) != "" {
		// The provider accepts the endpoint with or without its /v2.
		endpoint = v3.Endpoint(strings.TrimSuffix(strings.TrimRight(a.Get(ExoscaleURL), "/"), "/v2") + "/v2")
	}
	key := credentials.NewStaticCredentials(a.Get(ExoscaleKey), a.Get(ExoscaleSecret))
	client, err := v3.NewClient(key, v3.ClientOptWithEndpoint(endpoint), v3.ClientOptWithHTTPClient(newHTTPClient()))
	if err != nil {
		return nil, err
	}
	z := exoscaleZone{client: client}
	return combine(z.nodepools, z.instancePools, z.instances), nil
}

func (z exoscaleZone) nodepools(ctx context.Context) ([]Object, error) {
	listed, err := z.client.ListSKSClusters(ctx)
	if err != nil {
		return nil, err
	}
	var objects []Object
	for _, cluster := range listed.SKSClusters {
		for _, pool := range cluster.Nodepools {
			objects = append(objects, Object{
				Kind: Pool, ID: string(pool.ID), Name: pool.Name, Run: RunOf(pool.Name),
				Settings: fmt.Sprintf("tier=%s disk=%d", pool.Labels["tier"], pool.DiskSize),
				remove: func(ctx context.Context) error {
					_, err := z.client.DeleteSKSNodepool(ctx, cluster.ID, pool.ID)
					return err
				},
			})
		}
	}
	return objects, nil
}

func (z exoscaleZone) instancePools(ctx context.Context) ([]Object, error) {
	listed, err := z.client.ListInstancePools(ctx)
	if err != nil {
		return nil, err
	}
	var objects []Object
	for _, pool := range listed.InstancePools {
		if pool.Manager != nil && pool.Manager.ID != "" {
			continue // It is part of a node pool, which is listed in its own right.
		}
		objects = append(objects, Object{
			Kind: Pool, ID: string(pool.ID), Name: pool.Name, Run: RunOf(pool.Name),
			Settings: fmt.Sprintf("tier=%s disk=%d", pool.Labels["tier"], pool.DiskSize),
			remove: func(ctx context.Context) error {
				_, err := z.client.DeleteInstancePool(ctx, pool.ID)
				return err
			},
		})
	}
	return objects, nil
}

// instances can tell a run's members even once their pool is gone, because the tests set instance_prefix.
func (z exoscaleZone) instances(ctx context.Context) ([]Object, error) {
	listed, err := z.client.ListInstances(ctx)
	if err != nil {
		return nil, err
	}
	var objects []Object
	for _, instance := range listed.Instances {
		objects = append(objects, Object{Kind: Server, ID: string(instance.ID), Name: instance.Name, Run: RunOf(instance.Name)})
	}
	return objects, nil
}

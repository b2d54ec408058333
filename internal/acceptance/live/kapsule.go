package live

import (
	"context"
	"errors"
	"fmt"
	"strings"

	instance "github.com/scaleway/scaleway-sdk-go/api/instance/v1"
	k8s "github.com/scaleway/scaleway-sdk-go/api/k8s/v1"
	"github.com/scaleway/scaleway-sdk-go/scw"
)

type kapsuleCluster struct {
	k8s      *k8s.API
	instance *instance.API
	region   scw.Region
	id       string
}

func openKapsule(a *Account) (Lister, error) {
	region, id, found := strings.Cut(a.Get(KapsuleCluster), "/")
	if !found {
		return nil, fmt.Errorf("write %s as region/uuid", KapsuleCluster)
	}
	client, err := a.ScalewayClient()
	if err != nil {
		return nil, err
	}
	c := kapsuleCluster{k8s: k8s.NewAPI(client), instance: instance.NewAPI(client), region: scw.Region(region), id: id}
	return combine(c.pools, c.servers), nil
}

func (c kapsuleCluster) pools(ctx context.Context) ([]Object, error) {
	listed, err := c.k8s.ListPools(&k8s.ListPoolsRequest{Region: c.region, ClusterID: c.id}, scw.WithAllPages(), scw.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	var objects []Object
	for _, pool := range listed.Pools {
		var disk scw.Size
		if pool.RootVolumeSize != nil {
			disk = *pool.RootVolumeSize / scw.GB
		}
		objects = append(objects, Object{
			Kind: Pool, ID: pool.ID, Name: pool.Name, Run: RunOf(pool.Name),
			Settings: fmt.Sprintf("tier=%s disk=%d bounds=%d-%d", pool.Labels["tier"], disk, pool.MinSize, pool.MaxSize),
			remove: func(ctx context.Context) error {
				if pool.Status == k8s.PoolStatusDeleting {
					return nil
				}
				_, err := c.k8s.DeletePool(&k8s.DeletePoolRequest{Region: c.region, PoolID: pool.ID}, scw.WithContext(ctx))
				return err
			},
		})
	}
	return objects, nil
}

// servers asks the Instance API, which would still show a billed server that Kapsule has forgotten.
func (c kapsuleCluster) servers(ctx context.Context) ([]Object, error) {
	zones := c.region.GetZones()
	if len(zones) == 0 {
		return nil, errors.New("the SDK knows no zone in the region " + string(c.region))
	}
	var objects []Object
	for _, zone := range zones {
		request := &instance.ListServersRequest{Zone: zone, Tags: []string{"kapsule=" + c.id}}
		listed, err := c.instance.ListServers(request, scw.WithAllPages(), scw.WithContext(ctx))
		if err != nil {
			return nil, err
		}
		for _, server := range listed.Servers {
			pool := after("pool-name=", server.Tags...)
			objects = append(objects, Object{Kind: Server, ID: server.ID, Name: server.Name, Run: RunOf(pool)})
		}
	}
	return objects, nil
}

package kapsule_test

import (
	"fmt"
	"testing"

	k8s "github.com/scaleway/scaleway-sdk-go/api/k8s/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/scwtest"
)

// sdkPool is one pool of the starting cluster, driven through Scaleway's SDK.
type sdkPool struct {
	scwtest.Client
	api *k8s.API
	id  string
}

func startPool(t *testing.T, spec kapsule.PoolSpec, modes ...string) sdkPool {
	t.Helper()
	c := scwtest.New(t, modes...)
	spec.Name = "a"
	p, err := c.Kapsule.AddPool(spec)
	c.NoError(err)
	return sdkPool{c, k8s.NewAPI(c.SDK()), p.ID}
}

func (p sdkPool) read() *k8s.Pool {
	p.T.Helper()
	pool, err := p.api.GetPool(&k8s.GetPoolRequest{PoolID: p.id})
	p.NoError(err)
	return pool
}

// sizes reads like "1 <= 3 <= 6".
func (p sdkPool) sizes() string {
	p.T.Helper()
	pool := p.read()
	return fmt.Sprintf("%d <= %d <= %d", pool.MinSize, pool.Size, pool.MaxSize)
}

func (p sdkPool) update(request k8s.UpdatePoolRequest) error {
	request.PoolID = p.id
	_, err := p.api.UpdatePool(&request)
	return err
}

func (p sdkPool) deleteNode(i int) error {
	_, err := p.api.DeleteNode(&k8s.DeleteNodeRequest{NodeID: p.Kapsule.Nodes(p.id)[i].ID})
	return err
}

// lastStatus is the HTTP status of the last write. The SDK's typed errors do not have it.
func (p sdkPool) lastStatus() int {
	status := 0
	for _, call := range p.Log() {
		if call.IsWrite() {
			status = call.Status
		}
	}
	return status
}

func count(n uint32) *uint32 { return &n }

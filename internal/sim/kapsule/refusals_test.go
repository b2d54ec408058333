package kapsule_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	k8s "github.com/scaleway/scaleway-sdk-go/api/k8s/v1"
	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

func (p sdkPool) deletePool() error {
	_, err := p.api.DeletePool(&k8s.DeletePoolRequest{PoolID: p.id})
	return err
}

func (p sdkPool) isTransient(err error, resourceAndState string) {
	p.T.Helper()
	refusal, ok := errors.AsType[*scw.TransientStateError](err)
	if !ok {
		p.T.Fatalf("got %v, want a transient state", err)
	}
	p.Equal(refusal.Resource+" "+refusal.CurrentState, resourceAndState)
}

func TestResizeWhileUpgradingModes(t *testing.T) {
	for mode, status := range map[string]string{"409": "409", "400": "400", "412": "412", "accept": "200"} {
		p := startPool(t, kapsule.PoolSpec{Size: 3}, "resize_while_upgrading="+mode)
		p.upgradeCluster(kapsule.NextVersion, true)
		p.NoError(p.update(k8s.UpdatePoolRequest{Size: count(3), Tags: &[]string{"a"}}))
		_ = p.update(k8s.UpdatePoolRequest{Size: count(4)})
		p.Equal(p.lastStatus(), status)
		_ = p.deleteNode(0)
		p.Equal(p.lastStatus(), status)
		p.Settle()
		p.NoError(p.update(k8s.UpdatePoolRequest{Size: count(5)}))
	}
}

func TestNobodyResizesWhileTheControlPlaneUpgrades(t *testing.T) {
	p := startPool(t, kapsule.PoolSpec{Autoscaling: true, Size: 1, MaxSize: 3})
	p.upgradeCluster(kapsule.NextVersion, false)
	p.Kapsule.SetAutoscaler(kapsule.Autoscaler{Every: 1, Demand: map[string]int{"a": 3}})
	p.isTransient(p.update(k8s.UpdatePoolRequest{Size: count(2)}), "cluster updating")
	p.Equal(p.read().Size, "1")
	p.Settle()
	p.Equal(p.read().Size, "3")
}

// startFailingPool returns a pool whose second node has just failed.
func startFailingPool(t *testing.T, modes ...string) sdkPool {
	t.Helper()
	p := startPool(t, kapsule.PoolSpec{Size: 1}, modes...)
	p.Kapsule.SetBootRule(kapsule.BootRule{NodeType: "DEV1-M", Error: "no capacity"})
	p.NoError(p.update(k8s.UpdatePoolRequest{Size: count(2)}))
	p.Advance(10 * time.Second)
	return p
}

func TestDeletingAFailingPool(t *testing.T) {
	p := startFailingPool(t)
	p.isTransient(p.deletePool(), "pool scaling")
	p.Advance(2 * time.Minute)
	p.Equal(p.read().Status.String()+": "+*p.read().ErrorMessage, "warning: no capacity")
	p.NoError(p.deletePool())

	p = startFailingPool(t, "delete_failing_pool=accept")
	p.NoError(p.deletePool())

	p = startFailingPool(t, "pool_shortage=endless")
	p.Settle()
	p.isTransient(p.deletePool(), "pool scaling")
	p.NoError(p.deleteNode(1))
	p.NoError(p.deletePool())
}

func TestABusyPoolRefusesEveryWrite(t *testing.T) {
	p := startPool(t, kapsule.PoolSpec{Size: 2}, "resize_while_upgrading=accept")
	p.Call(400, "POST", "/_sim/kapsule/pools/a/busy", `{}`)
	p.Call(204, "POST", "/_sim/kapsule/pools/a/busy", `{"for":"25s"}`)
	p.Advance(24 * time.Second)
	p.Equal(p.read().Status, "upgrading")
	_, labelsErr := p.api.SetPoolLabels(&k8s.SetPoolLabelsRequest{PoolID: p.id})
	_, rebootErr := p.api.RebootNode(&k8s.RebootNodeRequest{NodeID: p.Kapsule.Nodes(p.id)[0].ID})
	for _, err := range []error{labelsErr, rebootErr, p.update(k8s.UpdatePoolRequest{}), p.deleteNode(0), p.deletePool()} {
		p.isTransient(err, "pool upgrading")
	}
	p.Advance(time.Second)
	p.Equal(p.read().Status, "ready")
	p.NoError(p.deletePool())
}

func TestPoolLimitModes(t *testing.T) {
	for mode, status := range map[string]string{"150": "403", "none": "200"} {
		p := startPool(t, kapsule.PoolSpec{}, "pool_limit="+mode)
		for i := range 149 {
			_, err := p.Kapsule.AddPool(kapsule.PoolSpec{Name: fmt.Sprint("pool-", i)})
			p.NoError(err)
		}
		_, _ = p.api.CreatePool(&k8s.CreatePoolRequest{ClusterID: kapsule.ClusterID, NodeType: "DEV1-M"})
		p.Equal(p.lastStatus(), status)
	}
}

package exoscale

import (
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

func (e *Exoscale) routeControls() {
	type (
		zoneBody struct {
			Zone string `json:"zone"`
		}
		stateBody struct {
			State string `json:"state"`
		}
		versionBody struct {
			Version string `json:"version"`
		}
		kubeconfigBody struct {
			Kubeconfig []byte `json:"kubeconfig"`
		}
	)
	const root = " /_sim/exoscale"
	c := e.cloud
	core.Control(c, "GET"+root, func(*core.Request, core.NoBody) (any, error) { return e.Snapshot(), nil })
	core.Control(c, "POST"+root+"/pools", func(_ *core.Request, s PoolSpec) (any, error) { return e.AddPool(s) })
	core.Control(c, "POST"+root+"/clusters", func(_ *core.Request, s ClusterSpec) (any, error) { return e.AddClusterWith(s), nil })
	core.Action(c, "POST"+root+"/newest-patch", func(_ string, b versionBody) error { return e.SetNewestPatch(b.Version) })
	core.Action(c, "DELETE"+root+"/templates/{id}", func(id string, _ core.NoBody) error { return e.DeleteTemplate(id) })
	core.Action(c, "POST"+root+"/zone", func(_ string, b zoneBody) error { return e.SetZone(b.Zone) })
	core.Action(c, "DELETE"+root+"/clusters/{id}", func(id string, _ core.NoBody) error { return e.DeleteCluster(id) })
	core.Action(c, "POST"+root+"/clusters/{id}/version", func(id string, b versionBody) error { return e.SetClusterVersion(id, b.Version) })
	core.Action(c, "POST"+root+"/clusters/{id}/kubeconfig", func(id string, b kubeconfigBody) error { return e.SetKubeconfig(id, b.Kubeconfig) })
	core.Action(c, "DELETE"+root+"/pools/{id}", func(id string, _ core.NoBody) error { return e.DeletePool(id) })
	core.Action(c, "POST"+root+"/pools/{id}/pin-template", func(id string, _ core.NoBody) error { return e.PinTemplate(id) })
	core.Action(c, "PATCH"+root+"/prices", func(_ string, prices map[string]string) error { e.SetPrices(prices); return nil })
	core.SizeAction(c, "POST"+root+"/pools/{id}/resize", e.Resize)
	core.Action(c, "POST"+root+"/pools/{id}/state", func(id string, b stateBody) error { return e.SetPoolState(id, b.State) })
	core.Action(c, "POST"+root+"/instances/{id}/state", func(id string, b stateBody) error { return e.SetInstanceState(id, b.State) })
	core.Action(c, "DELETE"+root+"/instances/{id}", func(id string, _ core.NoBody) error { return e.DeleteInstance(id) })
	core.Action(c, "POST"+root+"/boot-rules", func(_ string, rule BootRule) error { return e.SetBootRule(rule) })
	core.Action(c, "POST"+root+"/operation-rules", func(_ string, rule OperationRule) error { return e.AddOperationRule(rule) })
	core.Action(c, "DELETE"+root+"/operation-rules", func(string, core.NoBody) error { e.ClearOperationRules(); return nil })
	core.Action(c, "POST"+root+"/autoscaler", func(_ string, a Autoscaler) error { e.SetAutoscaler(a); return nil })
}

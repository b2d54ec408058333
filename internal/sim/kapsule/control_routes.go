package kapsule

import (
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

func (k *Kapsule) routeControls() {
	type (
		statusBody struct {
			Status  string `json:"status"`
			Message string `json:"error_message"`
		}
		versionBody struct {
			Version string `json:"version"`
		}
		rangesBody struct {
			Ranges []string `json:"ranges"`
		}
		busyBody struct {
			For core.Duration `json:"for"`
		}
		drainBody struct {
			Time core.Duration `json:"time"`
		}
	)

	core.Control(k.cloud, "GET /_sim/kapsule", func(*core.Request, core.NoBody) (any, error) { return k.Snapshot(), nil })
	core.Control(k.cloud, "POST /_sim/kapsule/clusters", func(_ *core.Request, s ClusterSpec) (any, error) { return k.AddCluster(s) })
	core.Control(k.cloud, "POST /_sim/kapsule/pools", func(_ *core.Request, s PoolSpec) (any, error) { return k.AddPool(s) })

	core.Action(k.cloud, "DELETE /_sim/kapsule/clusters/{id}", func(id string, _ core.NoBody) error { return k.DeleteCluster(id) })
	core.Action(k.cloud, "POST /_sim/kapsule/clusters/{id}/version", func(id string, b versionBody) error { return k.SetClusterVersion(id, b.Version) })
	core.Action(k.cloud, "POST /_sim/kapsule/clusters/{id}/status", func(id string, b statusBody) error { return k.SetClusterStatus(id, b.Status) })
	core.Action(k.cloud, "PUT /_sim/kapsule/clusters/{id}/acls", func(id string, b rangesBody) error { return k.SetAllowedRanges(id, b.Ranges...) })
	core.Action(k.cloud, "DELETE /_sim/kapsule/pools/{id}", func(id string, _ core.NoBody) error { return k.DeletePool(id) })
	core.SizeAction(k.cloud, "POST /_sim/kapsule/pools/{id}/autoscale", k.Autoscale)
	core.SizeAction(k.cloud, "POST /_sim/kapsule/pools/{id}/resize", k.Resize)
	core.Action(k.cloud, "POST /_sim/kapsule/pools/{id}/status", func(id string, b statusBody) error { return k.SetPoolStatus(id, b.Status, b.Message) })
	core.Action(k.cloud, "POST /_sim/kapsule/nodes/{id}/status", func(id string, b statusBody) error { return k.SetNodeStatus(id, b.Status, b.Message) })
	core.Action(k.cloud, "POST /_sim/kapsule/pools/{id}/busy", func(id string, b busyBody) error {
		return k.SetPoolBusy(id, time.Duration(b.For))
	})
	core.Action(k.cloud, "PATCH /_sim/kapsule/versions/{id}", k.SetVersionDates)
	core.Action(k.cloud, "POST /_sim/kapsule/convert-tags", func(string, core.NoBody) error { k.ConvertTags(); return nil })
	core.Action(k.cloud, "POST /_sim/kapsule/boot-rules", func(_ string, rule BootRule) error { k.SetBootRule(rule); return nil })
	core.Action(k.cloud, "POST /_sim/kapsule/autoscaler", func(_ string, a Autoscaler) error { k.SetAutoscaler(a); return nil })
	core.Action(k.cloud, "POST /_sim/kapsule/drain", func(_ string, b drainBody) error { k.SetDrainTime(time.Duration(b.Time)); return nil })
}

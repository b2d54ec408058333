package kubelets

import (
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/wire"
)

type settingsChange struct {
	PodStartTime         *core.Duration `json:"pod_start_time"`
	PodStopTime          *core.Duration `json:"pod_stop_time"`
	RestartTime          *core.Duration `json:"restart_time"`
	GPUTime              *core.Duration `json:"gpu_time"`
	StartupTaintTime     *core.Duration `json:"startup_taint_time"`
	DetachTime           *core.Duration `json:"detach_time"`
	HoldDetaches         *bool          `json:"hold_detaches"`
	RefuseKubeconfig     *bool          `json:"refuse_kubeconfig"`
	DocumentedDrainsOnly *bool          `json:"documented_drains_only"`
}

func (c settingsChange) apply(s *Settings) {
	wire.Set(&s.PodStartTime, (*time.Duration)(c.PodStartTime))
	wire.Set(&s.PodStopTime, (*time.Duration)(c.PodStopTime))
	wire.Set(&s.RestartTime, (*time.Duration)(c.RestartTime))
	wire.Set(&s.GPUTime, (*time.Duration)(c.GPUTime))
	wire.Set(&s.StartupTaintTime, (*time.Duration)(c.StartupTaintTime))
	wire.Set(&s.DetachTime, (*time.Duration)(c.DetachTime))
	wire.Set(&s.HoldDetaches, c.HoldDetaches)
	wire.Set(&s.RefuseKubeconfig, c.RefuseKubeconfig)
	wire.Set(&s.DocumentedDrainsOnly, c.DocumentedDrainsOnly)
}

func (k *Kubelets) routeControls() {
	type kubeconfigBody struct {
		Kubeconfig []byte `json:"kubeconfig"`
	}
	type bootRuleBody struct {
		BootRule
		Delay core.Duration `json:"after"`
	}
	cloud := k.cloud.Cloud
	core.Control(cloud, "GET /_sim/kubernetes", func(*core.Request, core.NoBody) (any, error) { return k.Report(), nil })
	core.Action(cloud, "PATCH /_sim/kubernetes/settings", func(_ string, change settingsChange) error {
		k.Configure(change.apply)
		return nil
	})
	core.Action(cloud, "POST /_sim/kubernetes/kubeconfig", func(_ string, body kubeconfigBody) error {
		k.ServeKubeconfig(body.Kubeconfig)
		return nil
	})
	core.Action(cloud, "POST /_sim/kubernetes/boot-rules", func(_ string, body bootRuleBody) error {
		body.After = time.Duration(body.Delay)
		k.AddBootRule(body.BootRule)
		return nil
	})
	core.Action(cloud, "DELETE /_sim/kubernetes/boot-rules", func(string, core.NoBody) error {
		k.ClearBootRules()
		return nil
	})
}

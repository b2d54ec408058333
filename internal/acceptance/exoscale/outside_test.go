package exoscale_test

import (
	"fmt"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/exoscale"
)

func (w workspace) forbidType() {
	w.Must(w.Exoscale.EditType("standard.medium", func(t *exoscale.InstanceType) { t.Authorized = false }))
}

func (w workspace) growDisk() {
	w.Must(w.Exoscale.EditPool("web", func(spec *exoscale.Spec) { spec.DiskSize = 80 }))
}

func TestOutsideChangesBlockNeitherAPlanNorADestroy(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		kind      kind
		arguments string
		change    func(workspace)
		// action is what the plan does to the pool. refusal is set if applying that plan must fail with nothing written.
		action, refusal string
		warnings        []string
	}{
		"type withdrawn, template deleted and pool suspended": {
			kind: instancePool,
			change: func(w workspace) {
				w.Must(w.Exoscale.EditType("standard.medium", func(t *exoscale.InstanceType) { t.Withdrawn = true }))
				w.Must(w.Exoscale.DeleteTemplate(exoscale.UbuntuTemplateID))
				w.Must(w.Exoscale.SetPoolState("web", "suspended"))
			},
			warnings: []string{"Unknown instance type", "Unknown template", "suspended"},
		},
		"template swapped, and the configured one deleted": {
			kind: instancePool, arguments: cloudOnly,
			change: func(w workspace) {
				w.Must(w.Exoscale.EditPool("web", func(spec *exoscale.Spec) { spec.Template.ID = exoscale.DebianTemplateID }))
				w.Must(w.Exoscale.DeleteTemplate(exoscale.UbuntuTemplateID))
			},
			action: "update", warnings: []string{"Unknown template"}, refusal: "Unknown template",
		},
		"disk grown, with no way to drain": {
			kind: instancePool,
			change: func(w workspace) {
				w.growDisk()
				w.AllowNoOutage()
			},
			action: "update", warnings: []string{"without Kubernetes"}, refusal: "without Kubernetes",
		},
		"disk grown, with no readable quota": {
			kind: instancePool,
			change: func(w workspace) {
				w.growDisk()
				w.AddFault(core.Fault{Path: "*/quota", Status: 400})
			},
			action: "update", warnings: []string{"list the quotas"}, refusal: "list the quotas",
		},
		"disk grown, with no room to roll": {
			kind: nodepool, arguments: `rollout = { cloud_only = true, max_surge = 0, max_unavailable = "10%" }`,
			change: workspace.growDisk,
			action: "update", warnings: []string{"are both 0"}, refusal: "are both 0",
		},
		"disk grown and type forbidden, on a pool that would be recreated": {
			kind: nodepool, arguments: `rollout = { strategy = "recreate" }`,
			change: func(w workspace) {
				w.growDisk()
				w.forbidType()
			},
			action: "replace", warnings: []string{"may not use standard.medium"},
			refusal: "may not use standard.medium",
		},
		"disk grown and type forbidden, on a pool that removes members first": {
			kind: nodepool, arguments: `rollout = { cloud_only = true, max_surge = 0, max_unavailable = 1 }`,
			change: func(w workspace) {
				w.growDisk()
				w.forbidType()
			},
			action: "update", warnings: []string{"may not use standard.medium"}, refusal: "may not use standard.medium",
		},
		"renamed and shrunk, quota lowered and cluster upgraded": {
			kind: nodepool,
			change: func(w workspace) {
				w.Must(w.Exoscale.Resize("web", 1))
				w.Must(w.Exoscale.EditPool("web", func(spec *exoscale.Spec) { spec.Name = "renamed" }))
				w.SetQuota(exoscale.QuotaInstances, 1)
				w.Must(w.Exoscale.SetClusterVersion(exoscale.ClusterID, "1.36.0"))
			},
			action: "update", warnings: []string{"by its name", "quota is too low"},
		},
		"cluster gone and type forbidden": {
			kind: nodepool,
			change: func(w workspace) {
				w.Must(w.Exoscale.DeleteCluster(exoscale.ClusterID))
				w.forbidType()
			},
			action: "create", warnings: []string{"may not use standard.medium"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, c.kind)
			w.web("size = 2", "disk_size = 50", c.arguments).Apply()
			c.change(w)
			w.ResetLog()
			plan := w.Plan().ExpectChange(w.address("web"), c.action)
			for _, warning := range c.warnings {
				plan.ExpectWarning(warning)
			}
			if c.refusal != "" {
				w.TryApplyPlan().ExpectError(c.refusal)
				w.ExpectNoWrites()
			}
			w.destroyAll()
		})
	}
}

func TestAPoolThatIsBeingDeletedPlansWithAForbiddenType(t *testing.T) {
	w := start(t, nodepool)
	w.web("size = 1").Apply()
	w.Must(w.Exoscale.SetPoolState("web", "deleting"))
	w.forbidType()
	w.Plan().ExpectChange(w.address("web"), "replace").ExpectWarning("may not use standard.medium")
}

func TestAnOutsideShrinkDoesNotMakeTheBudgetAnError(t *testing.T) {
	w := start(t, instancePool)
	configure := func(size, budget int) workspace {
		return w.web(fmt.Sprintf("size = %d\nmonthly_budget = %d\nhourly_price = 1", size, budget))
	}
	configure(2, 2000).Apply()
	configure(2, 1000).Apply()
	w.Must(w.Exoscale.Resize("web", 1))
	configure(3, 1000).TryPlan().ExpectError("over the budget")
	configure(2, 1000).Plan().ExpectWarning("over its budget")
	w.destroyAll()
}

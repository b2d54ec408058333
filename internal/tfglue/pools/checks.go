package pools

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/gates"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

func (m *Model) checks() (checks []scaling.Check) {
	written := values.Field[types.Map](m.rollout(), "checks").Elements()
	for _, name := range slices.Sorted(maps.Keys(written)) {
		object, _ := written[name].(types.Object)
		if object.IsNull() {
			continue // as a conditional expression gives for a check that is turned off
		}
		text := func(key string) types.String { return values.Field[types.String](object, key) }
		checks = append(checks, scaling.Check{
			Name: name, URL: text("url").ValueString(), Service: text("service").ValueString(), Path: text("path").ValueString(),
			PromQL: text("promql").ValueString(), Timeout: values.Duration(text("timeout"), scaling.DefaultCheckTimeout),
			Headers: values.StringMap(values.Field[types.Map](object, "headers")),
		})
	}
	return checks
}

// validateChecks leaves a check with unknown parts to the apply, which validates again.
func (m *Model) validateChecks(ctx context.Context) (problems []problem.Problem) {
	written := values.Field[types.Map](m.rollout(), "checks").Elements()
	for _, check := range m.checks() {
		if values.Known(ctx, written[check.Name]) {
			problems = append(problems, gates.Validate(check)...)
		}
	}
	return problems
}

// whichChecks lists the checks for a plan that takes members away. The plan does not call them.
func (p *Planner) whichChecks() string {
	var names []string
	for _, check := range p.plan.checks() {
		names = append(names, check.Name)
	}
	switch {
	case len(names) == 0 || !p.Rolls() && p.growth >= 0:
		return ""
	case p.decision.Intent.Retreats():
		return "rollout.checks do not apply to going back."
	}
	return "These checks must pass before the first change and before each batch: " + strings.Join(names, ", ") + "."
}

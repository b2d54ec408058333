package pools

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/tfsdk"

	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// history is what private state remembers of a pool's machines. Losing it makes going back slower, and a rollback impossible.
type history struct {
	Served scaling.Served `json:"served,omitempty"`
	// Before holds the machine's arguments from before the unfinished rollout, and Price the price of one such member.
	Before storedArguments `json:"before,omitempty"`
	Price  *scaling.Price  `json:"price,omitempty"`
	// Changed names the arguments to which the configuration has given other values since.
	Changed []string `json:"changed,omitempty"`
}

// beginUpdate notes the machine of a state that has no rollout under way. A pause gives the state the new machine.
func (h *history) beginUpdate(state tfsdk.State, price *scaling.Price, names []string) {
	h.Before, h.Price = argumentsOf(state.Raw, names...).encode(), price
	h.Changed = nil
}

// noteChanges adds to Changed.
func (h *history) noteChanges(config tfsdk.Config, names []string) {
	for name, value := range argumentsOf(config.Raw, names...).changedFrom(h.before(config, names)) {
		if !value.IsNull() && !slices.Contains(h.Changed, name) {
			h.Changed = append(h.Changed, name)
		}
	}
}

func (h *history) before(config tfsdk.Config, names []string) arguments {
	earlier, _ := h.Before.over(config.Raw) // failing that, nothing differs
	return argumentsOf(earlier, names...)
}

// undone returns the earlier values of the arguments that a rollout has set and the configuration has removed again.
// An unset argument otherwise keeps the value in state, and restoring the old configuration would not go back.
func (h *history) undone(config tfsdk.Config, names []string) arguments {
	before, undone := h.before(config, names), arguments{}
	for name, value := range argumentsOf(config.Raw, names...) {
		attribute, isTopLevel := config.Schema.GetAttributes()[name]
		switch {
		case value.Equal(before[name]):
		case !slices.Contains(h.Changed, name) && !before[name].IsNull():
		case !value.IsNull():
			return nil // the configuration is not the old one
		case isTopLevel && attribute.IsComputed():
			undone[name] = before[name]
		}
	}
	return undone
}

// withUndone lays the result of history.undone over a configuration and a plan.
func (k Kind[P, Live, S]) withUndone(ctx context.Context, private Private, config *tfsdk.Config, plan *tfsdk.Plan) {
	h, _ := load[history](ctx, private, historyKey)
	if counts, _ := LoadSnapshot[scaling.Counts](ctx, private); counts.Progress == nil {
		return
	}
	if undone := h.undone(*config, k.machineNames()); len(undone) > 0 {
		// The values have the types of the attributes that they replace, so neither call can fail.
		config.Raw, _ = undone.over(config.Raw)
		plan.Raw, _ = undone.over(plan.Raw)
	}
}

// endRollout follows an apply that has left no rollout unfinished.
func (h *history) endRollout() { h.Before, h.Price, h.Changed = nil, nil, nil }

// afterSuccess returns the history after an apply of the configuration.
func (k Kind[P, Live, S]) afterSuccess(h history, config tfsdk.Config, intent scaling.Intent, counts scaling.Counts) history {
	if counts.Progress != nil {
		return h
	}
	h.endRollout()
	if counts.Members > 0 && !counts.FellBack && intent.Policy.Strategy != scaling.Manual {
		h.Served = h.Served.With(k.configuredMachine(config), intent.Cause)
	}
	return h
}

// configuredMachine returns the digest for history.Served.
func (k Kind[P, Live, S]) configuredMachine(config tfsdk.Config) string {
	return argumentsOf(config.Raw, k.machineNames()...).digest()
}

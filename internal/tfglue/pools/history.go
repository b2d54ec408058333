package pools

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/tfsdk"

	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// history is what private state remembers of a pool's machines. Losing it makes going back slower, and a rollback impossible.
type history struct {
	// Served holds the digests of the last two configured machines that all the members have had.
	Served []string `json:"served,omitempty"`
	// Before holds the machine's arguments from before the unfinished rollout, and Price the price of one such member.
	Before storedArguments `json:"before,omitempty"`
	Price  *scaling.Price  `json:"price,omitempty"`
	// Changed names the arguments to which the configuration has given other values since.
	Changed []string `json:"changed,omitempty"`
}

// beginUpdate notes the machine of a state that has no rollout under way. A pause gives the state the new machine.
func (h *history) beginUpdate(state tfsdk.State, price *scaling.Price, followMachine []string) {
	h.Before, h.Price = argumentsOf(state.Raw, slices.Concat(machineNames(state), followMachine)...).encode(), price
	h.Changed = nil
}

// noteChanges adds to Changed.
func (h *history) noteChanges(config tfsdk.Config) {
	names := machineNames(tfsdk.State(config))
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
func (h *history) undone(config tfsdk.Config) arguments {
	names := machineNames(tfsdk.State(config))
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
func withUndone(ctx context.Context, private Private, config *tfsdk.Config, plan *tfsdk.Plan) {
	h, _ := load[history](ctx, private, historyKey)
	if counts, _ := LoadSnapshot[scaling.Counts](ctx, private); counts.Progress == nil {
		return
	}
	if undone := h.undone(*config); len(undone) > 0 {
		// The values have the types of the attributes that they replace, so neither call can fail.
		config.Raw, _ = undone.over(config.Raw)
		plan.Raw, _ = undone.over(plan.Raw)
	}
}

// finish follows an apply that has left no rollout unfinished. served is empty unless all the members have the configured machine.
func (h *history) finish(served string) {
	h.Before, h.Price, h.Changed = nil, nil, nil
	if last := len(h.Served) - 1; served != "" && (last < 0 || h.Served[last] != served) {
		h.Served = append(h.Served[max(last, 0):], served)
	}
}

// configuredMachine returns the digest for history.Served.
func configuredMachine(config tfsdk.Config) string {
	return argumentsOf(config.Raw, machineNames(tfsdk.State(config))...).digest()
}

package pools

import (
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
}

// beginUpdate notes the machine of a state that has no rollout under way. A pause gives the state the new machine.
func (h *history) beginUpdate(state tfsdk.State, price *scaling.Price, followMachine []string) {
	h.Before, h.Price = argumentsOf(state.Raw, slices.Concat(machineNames(state), followMachine)...).encode(), price
}

// finish follows an apply that has left no rollout unfinished. served is empty unless all the members have the configured machine.
func (h *history) finish(served string) {
	h.Before, h.Price = nil, nil
	if last := len(h.Served) - 1; served != "" && (last < 0 || h.Served[last] != served) {
		h.Served = append(h.Served[max(last, 0):], served)
	}
}

// configuredMachine returns the digest for history.Served.
func configuredMachine(config tfsdk.Config) string {
	return argumentsOf(config.Raw, machineNames(tfsdk.State(config))...).digest()
}

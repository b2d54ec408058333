package exoscalepool

import (
	"context"
	"encoding/json"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/kubepool/terraform-provider-kubepool/internal/exoscale"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/diags"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/pools"
)

const historyKey = "history"

// history is what a plan cannot learn from refreshed state: whether a difference comes from the configuration or from
// outside. It is kept in private state, and only chooses between an error and a warning, so losing it is safe.
type history struct {
	// Adopted is set from an import or a move until the first update.
	Adopted bool `json:"adopted,omitempty"`
	// Pool is the fingerprint of the pool as the last apply left it.
	Pool string `json:"pool,omitempty"`
	// Spending is a digest of the sizes, price and budget that were last applied.
	Spending string `json:"spending,omitempty"`
	// ReplacesDeleted tells the second plan of a replacement that the old pool is already being deleted.
	ReplacesDeleted bool `json:"replaces_deleted,omitempty"`
}

func historyAfterApply(applied model, pool *exoscale.Pool) history {
	return history{Pool: pool.Layout().Fingerprint(), Spending: spending(applied.base())}
}

func spending(m *common) string {
	return ownership.Digest(map[string]string{
		"autoscaling": m.Autoscaling.String(), "size": m.Size.String(), "min_size": m.MinSize.String(), "max_size": m.MaxSize.String(),
		"hourly_price": m.HourlyPrice.String(), "currency": m.Currency.String(), "monthly_budget": m.MonthlyBudget.String(),
	})
}

// loadHistory returns an empty history when there is none, as in state from release 0.1.
func loadHistory(ctx context.Context, private pools.Private) history {
	var h history
	raw, _ := private.GetKey(ctx, historyKey)
	if json.Unmarshal(raw, &h) != nil {
		return history{}
	}
	return h
}

func (h history) save(ctx context.Context, private pools.Private) diag.Diagnostics {
	raw, err := json.Marshal(h)
	if err != nil {
		return diags.Error("Cannot save private state", err)
	}
	return private.SetKey(ctx, historyKey, raw)
}


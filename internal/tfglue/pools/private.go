package pools

import (
	"context"
	"encoding/json"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/diags"
)

// The keys of private state. They are a stored format, and a crash loses them all.
const (
	// snapshotKey holds what the last refresh saw. Every refresh writes it anew.
	snapshotKey = "layout"
	// appliedKey holds a lastApplied.
	appliedKey = "applied"
	// memoryKey holds the rollout.Memory of a failed update.
	memoryKey = "timings"
	// refreshedKey holds the time of the snapshot.
	refreshedKey = "refreshed_at"
	// zonePricesKey holds Model.zonePrices.
	zonePricesKey = "zone_prices"
	// historyKey holds a history.
	historyKey = "machines"
	// putOffKey holds the storedArguments of a state whose update max_rollout_time has put off. The next refresh brings them back.
	putOffKey = "put_off"
)

// These keys pass from a plan to the next call for the same resource.
const (
	// replacesKey tells the second plan of a replacement whether the first one asked for it.
	replacesKey = "replaces"
	// successorKey holds a clients.Successor.
	successorKey = "successor"
	// blockersKey holds the errors that a plan has shown as warnings.
	blockersKey = "blockers"
	// intentKey holds a scaling.Intent.
	intentKey = "intent"
)

// Private is a resource's private state.
type Private interface {
	GetKey(ctx context.Context, key string) ([]byte, diag.Diagnostics)
	SetKey(ctx context.Context, key string, value []byte) diag.Diagnostics
}

// SaveSnapshot stores what a refresh or an apply saw.
func SaveSnapshot[T any](ctx context.Context, private Private, snapshot T) diag.Diagnostics {
	return save(ctx, private, snapshotKey, snapshot)
}

// LoadSnapshot returns false when there is none, as after a crash.
func LoadSnapshot[T any](ctx context.Context, private Private) (snapshot T, ok bool) {
	return load[T](ctx, private, snapshotKey)
}

func save[T any](ctx context.Context, private Private, key string, value T) diag.Diagnostics {
	raw, err := json.Marshal(value)
	if err != nil {
		return diags.Error("Cannot save private state", err)
	}
	return private.SetKey(ctx, key, raw)
}

func load[T any](ctx context.Context, private Private, key string) (value T, ok bool) {
	raw, _ := private.GetKey(ctx, key)
	ok = json.Unmarshal(raw, &value) == nil
	return value, ok
}

func forget(ctx context.Context, private Private, keys ...string) (problems diag.Diagnostics) {
	for _, key := range keys {
		problems.Append(private.SetKey(ctx, key, nil)...)
	}
	return problems
}

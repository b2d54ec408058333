package exoscale

import (
	"context"
	"fmt"
	"maps"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/lifecycle"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
)

// Announcement implements lifecycle.Announcer.
func (d *Driver) Announcement(ctx context.Context) (lifecycle.Announcement, error) {
	document, err := d.client.document(ctx, d.ref, cloudapi.Fresh)
	if err != nil {
		return lifecycle.Announcement{}, err
	}
	if document == nil || document.deleting() {
		return lifecycle.Announcement{}, fmt.Errorf("%s %w", d.what, errGone)
	}
	marks := ownership.FromLabels(document.Labels)
	return lifecycle.Announcement{Newest: marks.Run, Blank: marks.Owner == ""}, nil
}

// Announce implements lifecycle.Announcer.
func (d *Driver) Announce(ctx context.Context, run ownership.Run) error {
	d.run = run
	return d.writeLabel(ctx, ownership.RunKey, string(run))
}

// Withdraw implements lifecycle.Announcer.
func (d *Driver) Withdraw(ctx context.Context, _ ownership.Run) error {
	return d.writeLabel(ctx, ownership.RunKey, "")
}

// writeLabel sets one label, or with an empty value removes it, and leaves the rest of the pool as it is.
func (d *Driver) writeLabel(ctx context.Context, key, value string) error {
	return d.writeUntilKept(ctx, func(pool *Pool) definition {
		want := pool.document.definition
		want.Labels = map[string]string{}
		maps.Copy(want.Labels, pool.document.Labels)
		want.Labels[key] = value
		if value == "" {
			delete(want.Labels, key)
		}
		return want
	})
}

// Lookalikes warns of the pools that bear the resource's token and are not its own. It uses the run's shared list.
func (c *Client) Lookalikes(ctx context.Context, ref Ref, name string) (warnings []problem.Problem) {
	listed, _ := c.listed(ctx, ref, cloudapi.Cached)
	for i := range listed {
		other := &listed[i]
		if other.ID != ref.ID && ownership.FromLabels(other.Labels).Owner == ref.Owner && !other.deleting() && other.Manager.Type != sksManager {
			warnings = append(warnings, ownership.Copy(fmt.Sprintf("%s (%s)", ref.Describe(other.Name), other.ID), ref.Describe(name)))
		}
	}
	return warnings
}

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
	return lifecycle.AnnouncementIn(ownership.FromLabels(document.Labels)), nil
}

// Announce implements lifecycle.Announcer.
func (d *Driver) Announce(ctx context.Context, run ownership.Run) error {
	d.run, d.announced = run, false
	err := d.writeLabel(ctx, ownership.RunKey, string(run))
	d.announced = err == nil
	return err
}

// Withdraw implements lifecycle.Announcer.
func (d *Driver) Withdraw(ctx context.Context, _ ownership.Run) error {
	d.announced = false
	return d.writeLabel(ctx, ownership.RunKey, "")
}

func (d *Driver) checkNotOvertaken(pool *Pool) error {
	found := lifecycle.AnnouncementIn(pool.Marks)
	found.Blank = found.Blank || !d.announced
	if found.Overtakes(d.run) {
		return ownership.Overtaken{What: d.what}
	}
	return nil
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

// Lookalikes warns of the pools that bear the resource's token or its name, and are not its own. It uses the run's shared list.
func (c *Client) Lookalikes(ctx context.Context, ref Ref, name string) (warnings []problem.Problem) {
	listed, _ := c.listed(ctx, ref, cloudapi.Cached)
	for i := range listed {
		other := &listed[i]
		if other.ID == ref.ID || other.deleting() || other.Manager.Type == sksManager {
			continue
		}
		what := fmt.Sprintf("%s (%s)", ref.Describe(other.Name), other.ID)
		switch owner := ownership.FromLabels(other.Labels).Owner; {
		case owner == ref.Owner:
			warnings = append(warnings, ownership.Copy(what, ref.Describe(name)))
		case owner != "" && other.Name == name && c.stillExists(ctx, ref, other.ID):
			warnings = append(warnings, ownership.TakenOver{What: what, Owner: owner}.Warning())
		}
	}
	return warnings
}

// stillExists keeps a lagging list from raising a warning.
func (c *Client) stillExists(ctx context.Context, neighbour Ref, id string) bool {
	neighbour.ID = id
	document, _ := c.document(ctx, neighbour, cloudapi.Fresh)
	return document != nil && !document.deleting()
}

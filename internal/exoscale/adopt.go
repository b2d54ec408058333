package exoscale

import (
	"context"
	"slices"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
)

// namesakes gives the other pools of the spec's name, read directly.
func (d *Driver) namesakes(ctx context.Context) (found []*poolDocument, err error) {
	err = d.client.options.Waiter.Until(ctx, func(ctx context.Context) (string, error) {
		found = nil
		listed, err := d.client.listed(ctx, d.ref, cloudapi.Fresh)
		for i := range listed {
			if doc := &listed[i]; doc.Name == d.spec.Name && doc.ID != d.ref.ID && doc.Manager.Type != sksManager {
				now, err := d.client.document(ctx, d.sibling(doc), cloudapi.Fresh)
				if err != nil {
					return "", err
				}
				if now != nil && !now.deleting() {
					found = append(found, now)
				}
			}
		}
		return "", err
	})
	return found, err
}

func (d *Driver) sibling(doc *poolDocument) Ref {
	return Ref{Zone: d.ref.Zone, ClusterID: d.ref.ClusterID, ID: doc.ID, Owner: ownership.FromLabels(doc.Labels).Owner}
}

// nameTaken keeps names unique, which the API does not: cluster-autoscaler finds a pool's bounds by its name.
func (d *Driver) nameTaken(doc *poolDocument) error {
	return ownership.NameTaken(strings.ToUpper(d.what[:1])+d.what[1:], d.ref.ResourceType(), d.sibling(doc).String())
}

// Adopt implements lifecycle.Driver.
func (d *Driver) Adopt(ctx context.Context, late bool) (bool, error) {
	if late {
		return false, d.sweep(ctx)
	}
	return false, d.adopt(ctx)
}

// adopt takes over a pool of this name whose creation never finished.
func (d *Driver) adopt(ctx context.Context) error {
	namesakes, err := d.namesakes(ctx)
	if err != nil {
		return err
	}
	for _, doc := range namesakes {
		if !ownership.FromLabels(doc.Labels).Creating {
			return d.nameTaken(doc)
		}
	}
	i := slices.IndexFunc(namesakes, func(doc *poolDocument) bool { return doc.properties().StorageLVM == d.spec.StorageLVM })
	if i < 0 {
		return nil
	}
	previous := d.sibling(namesakes[i])
	d.ref.ID = previous.ID
	stamper := d.client.Driver(previous, d.spec, Order{})
	stamper.ref.Owner = ""
	return stamper.change(ctx, "adopt", func(pool *Pool) *request { return restamp(pool, previous.Owner, d.ref.Owner) })
}

// sweep deletes the unfinished namesakes that were not adopted, such as one that a lagging list had hidden.
func (d *Driver) sweep(ctx context.Context) error {
	namesakes, err := d.namesakes(ctx)
	for _, doc := range namesakes {
		if err == nil && ownership.FromLabels(doc.Labels).Creating {
			err = d.client.Driver(d.sibling(doc), d.spec, Order{}).deletePool(ctx)
		}
	}
	return err
}

func (d *Driver) checkRename(ctx context.Context) error {
	namesakes, err := d.namesakes(ctx)
	if len(namesakes) > 0 {
		return d.nameTaken(namesakes[0])
	}
	return err
}

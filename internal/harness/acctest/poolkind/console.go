package poolkind

import (
	"maps"
	"slices"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/exoscale"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/instance"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

// Console is what a person can do by hand. Except for Stop, its methods take the ID of
// an object that carries the provider's marks: a server for kops, and a pool for the other kinds.
type Console interface {
	// Clone makes a running copy under another name, with all the tags and labels, and returns its ID.
	Clone(id, name string) string
	// Rename does nothing to a Kapsule pool, whose name cannot change.
	Rename(id, name string)
	// Untag removes the provider's marks, and leaves the other tags and labels.
	Untag(id string)
	// Stop powers a member off.
	Stop(memberID string)
}

func isMark(tag string) bool { return strings.HasPrefix(tag, "kubepool-") }

func (c kopsCloud) Clone(id, name string) string {
	original, _ := c.w.Instance.Server(id)
	clone, err := c.w.Instance.AddServer(instance.ServerSpec{
		Name: name, Zone: original.Zone, Type: original.Type, Image: original.ImageID, Tags: original.Tags, UserData: original.UserData,
	})
	c.w.Must(err)
	return clone.ID
}

func (c kopsCloud) Rename(id, name string) { c.w.Must(c.w.Instance.Rename(id, name)) }

func (c kopsCloud) Untag(id string) {
	server, _ := c.w.Instance.Server(id)
	c.w.Must(c.w.Instance.SetTags(id, slices.DeleteFunc(server.Tags, isMark)...))
}

func (c kopsCloud) Stop(memberID string) { c.w.Must(c.w.Instance.SetState(memberID, instance.Stopped)) }

func (c kapsuleCloud) Clone(id, name string) string {
	original, _ := c.w.Kapsule.Pool(id)
	clone, err := c.w.Kapsule.AddPool(kapsule.PoolSpec{
		Name: name, NodeType: original.NodeType, Size: 1, Tags: original.Tags, Labels: original.Labels, Taints: original.Taints,
	})
	c.w.Must(err)
	return clone.ID
}

func (kapsuleCloud) Rename(string, string) {}

// Untag leaves the labels, which the console edits apart from the tags.
func (c kapsuleCloud) Untag(id string) {
	c.w.Must(c.w.Kapsule.EditPool(id, func(pool *kapsule.Pool) { pool.Tags = slices.DeleteFunc(slices.Clone(pool.Tags), isMark) }))
}

func (c kapsuleCloud) Stop(memberID string) { c.SetReady(memberID, false) }

func (c exoscaleCloud) Clone(id, name string) string {
	original, _ := c.w.Exoscale.Pool(id)
	spec := exoscale.PoolSpec{Spec: original.Spec, ClusterID: c.clusterID, Type: original.Type, Size: 1}
	spec.Name, spec.MinAvailable = name, 0
	clone, err := c.w.Exoscale.AddPool(spec)
	c.w.Must(err)
	return clone.ID
}

func (c exoscaleCloud) Rename(id, name string) {
	c.w.Must(c.w.Exoscale.EditPool(id, func(spec *exoscale.Spec) { spec.Name = name }))
}

func (c exoscaleCloud) Untag(id string) {
	c.w.Must(c.w.Exoscale.EditPool(id, func(spec *exoscale.Spec) {
		maps.DeleteFunc(spec.Labels, func(key, _ string) bool { return isMark(key) })
	}))
}

func (c exoscaleCloud) Stop(memberID string) {
	c.w.Must(c.w.Exoscale.SetInstanceState(memberID, "stopped"))
}

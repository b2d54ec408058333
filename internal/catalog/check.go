package catalog

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
)

// Machine is what a pool or a group wants its members made of.
type Machine struct {
	Zone     scw.Zone
	NodeType string
	// RootVolumeType is l_ssd, a Block Storage type, or empty for the default:
	// on Kapsule the local disk when the type has one, and otherwise Block Storage.
	RootVolumeType string
	// RootVolumeSizeGB is 0 for the default, which always fits.
	RootVolumeSizeGB int64
	Kapsule          bool
	// These two are only for a price. DefaultBlockGB is the size of a Block Storage root that has none set.
	DefaultBlockGB int64
	PublicIP       bool
}

func (m Machine) hasDefaultRoot() bool {
	return m.RootVolumeType == "" || m.RootVolumeType == "default_volume_type"
}

func (m Machine) hasLocalRoot(t Type) bool {
	return m.RootVolumeType == localVolume || m.hasDefaultRoot() && t.MaxLocalStorage > 0 && (m.Kapsule || !t.BlockStorage)
}

const (
	localVolume      = "l_ssd"
	minKapsuleRootGB = 20
	maxBlockRootGB   = 10_000
)

// Check finds what would make the cloud refuse the machine, and warns of short
// stock and end of service. Its error is a failed read of the zone's types.
func (c *Catalog) Check(ctx context.Context, m Machine) ([]problem.Problem, error) {
	if m.Kapsule && IsExternal(m.NodeType) {
		return nil, nil
	}
	listing, err := c.List(ctx, m.Zone)
	if m.Kapsule && cloudapi.IsForbidden(err) {
		// Managing Kapsule pools needs no permission on Instances, and Kapsule refuses a bad type by itself.
		return []problem.Problem{problem.Warnf("node_type", "Node type not checked",
			"Could not %v. Give the key the permission set InstancesReadOnly to have types, disks and stock checked in the plan.", err)}, nil
	}
	// A zone that the SDK has not heard of may be new, so only the cloud's refusal counts.
	if cloudapi.HasStatus(err, http.StatusBadRequest, http.StatusNotFound) && !m.Zone.Exists() {
		return []problem.Problem{problem.Errorf("zone", "Unknown zone", "Scaleway has no zone %s. Its zones include %v.", m.Zone, scw.AllZones)}, nil
	}
	if err != nil {
		return nil, fmt.Errorf("%w\n\nTo go on without prices and type checks, set skip_catalog_checks = true on the provider", err)
	}
	t, problems := listing.Resolve(m.NodeType, m.Kapsule)
	if t == nil {
		return problems, nil
	}
	problems = append(checkRootVolume(*t, m), t.Warnings(m.Zone, t.Name)...)
	stock, err := c.Stock(ctx, m.Zone)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		// Stock only ever warns, so not knowing it must not stop a plan.
		problems = append(problems, problem.Warnf("node_type", "Stock not checked", "Could not %v.", err))
	case stock[t.Name] == Shortage:
		problems = append(problems, problem.Warnf("node_type", "Node type out of stock",
			"Scaleway reports a shortage of %s in %s, so new nodes may fail to start. Consider another type or zone.", t.Name, m.Zone))
	case stock[t.Name] == Scarce:
		problems = append(problems, problem.Warnf("node_type", "Node type low in stock",
			"Scaleway reports that %s is scarce in %s, so a large scale-up may not be filled. Consider another type or zone.", t.Name, m.Zone))
	}
	return problems, nil
}

// Resolve returns the named type, or else the problem that rules it out. forKapsule also applies Kapsule's limits.
func (l Listing) Resolve(name string, forKapsule bool) (*Type, []problem.Problem) {
	var usable []string
	for _, t := range l.Types {
		if !t.EndOfService && (!forKapsule || t.AllowedOnKapsule()) {
			usable = append(usable, t.Name)
		}
	}
	advice := func() string {
		if len(usable) == 0 {
			return "Choose another zone."
		}
		return fmt.Sprintf("The nearest names are %s; the kubepool_node_types data source lists them all.", strings.Join(Nearest(name, usable), ", "))
	}
	t := l.Find(name)
	switch {
	case forKapsule && (refusedByKapsule(name) || t != nil && !t.AllowedOnKapsule()):
		return nil, []problem.Problem{problem.Errorf("node_type", "Node type not allowed on Kapsule",
			"%q has too little memory to be a Kapsule node. %s", name, advice())}
	case t == nil:
		return nil, []problem.Problem{problem.Errorf("node_type", "Node type not sold in the zone",
			"Scaleway does not sell %q in %s. %s", name, l.zone, advice())}
	}
	return t, nil
}

func checkRootVolume(t Type, m Machine) []problem.Problem {
	wrongType := func(format string, args ...any) []problem.Problem {
		return []problem.Problem{problem.Errorf("root_volume_type", "Root volume type not available", format, args...)}
	}
	byDefault, local := m.hasDefaultRoot(), m.hasLocalRoot(t)
	switch {
	case m.RootVolumeType == "b_ssd":
		return wrongType("Scaleway no longer creates b_ssd volumes. Use sbs_5k or sbs_15k.")
	case local && t.MaxLocalStorage == 0:
		return wrongType("%s has no local disk, so its root volume cannot be l_ssd. Use sbs_5k or sbs_15k, or leave root_volume_type out.", t.Name)
	case !local && !byDefault && !t.BlockStorage:
		return wrongType("%s does not take Block Storage, so its root volume cannot be %s. Use l_ssd.", t.Name, m.RootVolumeType)
	}

	kind, least, most := "a Block Storage root volume", int64(1), int64(maxBlockRootGB)
	if local {
		kind, least, most = "a local (l_ssd) root volume", max(1, (t.MinLocalStorage+GB-1)/GB), t.MaxLocalStorage/GB
	}
	if m.Kapsule {
		least = max(least, minKapsuleRootGB)
	}
	size := m.RootVolumeSizeGB
	if size == 0 || least <= size && size <= most {
		return nil
	}
	fix := "Choose a size in that range"
	if local && size > most && t.BlockStorage {
		fix += `, or set root_volume_type = "sbs_5k"`
	}
	return []problem.Problem{problem.Errorf("root_volume_size_in_gb", "Root volume does not fit",
		"On %s, %s takes from %d to %d GB, not %d. %s.", t.Name, kind, least, most, size, fix)}
}

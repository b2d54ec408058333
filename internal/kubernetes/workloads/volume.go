package workloads

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
)

// Claim names a PersistentVolumeClaim.
type Claim struct{ Namespace, Name string }

// Volume is a PersistentVolume.
type Volume struct {
	Name string
	// Claim is empty unless the volume is bound.
	Claim Claim
	// Driver is empty unless it is a CSI volume.
	Driver string
	// Local is set if its data is on a Node's own disk, or it names the Nodes that can use it. See also Cluster.TiedTo.
	Local bool
	// Affinity is nil for a volume that can be used anywhere.
	Affinity *corev1.NodeSelector
	// Zones are those in the volume's label, which older drivers set in place of an affinity.
	Zones []string
	// Shared is set if pods on several Nodes can use it at once.
	Shared bool
}

// VolumeOf also returns the claim that the volume is bound to, which is empty if there is none.
func VolumeOf(volume *corev1.PersistentVolume) (Claim, Volume) {
	var claim Claim
	// A volume in any other phase can name a claim that is now bound to another one.
	if ref := volume.Spec.ClaimRef; ref != nil && volume.Status.Phase == corev1.VolumeBound {
		claim = Claim{Namespace: ref.Namespace, Name: ref.Name}
	}
	modes := volume.Spec.AccessModes
	lean := Volume{Name: volume.Name, Shared: slices.Contains(modes, corev1.ReadWriteMany) || slices.Contains(modes, corev1.ReadOnlyMany)}
	if volume.Spec.CSI != nil {
		lean.Driver = volume.Spec.CSI.Driver
	}
	if volume.Spec.NodeAffinity != nil {
		lean.Affinity = volume.Spec.NodeAffinity.Required
	}
	lean.Claim = claim
	lean.Local = volume.Spec.Local != nil || volume.Spec.HostPath != nil || everyTermHas(lean.Affinity, namesNodes)
	if zones := zoneOf(volume.Labels); zones != "" {
		lean.Zones = strings.Split(zones, "__")
	}
	return claim, lean
}

func zoneOf(labels map[string]string) string {
	return cmp.Or(labels[corev1.LabelTopologyZone], labels[corev1.LabelFailureDomainBetaZone])
}

// reaches reports whether a pod on the Node can use the volume.
func (v Volume) reaches(node *corev1.Node) bool {
	// As in the scheduler, a Node with neither a zone nor a region is taken to be in the right zone.
	zone := zoneOf(node.Labels)
	located := cmp.Or(zone, node.Labels[corev1.LabelTopologyRegion], node.Labels[corev1.LabelFailureDomainBetaRegion]) != ""
	if located && len(v.Zones) > 0 && !slices.Contains(v.Zones, zone) {
		return false
	}
	if v.Affinity == nil {
		return true
	}
	matches, _ := scheduling.MatchNodeSelectorTerms(node, v.Affinity)
	return matches
}

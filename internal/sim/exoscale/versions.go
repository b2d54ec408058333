package exoscale

import (
	"fmt"
	"regexp"
	"strconv"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

var versionPattern = regexp.MustCompile(`^(\d+\.\d+)\.(\d+)$`)

// splitVersion turns "1.35.4" into "1.35" and 4.
func splitVersion(version string) (minor string, patch int, ok bool) {
	parts := versionPattern.FindStringSubmatch(version)
	if parts == nil {
		return "", 0, false
	}
	patch, err := strconv.Atoi(parts[2])
	return parts[1], patch, err == nil
}

// nodeVersion is what a new node of the cluster runs: the newest patch of the
// control plane's minor version, which may be ahead of the control plane.
func (e *Exoscale) nodeVersion(c *cluster) string {
	minor, patch, ok := splitVersion(c.version)
	if !ok {
		return c.version
	}
	return fmt.Sprintf("%s.%d", minor, max(patch, e.newestPatches[minor]))
}

// SetNewestPatch makes a version the newest patch of its minor version. Control planes and running nodes stay as they are.
func (e *Exoscale) SetNewestPatch(version string) error {
	defer e.cloud.Lock()()
	minor, patch, ok := splitVersion(version)
	if !ok {
		return fmt.Errorf("%q is not a version: write one like %s", version, NodeVersion)
	}
	e.newestPatches[minor] = patch
	return nil
}

// versionOfNext is what a node pool's next node runs.
func (e *Exoscale) versionOfNext(p *pool) string {
	if p.pinnedVersion != "" && e.world.Modes.ExoscalePinnedVersion == core.VersionOfTemplate {
		return p.pinnedVersion
	}
	return e.nodeVersion(p.cluster)
}

// PinTemplate pins a node pool to the template that it has now.
func (e *Exoscale) PinTemplate(id string) error {
	return e.controlPool(id, func(p *pool) error {
		if p.cluster == nil {
			return fmt.Errorf("%q is not a node pool", id)
		}
		p.pinnedVersion = e.nodeVersion(p.cluster)
		return nil
	})
}

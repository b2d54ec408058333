package poolkind

import (
	"fmt"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/blueprint"
)

// KindsFor lists the kinds of pool that can have the cluster's zones.
func KindsFor(cluster blueprint.Cluster) []*Kind {
	switch cluster.Zones {
	case 1:
		return All
	case len(threeZones):
		return []*Kind{ThreeZones}
	default:
		return []*Kind{Kapsule}
	}
}

// Build applies a pool of fixed size for the cluster, and deploys its workloads. The bed must be of one of KindsFor.
// For two zones, the configuration has `zones` in its Extra.
func (b *Bed) Build(cluster blueprint.Cluster) (Config, *blueprint.Running) {
	b.t.Helper()
	return b.BuildSized(cluster, Fixed(cluster.Nodes))
}

// BuildSized is Build with other arguments for the count, such as AutoscaledFrom(cluster.Nodes, 3, 9).
func (b *Bed) BuildSized(cluster blueprint.Cluster, size string) (Config, *blueprint.Running) {
	b.t.Helper()
	b.t.Log(cluster)
	c := Config{Machine: b.Kind.FourCPUs, Size: size}
	if b.Kind == Kapsule && cluster.Zones > 1 {
		c.Extra = fmt.Sprintf(`zones = ["%s"]`, strings.Join(threeZones[:cluster.Zones], `", "`))
	}
	b.Configure(c).Apply()
	return c, cluster.Deploy(b.t, b.Cluster)
}

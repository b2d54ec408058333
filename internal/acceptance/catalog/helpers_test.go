package catalog_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

const cluster = `cluster_id = "fr-par/` + kapsule.ClusterID + `"`

// sources writes one data source for each name, with its arguments on lines of their own.
func sources(kind string, arguments map[string][]string) string {
	var config strings.Builder
	for name, lines := range arguments {
		fmt.Fprintf(&config, "data %q %q {\n%s\n}\n", kind, name, strings.Join(lines, "\n"))
	}
	return config.String()
}

// expect compares state with what is wanted at paths that start with a data source's name.
func expect(t *testing.T, w *acctest.Workspace, kind string, want map[string]any) {
	t.Helper()
	instances := w.Instances()
	for at, value := range want {
		name, path, _ := strings.Cut(at, ".")
		instance, ok := instances["data."+kind+"."+name]
		if !ok {
			t.Fatalf("%s is not in state", name)
		}
		instance.Expect(at, path, value)
	}
}

// withPools has three pools, which sort as fixed, gpu, web.
func withPools(t *testing.T, modes core.Modes) *acctest.Workspace {
	w := acctest.New(t, modes)
	for _, pool := range []kapsule.PoolSpec{
		{
			Name: "web", NodeType: "PRO2-XXS", Autoscaling: true, Size: 2, MinSize: 1, MaxSize: 5, Labels: map[string]string{"tier": "web"},
			Tags: []string{"team=shop", "noprefix=tier=ignored", "noprefix=example.com/disk=fast", "kubepool-owner=123"},
		},
		{
			Name: "gpu", NodeType: "L4-1-24G", Autoscaling: true, MaxSize: 3,
			Taints: []kapsule.Taint{{Key: "nvidia.com/gpu", Effect: "NoSchedule"}}, Tags: []string{"taint=spot=yes:PreferNoSchedule"},
		},
		{Name: "fixed", NodeType: "DEV1-M", Size: 1, KubeletArgs: map[string]string{"maxPods": "50"}},
	} {
		_, err := w.Kapsule.AddPool(pool)
		w.Must(err)
	}
	return w
}

func requests(w *acctest.Workspace, path string) int { return len(w.Log().Matching("GET", path)) }

// Package whole_test holds the tests that span all pool kinds.
package whole_test

import (
	"flag"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/exoscale"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/instance"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

func TestMain(m *testing.M) {
	// A small, fixed sample, unless the command line says otherwise.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "3")
	_ = flag.Set("rapid.shrinktime", "1s")
	m.Run()
}

// kind is what the model needs to know of a pool kind. Its resource is named "p".
type kind struct {
	// resource takes the node type and the other arguments.
	resource string
	types    []string
	// machines gives the type of each machine that exists.
	machines func(*acctest.Workspace) []string
	// autoscale and deleteOutside act behind Terraform's back, on whatever exists.
	autoscale     func(w *acctest.Workspace, n int)
	deleteOutside func(*acctest.Workspace)
}

func exoscaleKind(resource string) kind {
	return kind{
		resource: resource, types: []string{"standard.small", "standard.medium", "standard.large"},
		machines: func(w *acctest.Workspace) (types []string) {
			for _, machine := range w.Exoscale.Snapshot().Instances {
				types = append(types, machine.Type)
			}
			return types
		},
		autoscale:     func(w *acctest.Workspace, n int) { _ = w.Exoscale.Resize("p", n) },
		deleteOutside: func(w *acctest.Workspace) { _ = w.Exoscale.DeletePool("p") },
	}
}

var kinds = map[string]kind{
	"kapsule": {
		resource: "resource \"kubepool_kapsule_pool\" \"p\" {\ncluster_id = \"" + kapsule.ClusterID + "\"\nname = \"p\"\nnode_type = %q\n%s\n}",
		types:    []string{"dev1_m", "dev1_l", "pro2_xs"},
		machines: func(w *acctest.Workspace) (types []string) {
			for _, node := range w.Kapsule.Nodes("") {
				types = append(types, node.NodeType)
			}
			return types
		},
		autoscale: func(w *acctest.Workspace, n int) {
			for _, pool := range w.Kapsule.Pools() {
				_ = w.Kapsule.StartAutoscale(pool.ID, n)
			}
		},
		deleteOutside: func(w *acctest.Workspace) {
			if pools := w.Kapsule.Pools(); len(pools) > 0 {
				w.Must(w.Kapsule.DeletePool(pools[0].ID))
			}
		},
	},
	"kops": {
		resource: "resource \"kubepool_kops_instance_group\" \"p\" {\ncluster_name = \"prod\"\nname = \"p\"\nimage = \"ubuntu_noble\"\npublic_ip = \"flexible\"\nnode_type = %q\n%s\n}",
		types:    []string{"DEV1-M", "DEV1-L", "PRO2-XS"},
		machines: func(w *acctest.Workspace) (types []string) {
			for _, server := range w.Instance.Servers() {
				types = append(types, server.Type)
			}
			return types
		},
		autoscale: func(w *acctest.Workspace, _ int) {
			if servers := w.Instance.Servers(); len(servers) > 0 {
				_ = w.Instance.SetState(servers[0].ID, instance.Stopped)
			}
		},
		deleteOutside: func(w *acctest.Workspace) {
			if servers := w.Instance.Servers(); len(servers) > 0 {
				w.Must(w.Instance.DeleteServer(servers[0].ID))
			}
		},
	},
	"sks": exoscaleKind("resource \"kubepool_exoscale_sks_nodepool\" \"p\" {\nzone = \"ch-gva-2\"\ncluster_id = \"" + exoscale.ClusterID + "\"\nname = \"p\"\ninstance_type = %q\n%s\n}"),
	"instance_pool": exoscaleKind("resource \"kubepool_exoscale_instance_pool\" \"p\" {\nzone = \"ch-gva-2\"\ntemplate_id = \"" + exoscale.UbuntuTemplateID +
		"\"\ndisk_size = 20\nname = \"p\"\ninstance_type = %q\n%s\n}"),
}

// wish is a configuration, and what it says of the cloud.
type wish struct {
	nodeType, arguments string
	low, high           int
}

func (k kind) drawWish(t *rapid.T, name string) wish {
	w := wish{nodeType: rapid.SampledFrom(k.types).Draw(t, "type"), high: 99}
	switch n := rapid.IntRange(0, 3).Draw(t, "count"); rapid.IntRange(0, 4).Draw(t, "rule") {
	case 0, 1:
		w.low, w.high = n+1, n+1+rapid.IntRange(0, 2).Draw(t, "span")
		w.arguments = fmt.Sprintf("autoscaling = true\nmin_size = %d\nmax_size = %d", w.low, w.high)
	case 2, 3:
		w.low, w.high, w.arguments = n, n, fmt.Sprintf("size = %d", n)
	}
	w.arguments += fmt.Sprintf("\nlabels = { tier = %q }\nrollout = { %s, cloud_only = %t, triggers = { t = %d } }",
		rapid.SampledFrom([]string{"a", "b"}).Draw(t, "label"),
		rapid.SampledFrom([]string{"max_surge = 1", `max_surge = "100%"`, "max_surge = 0, max_unavailable = 1", "max_unavailable = 2"}).Draw(t, "limits"),
		name != "kapsule", rapid.IntRange(0, 1).Draw(t, "trigger"))
	return w
}

func drawFault(t *rapid.T) core.Fault {
	fault := rapid.SampledFrom([]core.Fault{
		{Status: http.StatusForbidden, Times: 1},
		{Status: http.StatusInternalServerError},
		{Status: http.StatusBadGateway, AfterEffect: true},
		{Drop: true, AfterEffect: true, Times: 2},
		{Status: http.StatusTooManyRequests, Every: 2},
	}).Draw(t, "fault")
	fault.WritesOnly, fault.Skip = true, rapid.IntRange(0, 12).Draw(t, "after writes")
	return fault
}

// Whatever went before, a clean apply gives what is configured and an empty plan, and a destroy an empty cloud.
func TestAnyHistoryEndsInTheConfiguration(t *testing.T) {
	t.Parallel()
	for name, k := range kinds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rapid.Check(t, func(r *rapid.T) {
				w := acctest.New(reporter{TB: t, to: r})
				for _, mode := range core.AllModes() {
					// An API that cannot clear a label ends in an error, which has a test of its own.
					if mode.Name != "exoscale_empty_clears" {
						w.Must(w.SetMode(mode.Name, rapid.SampledFrom(mode.Values).Draw(r, mode.Name)))
					}
				}
				var wanted wish
				edit := func() {
					wanted = k.drawWish(r, name)
					w.Config(k.resource, wanted.nodeType, wanted.arguments)
				}
				edit()
				w.Apply()
				for range 4 {
					switch rapid.SampledFrom([]string{"fault", "fault", "fault", "edit", "autoscaler", "deletion"}).Draw(r, "event") {
					case "fault":
						edit()
						w.AddFault(drawFault(r))
						if result := w.TryApply(); result.ProviderBug() {
							r.Fatal(result)
						}
						w.ClearFaults()
					case "edit":
						edit()
						w.Apply()
					case "autoscaler":
						k.autoscale(w, rapid.IntRange(1, 6).Draw(r, "to"))
					case "deletion":
						k.deleteOutside(w)
					}
				}
				w.Settle() // a refresh cannot be blamed for what the lists do not show yet
				w.Apply()
				w.Settle()
				w.ExpectEmptyPlan()
				machines := k.machines(w)
				if len(machines) < wanted.low || len(machines) > wanted.high || slices.ContainsFunc(machines, func(got string) bool { return !strings.EqualFold(got, wanted.nodeType) }) {
					r.Fatalf("the cloud has %v for %s with\n%s", machines, wanted.nodeType, wanted.arguments)
				}
				w.Destroy()
				w.ExpectEmptyCloud()
			})
		})
	}
}

// reporter sends a workspace's failures to rapid, which prints the history that led to them.
type reporter struct {
	testing.TB
	to *rapid.T
}

func (r reporter) Errorf(format string, args ...any) { r.to.Errorf(format, args...) }
func (r reporter) Fatalf(format string, args ...any) { r.to.Fatalf(format, args...) }
func (r reporter) Fatal(args ...any)                 { r.to.Fatal(args...) }

package kops_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/sweep"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

func describe(w *acctest.Workspace) string {
	var lines []string
	for _, b := range w.LB.Balancers() {
		lines = append(lines, fmt.Sprint(b.Name, b.Type, withoutOwner(b.Tags), listeners(b), len(b.PrivateNetworkIDs)))
	}
	for _, ip := range w.LB.IPs() {
		lines = append(lines, fmt.Sprint(withoutOwner(ip.Tags)))
	}
	for _, v := range w.Block.Volumes() {
		lines = append(lines, fmt.Sprint(v.Name, v.Size, v.IOPS, withoutOwner(v.Tags)))
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func sweepAmongLookAlikes(t *testing.T, scenarios ...sweep.Scenario) {
	for i := range scenarios {
		scenarios[i].Describe, scenarios[i].Sample = describe, max(scenarios[i].Sample, 1)
		scenarios[i].New = func(t *testing.T) *acctest.Workspace {
			w := acctest.New(t, core.Modes{ListLag: core.On, DuplicateSSHKey: core.Refuse})
			workspace{Workspace: w, t: t}.addLookAlikes()
			w.Write("network.tf", fmt.Sprintf("locals { network = %q }", w.VPC.AddNetwork("fr-par")))
			return w
		}
	}
	sweep.Run(t, scenarios...)
}

func TestSweepKopsAPILoadBalancer(t *testing.T) {
	const network = "private_network_id = local.network"
	deleteByHand := func(w *acctest.Workspace) {
		w.Must(w.LB.DeleteBalancer(strings.TrimPrefix(w.State(api).Get("id"), "fr-par-1/"), false))
		w.Settle()
	}
	sweepAmongLookAlikes(t,
		sweep.Scenario{Name: "create", After: balancer(network), Sample: 3},
		sweep.Scenario{
			Name: "update", Before: balancer(`type = "LB-S"`, network), After: balancer(`type = "LB-GP-M"`, "ports = [443, 22]", `tags = ["a"]`),
			Revertible: true, Sample: 2,
		},
		sweep.Scenario{Name: "repair", Before: balancer("ports = [443]"), Drift: deleteByHand, After: balancer("ports = [443]")},
		sweep.Scenario{Name: "destroy", Before: balancer()},
	)
}

func TestSweepKopsEtcdVolume(t *testing.T) {
	sweepAmongLookAlikes(t,
		sweep.Scenario{Name: "create", After: volume(unprotected)},
		sweep.Scenario{Name: "update", Before: volume(unprotected), After: volume(unprotected, "size_in_gb = 40", "iops = 15000", `tags = ["a"]`)},
		sweep.Scenario{Name: "destroy", Before: volume(unprotected)},
	)
}

func TestSweepKopsSSHKey(t *testing.T) {
	sweepAmongLookAlikes(t,
		sweep.Scenario{Name: "create", After: key(), Untaggable: true},
		sweep.Scenario{Name: "destroy", Before: key()},
	)
}

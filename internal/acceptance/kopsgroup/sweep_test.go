package kopsgroup_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/sweep"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/block"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/instance"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/lb"
)

const (
	neighbourType = "PRO2-S"
	// The sweep's fixtures have IDs of their own in each run, so its configurations take them from here.
	sweptBalancer = "load_balancer_id = local.balancer"
	sweptNetwork  = "private_network_id = local.network"
)

func addNeighbours(w workspace) {
	unfinished := []string{"kubepool-owner=someone", "kubepool-creating=true", "kubepool-server=nodes-abcdefgh"}
	for _, spec := range []instance.ServerSpec{
		{Tags: append([]string{clusterTag + "-2", groupTag("nodes")}, unfinished...)},
		{Tags: append([]string{clusterTag, groupTag("nodes-2")}, unfinished...)},
		{Tags: []string{clusterTag, groupTag("nodes")}, ProjectID: "00000000-0000-4000-8000-000000000009"},
		{Tags: []string{clusterTag, "instance-groups=nodes"}},
	} {
		spec.Name, spec.Type = "nodes-0", neighbourType
		w.add(spec)
	}
	for _, tags := range [][]string{
		{clusterTag, groupTag("nodes")},
		{clusterTag, groupTag("nodes"), "kubepool-owner=another", "kubepool-server=nodes-abcdefgh"},
		append([]string{clusterTag + "-2", groupTag("nodes")}, unfinished...),
	} {
		w.Block.AddVolume(block.Spec{Name: "nodes-0", Tags: tags})
		w.Instance.AddIP(instance.IP{Tags: tags})
	}
}

func withNeighbours(t *testing.T) *acctest.Workspace {
	w := newWorkspace(t, core.Modes{ListLag: core.On})
	addNeighbours(w)
	for _, name := range []string{"plane-0", "plane-1"} {
		w.Block.AddVolume(block.Spec{Name: "etcd", Tags: []string{clusterTag, groupTag(name), "noprefix=kops.k8s.io/etcd=main"}})
	}
	network := w.VPC.AddNetwork("fr-par")
	balancer, _ := w.balancer("")
	w.Write("fixtures.tf", fmt.Sprintf("locals {\nnetwork = %q\nbalancer = %q\n}\n", network, balancer.ID))
	return w.Workspace
}

func ours(w *acctest.Workspace) []instance.Server {
	return slices.DeleteFunc(w.Instance.Servers(), func(s instance.Server) bool { return s.Type == neighbourType })
}

func describeServers(w *acctest.Workspace) string {
	var lines []string
	servers := ours(w)
	for _, s := range servers {
		root, _ := w.Block.Volume(s.RootVolumeID)
		tags := slices.DeleteFunc(slices.Concat(s.Tags, root.Tags), func(tag string) bool {
			return strings.HasPrefix(tag, "kubepool-owner=") || strings.HasPrefix(tag, "kubepool-server=")
		})
		for i, tag := range tags {
			tags[i] = strings.NewReplacer(s.ID, "its own ID", s.RootVolumeID, "its root's ID").Replace(tag)
		}
		slices.Sort(tags)
		lines = append(lines, fmt.Sprint(s.Type, s.ImageID, s.UserData["cloud-init"], s.PrivateIP != "", root.IOPS, tags))
	}
	for _, balancer := range w.LB.Balancers() {
		for _, backend := range balancer.Backends {
			lines = append(lines, fmt.Sprint(backend.Name, len(backend.Addresses), slices.Equal(backend.Addresses, addresses(servers))))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func limits(floor, ceiling int) func(*acctest.Workspace) error {
	return func(w *acctest.Workspace) error {
		if servers := ours(w); running(servers) < floor || len(servers) > ceiling {
			return fmt.Errorf("%d running of %d servers, outside %d to %d", running(servers), len(servers), floor, ceiling)
		}
		return nil
	}
}

func TestSweepKopsInstanceGroup(t *testing.T) {
	const script = `user_data = "one"`
	full := []string{script, flexible, sweptNetwork, `root_volume_type = "sbs_15k"`}
	scenarios := []sweep.Scenario{
		{Name: "create", After: group("nodes", append(full, size(2))...)},
		{Name: "grow", Before: group("nodes", size(1), script, sweptBalancer), After: group("nodes", size(2), script, sweptBalancer, `tags = ["a"]`), Revertible: true, Limits: limits(1, 2), Sample: 2},
		{Name: "shrink", Before: group("nodes", size(2), flexible, sweptBalancer), After: group("nodes", size(1), flexible, sweptBalancer), Revertible: true, Limits: limits(1, 2), Sample: 2},
		{
			Name: "rollout", Before: group("nodes", bounds(1, 4), size(2), script, cloudOnly), After: group("nodes", bounds(1, 4), size(2), `user_data = "two"`, cloudOnly),
			Revertible: true, Limits: limits(2, 3),
		},
		{
			Name: "control_plane", Before: controlPlane(2, cloudOnly, sweptBalancer), After: controlPlane(2, cloudOnly, sweptBalancer, bigger),
			Revertible: true, Limits: limits(1, 2), Sample: 2,
		},
		{Name: "destroy", Before: group("nodes", size(2), flexible, sweptBalancer), Sample: 2},
	}
	for i := range scenarios {
		scenarios[i].New, scenarios[i].Describe, scenarios[i].Shared = withNeighbours, describeServers, []core.Kind{lb.KindBackend}
	}
	sweep.Run(t, scenarios...)
}

// The half-removed server fails the others' gate, so its group must get to go first.
func TestAKillAfterLeavingTheBalancerIsFinishedByOneApply(t *testing.T) {
	t.Parallel()
	w := withNeighbours(t).Separate()
	w.Config(controlPlane(3, cloudOnly, sweptBalancer)).Apply()
	w.AddFault(core.Fault{Method: "DELETE", Path: "*/backends/*", AfterEffect: true, Hang: true})
	stop := w.After(func(call core.Call) {
		if call.Faulted {
			w.KillProvider()
		}
	})
	equal(t, "killed", w.Config(controlPlane(3, cloudOnly, sweptBalancer, bigger)).TryApply().Failed, true)
	stop()
	w.ClearFaults()
	w.After(func(core.Call) {
		if err := limits(2, 3)(w); err != nil {
			t.Error(err)
		}
	})
	w.Apply()
	for _, server := range ours(w) {
		equal(t, "type of "+server.Name, server.Type, "DEV1-L")
	}
}

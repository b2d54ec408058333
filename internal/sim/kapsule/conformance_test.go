package kapsule_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/replay"
)

func TestPoolRecordings(t *testing.T) {
	for _, name := range []string{
		"pool-create-scale-delete", "pool-autoscaling-node-server", "pool-labels-taints", "pool-update-tags-upgrade", "pool-size-zero",
	} {
		t.Run(name, func(t *testing.T) {
			// The one recorded shrink removed the newer node, and the recorded pools' bounds are not pinned.
			modes := core.Modes{ShrinkVictim: core.VictimNewest, FixedBounds: core.FixedBoundsKeep}
			s := sim.New(sim.Options{Frozen: true, Modes: modes})
			options := replay.Options{
				Skip: func(e replay.Exchange) bool { return !strings.HasPrefix(e.Path, "/k8s/") },
				// Patch versions that have since been withdrawn.
				Substitute: map[string]string{`"1.35.0"`: `"1.35.3"`, `"1.35.2"`: `"1.35.3"`},
				Unordered:  []string{"taints"},
				// Node names end in part of an ID. The rest depends on the account and the date.
				Vary: []string{"nodes.name", "log_level", "upgrade_available", "iam_nodes_group_id"},
				// The recorded projects share their organization's ID, and only some CNIs set that condition.
				Ignore: []string{"organization_id", "conditions.NetworkUnavailable"},
			}
			if name != "pool-labels-taints" {
				options.Extra = []string{"error_message", "labels", "taints", "startup_taints", "skip_nodes_with_local_storage", "log_level"}
			}
			compared := replay.Run(t, s, replay.Load(t, "scaleway/"+name+".jsonl"), options)
			t.Logf("%d exchanges agree", compared)
		})
	}
}

func TestOfferRecordings(t *testing.T) {
	s := sim.New(sim.Options{Frozen: true})
	replay.Run(t, s, replay.Load(t, "scaleway/catalog/k8s-versions.jsonl"), replay.Options{})

	recorded := replay.Load(t, "scaleway/catalog/k8s-cluster-types.jsonl")
	for i, clusterType := range []string{"kapsule", "multicloud-dedicated-8"} {
		path := regexp.MustCompile(`regions/(.+)/clusters/(.+)/`).FindStringSubmatch(recorded[i].Path)
		if _, err := s.Kapsule.AddCluster(kapsule.ClusterSpec{Region: path[1], ID: path[2], Type: clusterType}); err != nil {
			t.Fatal(err)
		}
	}
	replay.Run(t, s, recorded, replay.Options{})
}

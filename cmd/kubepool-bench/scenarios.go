package main

import (
	"fmt"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/instance"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

// scenario is a configuration's variables, and what applying them must give.
type scenario interface {
	files(p *provider) []string
	// prepare adds what the configuration takes as given, and completes the variables.
	prepare(cloud *sim.Sim, p *provider) (scenario, error)
	check(inventory core.Items) error
}

// pools is a scenario of Kapsule pools: so many in each cluster, of so many nodes.
type pools struct {
	// With no clusters, the peer's configuration makes its own.
	clusters int

	ClusterIDs     []string `json:"cluster_ids,omitempty"`
	ClusterVersion string   `json:"cluster_version,omitempty"`
	Pools          int      `json:"pools"`
	Nodes          int      `json:"nodes"`
	NodeType       string   `json:"node_type,omitempty"`
	ReadNodes      bool     `json:"read_nodes,omitempty"`
}

func (pools) files(p *provider) []string { return []string{p.name + "-pools.tf"} }

func (s pools) prepare(cloud *sim.Sim, p *provider) (scenario, error) {
	for len(cloud.Kapsule.Snapshot().Clusters) < s.clusters {
		if _, err := cloud.Kapsule.AddCluster(kapsule.ClusterSpec{}); err != nil {
			return nil, err
		}
	}
	for _, cluster := range cloud.Kapsule.Snapshot().Clusters[:s.clusters] {
		s.ClusterIDs = append(s.ClusterIDs, cluster.Region+"/"+cluster.ID)
	}
	if !p.isOurs() {
		s.ClusterVersion = kapsule.ClusterVersion
		cloud.Kapsule.SetKubeconfig([]byte(unusedKubeconfig))
	}
	return s, nil
}

func (s pools) check(inventory core.Items) error {
	return expect(inventory, kapsule.KindNode, kapsule.StatusReady, max(s.clusters, 1)*s.Pools*s.Nodes)
}

// kops is a scenario of a kops cluster.
type kops struct {
	ControlPlanes int  `json:"control_planes"`
	Workers       int  `json:"workers"`
	EtcdAndKey    bool `json:"etcd_and_key"`
}

func (kops) files(p *provider) []string { return []string{"kops-inputs.tf", p.name + "-kops.tf"} }

func (s kops) prepare(*sim.Sim, *provider) (scenario, error) { return s, nil }

func (s kops) check(inventory core.Items) error {
	return expect(inventory, instance.KindServer, string(instance.Running), s.ControlPlanes+s.Workers)
}

func expect(inventory core.Items, kind core.Kind, state string, want int) error {
	all := inventory.OfKind(kind)
	if got := len(all.Where(func(i core.Item) bool { return i.State == state })); got != want || len(all) != want {
		return fmt.Errorf("the cloud has %d of kind %s, %d of them %s; want %d", len(all), kind, got, state, want)
	}
	return nil
}

// unusedKubeconfig is for the peer's cluster resource, which plans a change until it has stored one. Nothing connects with it.
const unusedKubeconfig = `{
  "apiVersion": "v1", "kind": "Config", "current-context": "benchmark",
  "clusters": [{"name": "benchmark", "cluster": {"server": "https://127.0.0.1:1", "certificate-authority-data": "bm9uZQ=="}}],
  "contexts": [{"name": "benchmark", "context": {"cluster": "benchmark", "user": "benchmark"}}],
  "users": [{"name": "benchmark", "user": {"token": "none"}}]
}`

package kapsule

import (
	"encoding/json"
	"testing"

	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

func TestTheLayoutThatRelease01StoredIsStillRead(t *testing.T) {
	const stored = `{"zone":"fr-par-1","count":3,"version":"1.33.4","parts":[
		{"machine":{"name":"web","node_type":"DEV1-M","container_runtime":"containerd","placement_group_id":"","public_ip_disabled":false,
			"root_volume_type":"l_ssd","root_volume_gb":40,"private_network_id":"","inputs":"beef"},"nodes":3},
		{"machine":{"name":"web","node_type":"DEV1-L","container_runtime":"containerd","placement_group_id":"","public_ip_disabled":false,
			"root_volume_type":"l_ssd","root_volume_gb":80,"private_network_id":"","inputs":"beef"},"nodes":1}]}`
	var snapshot Snapshot
	if err := json.Unmarshal([]byte(stored), &snapshot); err != nil {
		t.Fatal(err)
	}
	if snapshot.Zone != "fr-par-1" || snapshot.Version != "1.33.4" {
		t.Errorf("read %+v", snapshot)
	}
	for nodeType, want := range map[string]int{"DEV1-M": 1, "DEV1-L": 3, "GP1-S": 4} {
		machine := Machine{Name: "web", NodeType: nodeType, ContainerRuntime: "containerd", Inputs: "beef"}
		got, newPool := snapshot.Compare(Spec{Zones: []scw.Zone{"fr-par-1"}, Machine: machine, Intent: scaling.Intent{Policy: scaling.DefaultPolicy()}})
		if got.Count != 3 || got.Outdated != want || got.Running != want || newPool != (want == 4) {
			t.Errorf("against %s: %+v, new pool: %t", nodeType, got, newPool)
		}
	}
}

package group

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

func TestTheLayoutThatRelease01StoredIsStillRead(t *testing.T) {
	const stored = `{"project_id":"project","count":3,"parts":[
		{"machine":{"node_type":"DEV1-M","image_id":"image","image_label":"ubuntu_noble","root_type":"sbs_5k","root_gb":50,"dynamic":true,
			"flexible":false,"network_ids":["net"],"placement_group_id":"","user_data":"none","triggers":"beef"},"members":3,"running":2}],
		"security_groups":["group"],"user_data":{"a":"none"},"half_built":["b"],"taken":["c"]}`
	machine := Machine{
		NodeType: "DEV1-M", ImageID: "image", ImageLabel: "ubuntu_noble", RootType: StandardRoot, RootGB: 50, Dynamic: true,
		NetworkIDs: []string{"net"}, UserData: NoUserData, Triggers: "beef",
	}
	want := Snapshot{
		ProjectID: "project", SecurityGroups: []string{"group"}, UserData: map[string]string{"a": NoUserData},
		HalfBuilt: []string{"b"},
	}
	want.Count, want.Groups = 3, []scaling.Group[Machine]{{Machine: machine, Members: 3, Running: 2}}
	var got Snapshot
	if err := json.Unmarshal([]byte(stored), &got); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

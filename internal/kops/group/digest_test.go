package group

import "testing"

// The tags of an unfinished rollout hold these values, which release 0.2 gave them.
func TestTheDigestOfAMachineKeepsItsValue(t *testing.T) {
	for name, c := range map[string]struct {
		machine Machine
		want    string
	}{
		"nothing is known":          {Machine{}, "3837eabe0c3618a3"},
		"an empty list of networks": {Machine{NetworkIDs: []string{}}, "015c69db1facae71"},
		"text that JSON escapes":    {Machine{NodeType: `<"é">`, Flexible: true}, "fa310aebac77b474"},
		"every field": {Machine{
			NodeType: "DEV1-M", ImageID: "image", ImageLabel: "ubuntu_noble", RootType: "sbs_5k", RootGB: 40, Dynamic: true,
			NetworkIDs: []string{"a", "b"}, PlacementGroupID: "group", UserData: "data", Triggers: "triggers",
		}, "65515d270acf8832"},
	} {
		if got := c.machine.digest(); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

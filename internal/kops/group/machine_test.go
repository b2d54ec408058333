package group

import (
	"maps"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
)

func TestSatisfies(t *testing.T) {
	const id = "11111111-1111-4111-8111-111111111111"
	for name, c := range map[string]struct {
		edit func(*Machine, *Template)
		want bool
	}{
		"the same":                       {func(*Machine, *Template) {}, true},
		"another spelling of the type":   {func(_ *Machine, t *Template) { t.NodeType = "dev1_m" }, true},
		"another type":                   {func(_ *Machine, t *Template) { t.NodeType = "DEV1-L" }, false},
		"another release of the label":   {func(m *Machine, _ *Template) { m.ImageID = "older" }, true},
		"another release, pinned by ID":  {func(m *Machine, t *Template) { m.ImageID, t.Image = "older", id }, false},
		"another label":                  {func(_ *Machine, t *Template) { t.Image, t.ImageID = "ubuntu_jammy", "" }, false},
		"a disk left to the default":     {func(_ *Machine, t *Template) { t.RootType, t.RootGB = "", 0 }, true},
		"a larger disk":                  {func(_ *Machine, t *Template) { t.RootGB = 60 }, false},
		"a faster disk":                  {func(_ *Machine, t *Template) { t.RootType = FastRoot }, false},
		"a borrowed address":             {func(m *Machine, _ *Template) { m.Flexible = true }, true},
		"a flexible address wanted":      {func(_ *Machine, t *Template) { t.PublicIP = FlexibleIP }, false},
		"no address wanted":              {func(_ *Machine, t *Template) { t.PublicIP = NoIP }, false},
		"a second network":               {func(m *Machine, _ *Template) { m.NetworkIDs = append(m.NetworkIDs, "other") }, true},
		"no network wanted":              {func(_ *Machine, t *Template) { t.NetworkID = "" }, false},
		"a placement group":              {func(_ *Machine, t *Template) { t.PlacementGroupID = id }, false},
		"other user data":                {func(_ *Machine, t *Template) { t.UserData.Content = "other" }, false},
		"user data removed":              {func(_ *Machine, t *Template) { t.UserData = UserData{} }, false},
		"user data never configured":     {func(_ *Machine, t *Template) { t.UserData = UserData{Any: true} }, true},
		"the same user data, write-only": {func(_ *Machine, t *Template) { t.UserData.Version = new(1) }, true},
		"a new version of the same": {func(m *Machine, t *Template) {
			m.UserData, t.UserData.Version = UserData{Version: new(1)}.mark(), new(2)
		}, false},
		"a trigger":                    {func(_ *Machine, t *Template) { t.Triggers = map[string]string{"a": "b"} }, false},
		"a trigger on an unmarked one": {func(m *Machine, t *Template) { m.Triggers, t.Triggers = "", map[string]string{"a": "b"} }, true},
	} {
		template := Template{
			NodeType: "DEV1-M", Image: "ubuntu_noble", ImageID: id, RootType: StandardRoot, RootGB: 50, PublicIP: DynamicIP,
			NetworkID: "net", UserData: UserData{Content: "script"},
		}
		machine := AssumedSnapshot(template, 1).Groups[0].Machine
		c.edit(&machine, &template)
		if got := machine.Satisfies(template); got != c.want {
			t.Errorf("%s: Satisfies = %t, want %t", name, got, c.want)
		}
	}
}

// Marks and digests are on users' servers, so a change to them would replace every member.
func TestTheStoredFormatStaysTheSame(t *testing.T) {
	m := marks{
		Marks: ownership.Marks{Owner: "me"}, userData: Digest("s3-secret"), floor: 2, leaving: true, server: "nodes-a", doomedBy: "you", peers: []string{"cp-1"},
	}
	want := []string{"theirs", "kubepool-owner=me", "kubepool-user-data=39b968182914dd72", "kubepool-floor=2", "kubepool-leaving=true", "kubepool-server=nodes-a", "kubepool-destroy=you", "kubepool-peer=cp-1"}
	if got := m.on([]string{"kubepool-owner=old", "theirs"}); !slices.Equal(got, want) {
		t.Errorf("tags = %q, want %q", got, want)
	}
	if got := readMarks(want); !reflect.DeepEqual(got, m) {
		t.Errorf("marks = %+v, want %+v", got, m)
	}
}

func TestLabelsSurviveBeingTags(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tags := rapid.SliceOfDistinct(rapid.StringMatching(`(noprefix=)?[xy=]{1,4}`), rapid.ID).Draw(t, "tags")
		labels := rapid.MapOf(rapid.StringMatching(`(a\.io/)?[ab]{1,2}`), rapid.StringMatching(`[ab]{0,2}`)).Draw(t, "labels")
		gotTags, gotLabels := SplitLabels(JoinLabels(tags, labels), tags)
		if slices.Sort(tags); !slices.Equal(gotTags, tags) || !maps.Equal(gotLabels, labels) {
			t.Fatalf("got %q and %q", gotTags, gotLabels)
		}
	})
}

func TestTheLinkByIDTheClaimAndTheRosterAreAStoredFormat(t *testing.T) {
	got := readMarks([]string{"kubepool-server-id=1", "kubepool-turn=asking-a-1-6s", "kubepool-peer=a", "kubepool-awaits=b"})
	if got.serverID != "1" || got.server != "" || got.turn != "asking-a-1-6s" || !slices.Equal(got.peers, []string{"a", "b"}) {
		t.Errorf("read %+v", got)
	}
}

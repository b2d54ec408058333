package scaling

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// Each kind of pool tests the snapshots that release 0.1 stored for it.
func TestASnapshotIsAStoredFormat(t *testing.T) {
	snapshot := Snapshot[string]{Counts: CountsOf(3, from(2, 1), nil)}
	same := func(a, b string) bool { return a == b }
	snapshot.Add("a", true, same)
	snapshot.Add("b", false, same)
	snapshot.Add("a", true, same)
	const stored = `{"size":3,"count":2,"surge":1,` +
		`"parts":[{"machine":"a","members":2,"running":2},{"machine":"b","members":1,"running":0}]}`
	if raw, err := json.Marshal(snapshot); err != nil || string(raw) != stored {
		t.Errorf("wrote %s, %v", raw, err)
	}
	var read Snapshot[string]
	if err := json.Unmarshal([]byte(stored), &read); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(snapshot, read); diff != "" {
		t.Error(diff)
	}
}

func TestAPlanCountsGrowthButNotSurge(t *testing.T) {
	for name, c := range map[string]struct {
		progress *Progress
		want     int
	}{
		"no rollout":                       {nil, 6},
		"only surge":                       {from(4, 2), 4},
		"surge and growth":                 {from(4, 1), 5},
		"a surge that was never made":      {from(5, 3), 5},
		"below the start":                  {from(8, 0), 8},
		"release 0.1 used its whole surge": {&Progress{Start: 3}, 4},
	} {
		snapshot := Snapshot[string]{Counts: CountsOf(6, c.progress, nil), Groups: []Group[string]{{"old", 4, 3}, {"new", 2, 2}}}
		got := snapshot.Compare(limits(2, 0), func(machine string) bool { return machine == "old" })
		if want := (Comparison{Count: c.want, Outdated: 4, Running: 3}); got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

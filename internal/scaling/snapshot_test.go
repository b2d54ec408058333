package scaling

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// Each kind of pool tests the snapshots that release 0.1 stored for it.
func TestASnapshotIsAStoredFormat(t *testing.T) {
	var snapshot Snapshot[string]
	created := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	snapshot.Add("a", Member{Machine: "1a", State: Ready, CreatedAt: created})
	snapshot.Add("b", Member{Machine: "2b", CreatedAt: created})
	snapshot.Sum(2, &Progress{Start: 1, Surge: new(1), From: "1a", To: "2b", Status: Status{Phase: Stopped, Since: 5, Seen: 6, Total: 1, Target: "b"}}, nil)
	const stored = `{"size":2,"count":1,"surge":1,"progress":{"start":1,"surge":1,"from":"1a","to":"2b",` +
		`"status":{"phase":"stopped","since":5,"seen":6,"replaced":0,"total":1,"target":"b"}},` +
		`"parts":[{"machine":"a","members":1,"running":1,"machine_digest":"1a","created":["2026-01-02T03:04:05Z"]},` +
		`{"machine":"b","members":1,"running":0,"machine_digest":"2b","created":["2026-01-02T03:04:05Z"]}]}`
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
		snapshot := Snapshot[string]{Groups: []Group[string]{{Machine: "old", Members: 4, Running: 3}, {Machine: "new", Members: 2, Running: 2}}}
		snapshot.Sum(6, c.progress, nil)
		got := snapshot.Compare(limits(2, 0), func(machine string) bool { return machine == "old" })
		if got.Count != c.want || got.Outdated != 4 || got.Running != 3 {
			t.Errorf("%s: got %+v, want a count of %d, with 3 of 4 outdated members running", name, got, c.want)
		}
	}
}

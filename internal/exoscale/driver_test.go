package exoscale

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

func TestMinAvailableGivesWayUntilTheSizeIsBack(t *testing.T) {
	for name, c := range map[string]struct {
		have, size, floor    int
		configured, recorded *int
		rolling              bool
		want                 int
		toRestore            *int
	}{
		"left as it is":                 {have: 2, size: 3, floor: 3, want: 2},
		"left above a size not ours":    {have: 3, size: 2, floor: 2, want: 3},
		"configured":                    {have: 1, size: 3, floor: 3, configured: new(2), want: 2},
		"raised no higher than size":    {have: 1, size: 2, floor: 2, configured: new(4), want: 2},
		"a shrink lowers it for good":   {have: 3, size: 3, floor: 1, want: 1},
		"a rollout records the value":   {have: 3, size: 3, floor: 2, rolling: true, want: 2, toRestore: new(3)},
		"a configured one is not noted": {have: 3, size: 3, floor: 2, configured: new(3), rolling: true, want: 2},
		"the first record is kept":      {have: 2, size: 2, floor: 1, recorded: new(3), rolling: true, want: 1, toRestore: new(3)},
		"restored with the size":        {have: 2, size: 3, floor: 3, recorded: new(3), rolling: true, want: 3},
		"the end drops the record":      {have: 1, size: 2, floor: 2, recorded: new(3), want: 2},
		"the configuration wins":        {have: 2, size: 3, floor: 3, configured: new(1), recorded: new(3), rolling: true, want: 1},
	} {
		pool := &Pool{Size: c.size, record: record{minAvailable: c.recorded}}
		pool.document.MinAvailable = c.have
		got, toRestore := pool.minAvailableAt(c.floor, c.configured, c.rolling)
		if diff := cmp.Diff(c.toRestore, toRestore); got != c.want || diff != "" {
			t.Errorf("%s: got %d, want %d; to restore: %s", name, got, c.want, diff)
		}
	}
}

// poolOf returns a pool with one member in the given state. Its types have their names as IDs.
func poolOf(def definition, state string) *Pool {
	member := Instance{ID: "first", State: state, Type: def.InstanceType.ID, Template: def.Template.ID, CreatedAt: time.Unix(100, 0)}
	return &Pool{
		Size: 1, Members: []Instance{member}, Machine: def.machine(def.InstanceType.ID),
		document: poolDocument{definition: def}, record: recordFrom(def.Labels),
	}
}

func TestAStoppedRolloutFallsBackToTheMachineThatWasServing(t *testing.T) {
	serving := definition{
		InstanceType: reference{"standard.small"}, Template: reference{"old"}, DiskSize: 50, UserData: encodeUserData("old!"),
	}
	newType := func(s *Spec) { s.Machine.Type = "standard.large" }
	for name, c := range map[string]struct {
		change    func(*Spec)
		state     string
		fallsBack bool
	}{
		"type":              {newType, "running", true},
		"template and disk": {func(s *Spec) { s.Machine.Template, s.Machine.DiskGiB = "new", 100 }, "running", true},
		"user data":         {func(s *Spec) { s.UserData, s.Machine.UserData = "new!", UserDataDigest("new!") }, "running", true},
		"a first SSH key":   {func(s *Spec) { s.Machine.SSHKey = "key" }, "running", true},
		"a first pod limit": {func(s *Spec) { s.Machine.MaxPods = 150 }, "running", true},
		"a first image GC":  {func(s *Spec) { s.Machine.ImageGC.High = 70 }, "running", true},
		"nothing served":    {newType, "error", false},
	} {
		t.Run(name, func(t *testing.T) {
			found := poolOf(serving, c.state)
			d := &Driver{found: found, spec: Spec{Machine: found.Machine}, marks: pendingWork{progress: &scaling.Progress{Start: 1}}}
			c.change(&d.spec)
			d.typeID = d.spec.Machine.Type
			rolling := poolOf(d.wanted(found, 1), c.state)
			rolling.Members = found.Members
			if rolling.UpToDate(found.Members[0]) {
				t.Fatal("the change replaces no member")
			}

			if err := d.fallBackToServingMachine(t.Context()); err != nil {
				t.Fatal(err)
			}
			stopped := poolOf(d.wanted(rolling, 1), c.state)
			if got := stopped.UpToDate(found.Members[0]); got != c.fallsBack {
				t.Errorf("fell back: %t, want %t. The pool's machine is %+v", got, c.fallsBack, stopped.Machine)
			}
		})
	}
}

func TestTheLayoutThatRelease01StoredIsStillRead(t *testing.T) {
	const stored = `{"Machine":{"Type":"standard.large","Template":"image","DiskGiB":50,"IPv6":false,"SSHKey":"","DeployTarget":"",
		"AntiAffinity":null,"Networks":null,"ImageGC":{},"MIGProfile":"","UserData":"beef","Triggers":""},
		"Count":4,"Size":5,"Deleting":false,"Builds":[
		{"Digest":"earlier","Type":"standard.large","Template":"image","Members":1,"Running":1},
		{"Digest":"","Type":"standard.small","Template":"image","Members":3,"Running":2},
		{"Digest":"","Type":"standard.large","Template":"image","Members":1,"Running":1}]}`
	var snapshot Snapshot
	if err := json.Unmarshal([]byte(stored), &snapshot); err != nil {
		t.Fatal(err)
	}
	machine := Machine{Type: "standard.large", Template: "image", DiskGiB: 50, UserData: "beef"}
	if diff := cmp.Diff(machine, snapshot.Machine); diff != "" || snapshot.Members != 5 {
		t.Errorf("read %d members; machine: %s", snapshot.Members, diff)
	}
	got := snapshot.Compare(Spec{Machine: machine, Intent: scaling.Intent{Policy: scaling.DefaultPolicy()}})
	if got.Count != 4 || got.Outdated != 4 || got.Running != 3 {
		t.Errorf("got %+v, want a count of 4, all outdated, and 3 of those running", got)
	}
}

package scaling

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

var refreshTime = time.Date(2026, 1, 10, 0, 0, 0, 0, time.UTC)

// compared is a pool with a ready member for each letter, against the machine "b". Each member is a day younger than the one before.
func compared(letters string, progress *Progress, edits ...func(*Machines)) Machines {
	var snapshot Snapshot[string]
	for i, machine := range strings.Split(letters, "") {
		snapshot.Add(machine, Member{Machine: machine, State: Ready, CreatedAt: refreshTime.AddDate(0, 0, i-len(letters))})
	}
	snapshot.Sum(len(letters), progress, nil)
	machines := Machines{Policy: limits(1, 0)}
	machines.Comparison = snapshot.Compare(machines.Policy, func(machine string) bool { return machine != "b" })
	for _, edit := range edits {
		edit(&machines)
	}
	return machines
}

func TestWhatAPlanDecides(t *testing.T) {
	type edit = func(*Machines)
	strategy := func(strategy Strategy) edit { return func(m *Machines) { m.Policy.Strategy = strategy } }
	soakFor := func(d time.Duration) edit {
		return func(m *Machines) { m.Policy.Strategy, m.Policy.SoakTime = BlueGreen, d }
	}
	var (
		unknown    = func(m *Machines) { m.Unknown = true }
		unread     = func(m *Machines) { m.Unread = true }
		older      = func(m *Machines) { m.OlderVersion = true }
		newZones   = func(m *Machines) { m.spread.Changed = true }
		pauseAtOne = func(m *Machines) { m.Policy.PauseAt = &Limit{Value: 1} }
		twoDays    = func(m *Machines) { m.Policy.MaxMemberAge = 48 * time.Hour }
	)
	anHourAgo := refreshTime.Add(-time.Hour).UnixMilli()
	rollout := func(from, to string, phase Phase, surge int) *Progress {
		return &Progress{Start: 3, Surge: &surge, From: from, To: to, Status: Status{Phase: phase, Since: anHourAgo, Total: 3}}
	}
	type outcome struct {
		Verdict  Verdict
		Cause    Cause
		Proven   bool
		Replaced int
	}
	for name, c := range map[string]struct {
		machines Machines
		served   bool
		want     outcome
	}{
		"no change":                      {compared("bbb", nil), false, outcome{UpToDate, Resize, false, 0}},
		"a new machine":                  {compared("aaa", nil), false, outcome{Roll, Machine, false, 3}},
		"a machine that has served":      {compared("aaa", nil), true, outcome{Roll, Machine, true, 3}},
		"an upgrade is never proven":     {compared("aaa", nil, older), true, outcome{Roll, Upgrade, false, 3}},
		"versions that were not read":    {compared("bbb", nil, unread), true, outcome{RollIfOld, Upgrade, false, 0}},
		"an argument that is not known":  {compared("bbb", nil, unknown), false, outcome{RollIfChanged, Machine, false, 0}},
		"other zones":                    {compared("aaa", nil, newZones), false, outcome{Roll, Zones, false, 3}},
		"two members are too old":        {compared("bbb", nil, twoDays), false, outcome{Roll, Age, false, 2}},
		"a new machine comes before age": {compared("aaa", nil, twoDays), false, outcome{Roll, Machine, false, 3}},
		"the manual strategy":            {compared("aaa", nil, strategy(Manual)), false, outcome{StayOutdated, Resize, false, 0}},
		"the recreate strategy":          {compared("aaa", nil, strategy(Recreate)), false, outcome{RecreatePool, Resize, false, 0}},

		"a rollout that stopped": {compared("aab", rollout("a", "b", Stopped, 0)), false, outcome{Roll, Machine, false, 2}},
		"going back is proven":   {compared("bba", rollout("b", "a", Stopped, 0)), false, outcome{Roll, Revert, true, 1}},
		"a pause that stays":     {compared("aab", rollout("a", "b", Paused, 0), pauseAtOne), false, outcome{StayAtRest, Rest, false, 0}},
		"a pause that is lifted": {compared("aab", rollout("a", "b", Paused, 0)), false, outcome{Roll, Machine, false, 2}},
		"a soak that goes on":    {compared("aaabbb", rollout("a", "b", Soaking, 3), soakFor(2*time.Hour)), false, outcome{StayAtRest, Rest, false, 0}},
		"a soak that is over":    {compared("aaabbb", rollout("a", "b", Soaking, 3), soakFor(time.Hour)), false, outcome{EndSoak, Machine, false, 0}},
	} {
		d := Decide(c.machines, Fixed(3), refreshTime, c.served)
		if diff := cmp.Diff(c.want, outcome{d.Verdict, d.Intent.Cause, d.Intent.Proven, d.Replaced(0)}); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestWhichArgumentsHaveServed(t *testing.T) {
	for name, c := range map[string]struct {
		digest         string
		wereLeft, want bool
	}{
		"the ones before the latest":           {"a", false, true},
		"the latest, which no rollout left":    {"b", false, false},
		"the latest, which a rollout has left": {"b", true, true},
		"new ones":                             {"c", true, false},
	} {
		if got := (Served{"a", "b"}).Has(c.digest, c.wereLeft); got != c.want {
			t.Errorf("%s: got %t, want %t", name, got, c.want)
		}
	}
}

func TestTheLastTwoArgumentsThatServedAreRemembered(t *testing.T) {
	for name, c := range map[string]struct{ got, want Served }{
		"the first":                 {Served(nil).With("a", Create), Served{"a"}},
		"the same again":            {Served{"a", "b"}.With("b", Resize), Served{"a", "b"}},
		"a third":                   {Served{"a", "b"}.With("c", Machine), Served{"b", "c"}},
		"back to the first":         {Served{"a", "b"}.With("a", Machine), Served{"a"}},
		"an upgrade forgets others": {Served{"a", "b"}.With("b", Upgrade), Served{"b"}},
	} {
		if diff := cmp.Diff(c.want, c.got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestAPlanIsStaleIfItsApplyWouldReplaceMembersThatItDidNotName(t *testing.T) {
	current, outdated, leaving := Member{State: Ready}, Member{State: Ready, Outdated: true}, Member{State: Leaving, Outdated: true}
	for name, c := range map[string]struct {
		cause    Cause
		strategy Strategy
		member   Member
		phase    Phase
		want     bool
	}{
		"a resize of a current pool":       {Resize, Rolling, current, "", false},
		"a resize that finds old members":  {Resize, Rolling, outdated, "", true},
		"the old member is already going":  {Resize, Rolling, leaving, "", false},
		"the manual strategy leaves it":    {Resize, Manual, outdated, "", false},
		"a rollout":                        {Machine, Rolling, outdated, "", false},
		"a rollback":                       {Rollback, Rolling, outdated, Stopped, false},
		"a create":                         {Create, Rolling, outdated, "", false},
		"a pause that still holds":         {Rest, Rolling, outdated, Paused, false},
		"a pause that another apply ended": {Rest, Rolling, outdated, Stopped, true},
		"a pause that began after a plan":  {Resize, Rolling, outdated, Paused, true},
	} {
		var progress *Progress
		if c.phase != "" {
			progress = &Progress{Status: Status{Phase: c.phase}}
		}
		intent := Intent{Cause: c.cause, Policy: Policy{Strategy: c.strategy}}
		if got := intent.IsStale([]Member{current, c.member}, progress); got != c.want {
			t.Errorf("%s: got %t, want %t", name, got, c.want)
		}
	}
}

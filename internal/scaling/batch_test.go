package scaling

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func TestTheBatchOfAStep(t *testing.T) {
	type members = []Member
	var (
		old       = Member{ID: "old", State: Ready, Outdated: true}
		alike     = Member{ID: "alike", State: Ready, Outdated: true}
		elsewhere = Member{ID: "elsewhere", State: Ready, Outdated: true, Zone: "y"}
		drained   = Member{ID: "drained", State: Ready, Outdated: true, Drained: true}
		down      = Member{ID: "down", State: Pending, Outdated: true}
		fresh     = Member{ID: "fresh", State: Ready}
		fresher   = Member{ID: "fresher", State: Ready}
		starting  = Member{ID: "starting", State: Pending}
		overdue   = Member{ID: "overdue", State: Pending, Overdue: true}
		leaving   = Member{ID: "leaving", State: Leaving}
	)
	replace := Step{Action: Remove, Members: members{old}, Progress: from(3, 1)}
	for name, c := range map[string]struct {
		step   Step
		others members
		want   Batch
	}{
		"only a ready old member of the zone may stand in": {
			replace, members{alike, elsewhere, drained, down, fresh}, Batch{Others: members{alike}, Replaces: true},
		},
		"a shrink chooses among the members that are alike": {
			Step{Action: Remove, Members: members{fresh}, Shrinks: true}, members{fresher, old}, Batch{Others: members{fresher}},
		},
		"old members that go in a shrink get no successor": {
			Step{Action: Remove, Members: members{old}, Shrinks: true}, members{alike, fresh}, Batch{Others: members{alike}},
		},
		"nothing stands in for a broken new member": {Step{Action: Remove, Members: members{overdue}}, members{fresh, old}, Batch{}},
		"a member that starts is waited for":        {replace, members{starting}, Batch{Replaces: true, Settling: true}},
		"a member that leaves is waited for":        {replace, members{leaving}, Batch{Replaces: true, Settling: true}},
		"an overdue member is not":                  {replace, members{overdue}, Batch{Replaces: true}},
		"a blue-green drain": {
			Step{Action: Drain, Members: members{old}, ClosesAll: true}, nil, Batch{Replaces: true, Kept: true, ClosesAll: true},
		},
		"before a pause": {Step{Action: Remove, Members: members{old}, Partial: true}, nil, Batch{Replaces: true, Partial: true}},
	} {
		c.want.Chosen, c.want.Count = c.step.Members, 3
		got := c.step.Batch(append(c.others, c.step.Members...), Goal{Size: Fixed(3), Intent: Intent{Cause: Machine, Policy: limits(1, 0)}})
		if diff := cmp.Diff(c.want, got, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

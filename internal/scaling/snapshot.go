package scaling

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// Snapshot is what a refresh saw of a pool of any kind, and all that a plan may know of its members.
// It is kept in private state, so its JSON is a stored format. Machine is what a kind's members are made of.
type Snapshot[Machine any] struct {
	Counts
	Groups []Group[Machine] `json:"parts"`
}

// Counts is the part of a Snapshot that the attributes in state show.
type Counts struct {
	// Members is how many members the pool has. Count leaves out the surge of an unfinished rollout.
	Members int `json:"size"`
	Count   int `json:"count"`
	// Surge is that of Progress.
	Surge *int `json:"surge,omitempty"`
	// Progress is nil unless a rollout is unfinished, and in a snapshot that release 0.1 stored.
	Progress *Progress `json:"progress,omitempty"`
	// Unfinished says what the next apply has to finish.
	Unfinished []string `json:"-"`
	// FellBack is set if some members have a fallback type, and so say nothing about the configured one.
	FellBack bool `json:"-"`
}

// Totals returns the counts of a struct that embeds them.
func (c Counts) Totals() Counts { return c }

// Sum fills in the counts of a pool with so many members, once all groups have been added. progress is nil unless a rollout is unfinished.
func (s *Snapshot[Machine]) Sum(members int, progress *Progress, unfinished []string) {
	s.Counts = Counts{Members: members, Count: members, Unfinished: unfinished}
	if progress == nil {
		return
	}
	all := s.members(func(Machine) bool { return false })
	all = append(all, make([]Member, max(members-len(all), 0))...)
	progress = progress.asItStands(all)
	s.Count, s.Surge, s.Progress = progress.Start, progress.Surge, progress
}

// Group is the members that share a machine.
type Group[Machine any] struct {
	Machine Machine `json:"machine"`
	Members int     `json:"members"`
	Running int     `json:"running"`
	Failed  int     `json:"failed,omitempty"`
	// Digest is the members' Member.Machine.
	Digest string `json:"machine_digest,omitempty"`
	// Zone is the members' Member.Zone.
	Zone string `json:"zone,omitempty"`
	// Created says when each member was created. It is empty where that has not been read.
	Created []time.Time `json:"created,omitempty"`
}

// UnmarshalJSON also reads the groups of release 0.1, in which Kapsule's said "nodes" and Exoscale's held the machine's fields directly.
func (g *Group[Machine]) UnmarshalJSON(raw []byte) error {
	stored := struct {
		Machine                 json.RawMessage
		Members, Nodes, Running int
		Failed                  int
		Digest                  string `json:"machine_digest"`
		Zone                    string
		Created                 []time.Time
	}{Machine: append(json.RawMessage{}, raw...)}
	if err := json.Unmarshal(raw, &stored); err != nil {
		return err
	}
	g.Members, g.Running = stored.Members+stored.Nodes, stored.Running+stored.Nodes
	g.Failed, g.Digest, g.Zone, g.Created = stored.Failed, stored.Digest, stored.Zone, stored.Created
	return json.Unmarshal(stored.Machine, &g.Machine)
}

// Uniform stands in for a snapshot that was lost: count running members of one machine.
func Uniform[Machine any](machine Machine, count int) Snapshot[Machine] {
	return Snapshot[Machine]{Counts: Counts{Members: count, Count: count}, Groups: []Group[Machine]{{Machine: machine, Members: count, Running: count}}}
}

// Add counts one member into the group of its Member.Machine.
func (s *Snapshot[Machine]) Add(machine Machine, member Member) {
	i := slices.IndexFunc(s.Groups, func(group Group[Machine]) bool { return group.Digest == member.Machine })
	if i < 0 {
		i = len(s.Groups)
		s.Groups = append(s.Groups, Group[Machine]{Machine: machine, Digest: member.Machine})
	}
	group := &s.Groups[i]
	group.Members++
	group.Created = append(group.Created, member.CreatedAt)
	switch member.State {
	case Ready:
		group.Running++
	case Failed:
		group.Failed++
	}
}

// MembersOf counts the members whose machine matches.
func (s Snapshot[Machine]) MembersOf(matches func(Machine) bool) int {
	return pick.Count(s.members(matches), isOutdatedMember)
}

// members returns as much of each member as the groups tell. It asks isOutdated about the machine of each group, in order.
func (s Snapshot[Machine]) members(isOutdated func(Machine) bool) []Member {
	var members []Member
	for _, group := range s.Groups {
		outdated := isOutdated(group.Machine)
		for i := range group.Members {
			member := Member{Machine: group.Digest, Zone: group.Zone, Outdated: outdated}
			switch {
			case i < group.Running:
				member.State = Ready
			case i < group.Running+group.Failed:
				member.State = Failed
			}
			if i < len(group.Created) {
				member.CreatedAt = group.Created[i]
			}
			members = append(members, member)
		}
	}
	return members
}

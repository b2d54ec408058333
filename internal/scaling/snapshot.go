package scaling

import "encoding/json"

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
	// Unfinished says what the next apply has to finish.
	Unfinished []string `json:"-"`
}

// Totals returns the counts of a struct that embeds them.
func (c Counts) Totals() Counts { return c }

// CountsOf returns the counts of a pool with so many members. progress is nil unless a rollout is unfinished.
func CountsOf(members int, progress *Progress, unfinished []string) Counts {
	counts := Counts{Members: members, Count: members, Unfinished: unfinished}
	if progress != nil {
		counts.Count, counts.Surge = progress.Start, progress.Surge
	}
	return counts
}

// Group is the members that share a machine.
type Group[Machine any] struct {
	Machine Machine `json:"machine"`
	Members int     `json:"members"`
	Running int     `json:"running"`
}

// UnmarshalJSON also reads the groups of release 0.1, in which Kapsule's said "nodes" and Exoscale's held the machine's fields directly.
func (g *Group[Machine]) UnmarshalJSON(raw []byte) error {
	stored := struct {
		Machine                 json.RawMessage
		Members, Nodes, Running int
	}{Machine: append(json.RawMessage{}, raw...)}
	if err := json.Unmarshal(raw, &stored); err != nil {
		return err
	}
	g.Members, g.Running = stored.Members+stored.Nodes, stored.Running+stored.Nodes
	return json.Unmarshal(stored.Machine, &g.Machine)
}

// Uniform stands in for a snapshot that was lost: count running members of one machine.
func Uniform[Machine any](machine Machine, count int) Snapshot[Machine] {
	return Snapshot[Machine]{Counts: CountsOf(count, nil, nil), Groups: []Group[Machine]{{Machine: machine, Members: count, Running: count}}}
}

// Add counts one member into the group of its machine.
func (s *Snapshot[Machine]) Add(machine Machine, running bool, same func(a, b Machine) bool) {
	i := 0
	for i < len(s.Groups) && !same(s.Groups[i].Machine, machine) {
		i++
	}
	if i == len(s.Groups) {
		s.Groups = append(s.Groups, Group[Machine]{Machine: machine})
	}
	s.Groups[i].Members++
	if running {
		s.Groups[i].Running++
	}
}

// Comparison is how a pool's members stand against a configured machine.
type Comparison struct {
	// Count is the count that an apply will work from.
	Count int
	// Outdated members differ from the machine. Running is how many of those run.
	Outdated, Running int
}

// Compare asks isOutdated about the machine of each group, in order.
func (s Snapshot[Machine]) Compare(policy Policy, isOutdated func(Machine) bool) Comparison {
	comparison, members := Comparison{Count: s.Count}, 0
	for _, group := range s.Groups {
		members += group.Members
		if isOutdated(group.Machine) {
			comparison.Outdated += group.Members
			comparison.Running += group.Running
		}
	}
	_, growth := (&Progress{Start: s.Count, Surge: s.Surge}).account(policy, members, members)
	comparison.Count += growth
	return comparison
}

package poolkind

import "slices"

// State is how far a member is in its life, as its cloud sees it.
type State string

// The states of a member.
const (
	Starting State = "starting"
	Ready    State = "ready"
	Failed   State = "failed"
	Leaving  State = "leaving"
)

// Member is a machine in the cloud.
type Member struct {
	ID, GroupID string
	Machine     Machine
	State       State
	// Customized says that the member was made under Config.Customized. It is not known for Kapsule.
	Customized bool
}

// Members is a list of members, oldest first.
type Members []Member

// Where keeps the members that keep accepts.
func (members Members) Where(keep func(Member) bool) Members {
	return slices.DeleteFunc(slices.Clone(members), func(m Member) bool { return !keep(m) })
}

// In keeps the members that are in one of the states.
func (members Members) In(states ...State) Members {
	return members.Where(func(m Member) bool { return slices.Contains(states, m.State) })
}

// Of keeps the members of one machine.
func (members Members) Of(machine Machine) Members {
	return members.Where(func(m Member) bool { return m.Machine == machine })
}

// Without leaves out the members that are among others.
func (members Members) Without(others Members) Members {
	ids := others.IDs()
	return members.Where(func(m Member) bool { return !slices.Contains(ids, m.ID) })
}

// IDs returns the members' IDs.
func (members Members) IDs() []string {
	var ids []string
	for _, member := range members {
		ids = append(ids, member.ID)
	}
	return ids
}

package scaling

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
)

// Strategy says what happens to members when their machine changes.
type Strategy string

// The strategies.
const (
	Rolling   Strategy = "rolling"
	BlueGreen Strategy = "blue_green"
	Recreate  Strategy = "recreate"
	Manual    Strategy = "manual"
)

// OnBlockedDrain says what happens to a member whose drain runs out of time.
type OnBlockedDrain string

// Unset, it is StopDrain, except that under cloud_only the cloud's own drain may force a shrink.
const (
	StopDrain  OnBlockedDrain = "stop"
	ForceDrain OnBlockedDrain = "force"
)

// OnFailure says what follows a rollout that has failed.
type OnFailure string

// Unset, it is StopRollout.
const (
	StopRollout OnFailure = "stop"
	RollBack    OnFailure = "rollback"
)

// Limit is a count, or a percentage of a pool.
type Limit struct {
	Value   int
	Percent bool
}

// ParseLimit reads "2" or "25%".
func ParseLimit(text string) (Limit, error) {
	digits, percent := strings.CutSuffix(strings.TrimSpace(text), "%")
	value, err := strconv.ParseUint(strings.TrimSpace(digits), 10, 16)
	if err != nil || percent && value > 100 || value > MaxMembers {
		return Limit{}, fmt.Errorf(`%q is not a limit; write a count from 0 to %d, or a whole percentage up to 100 like "25%%"`, text, MaxMembers)
	}
	return Limit{Value: int(value), Percent: percent}, nil
}

func (l Limit) roundedUp(count int) int {
	if l.Percent {
		return (l.Value*count + 99) / 100
	}
	return l.Value
}

// Policy is the `rollout` argument with its defaults filled in.
type Policy struct {
	Strategy                 Strategy
	MaxSurge, MaxUnavailable Limit
	MinReadyTime             time.Duration
	ReadyTimeout             time.Duration
	DrainTimeout             time.Duration
	Triggers                 map[string]string
	CloudOnly                bool
	OnBlockedDrain           OnBlockedDrain
	// IgnorePods makes the checks of pods only warn, and turns the health gate off.
	IgnorePods         bool
	MoveSingleReplicas bool
	// CanaryTime is how long a workload's first pod must stay ready on the new node template.
	CanaryTime time.Duration
	// IgnoreWorkloads holds namespace/name patterns of the workloads that are evicted with no check and no wait.
	IgnoreWorkloads []string
	// PauseAt is nil for a rollout that does not pause.
	PauseAt   *Limit
	SoakTime  time.Duration
	OnFailure OnFailure
	Upgrade   bool
	// MaxMemberAge is 0 if members may grow as old as they like.
	MaxMemberAge time.Duration
	// Checks are in the order of their names. Their headers are secrets, so they never go into private state.
	Checks []Check `json:"-"`
}

// DefaultCheckTimeout is how long a Check may keep failing unless it says otherwise.
const DefaultCheckTimeout = 2 * time.Minute

// Check is one of the user's own. It has a URL or a Service.
type Check struct {
	Name, URL, Service, Path, PromQL string
	Headers                          map[string]string
	Timeout                          time.Duration
}

// DefaultPolicy is the policy of a pool with no `rollout`.
func DefaultPolicy() Policy {
	return Policy{
		Strategy: Rolling, MaxSurge: Limit{Value: 25, Percent: true},
		ReadyTimeout: 20 * time.Minute, DrainTimeout: 15 * time.Minute, SoakTime: time.Hour,
		MoveSingleReplicas: true, CanaryTime: time.Minute,
	}
}

// Direct returns the policy for work that is never paused or soaked: finishing a create, and rolling back.
func (p Policy) Direct() Policy {
	p.PauseAt = nil
	if p.Strategy == BlueGreen {
		p.Strategy = Rolling
	}
	return p
}

// Limits resolves the policy for a pool of count members: surge rounds up, unavailable down.
func (p Policy) Limits(count int) (surge, unavailable int) {
	count = max(count, 1)
	surge, unavailable = p.MaxSurge.roundedUp(count), p.MaxUnavailable.Value
	if p.MaxUnavailable.Percent {
		unavailable = unavailable * count / 100
	}
	return surge, unavailable
}

// CheckRoom finds a policy that leaves no room to replace members of a pool of count.
func (p Policy) CheckRoom(count int) []problem.Problem {
	if surge, unavailable := p.Limits(count); surge+unavailable > 0 || count == 0 {
		return nil
	}
	return []problem.Problem{problem.Errorf("rollout.max_surge", "max_surge and max_unavailable are both 0",
		"max_surge and max_unavailable both come to 0 (a percentage of max_unavailable rounds down). Set one of them to at least 1.")}
}

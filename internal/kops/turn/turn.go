// Package turn is the protocol by which separate processes take one control-plane server out at a time. It does no I/O.
//
// A run writes a claim on its own server, and then reads all the other servers directly. It passes only if they are
// healthy and bear no claim. Of two runs that do this at once, at least one sees the other's claim, so they cannot both pass.
//
// A run renews its claim for as long as it lives. A claim that stays the same for its whole lease is a killed run's, and
// is ignored. A run that was merely slow must therefore renew its claim and check again before it powers its server off.
// Each run measures the lease on its own clock, so the clocks need not agree.
package turn

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Rank decides which of two claims gives way.
type Rank int

const (
	// Asking is the claim of a run that has yet to pass.
	Asking Rank = iota
	// Holding is the claim of a run that drains or replaces its server.
	Holding
	// Destroying is the claim of a run that deletes its group, whatever the health of the others.
	Destroying
)

var rankNames = []string{"asking", "holding", "destroying"}

// Claim is a run's claim to the turn. Its text is a stored format.
type Claim struct {
	Rank Rank
	// Token is the run's, and Renewal counts its writes.
	Token   string
	Renewal int
	Lease   time.Duration
}

// maxLease keeps a mistyped claim from holding the others up for long.
const maxLease = 10 * time.Minute

// Lease returns the lease of a run that polls at an interval, where 0 is the default.
func Lease(interval time.Duration) time.Duration {
	const polls, shortest = 120, 6 * time.Second
	return min(max(polls*cmp.Or(interval, time.Second), shortest), maxLease).Round(time.Second)
}

func (c Claim) String() string {
	return fmt.Sprintf("%s-%s-%d-%s", rankNames[c.Rank], c.Token, c.Renewal, c.Lease)
}

// Parse reads a claim. Text that a later release may write counts as a claim of the highest rank and the longest lease.
func Parse(text string) Claim {
	parts := strings.Split(text, "-")
	if len(parts) == 4 {
		rank := slices.Index(rankNames, parts[0])
		renewal, renewalErr := strconv.Atoi(parts[2])
		lease, leaseErr := time.ParseDuration(parts[3])
		if rank >= 0 && renewalErr == nil && leaseErr == nil {
			return Claim{Rank: Rank(rank), Token: parts[1], Renewal: renewal, Lease: min(lease, maxLease)}
		}
	}
	return Claim{Rank: Destroying, Token: text, Lease: maxLease}
}

func (c Claim) outranks(other Claim) bool {
	return cmp.Or(cmp.Compare(c.Rank, other.Rank), cmp.Compare(c.Token, other.Token)) > 0
}

// ActBy is the last moment at which a run may power its server off, if it began to write its claim at written.
// The rest of the lease is for that request to arrive.
func (c Claim) ActBy(written time.Time) time.Time { return written.Add(c.Lease * 3 / 4) }

// RenewEvery is how often a claim is written anew.
func (c Claim) RenewEvery() time.Duration { return c.Lease / 4 }

// View is one look at the control plane.
type View struct {
	Began, Ended time.Time
	// Claims are those on the other servers.
	Claims []Claim
	// Healthy is set if every other group has a healthy server. Vacant is set if one has no server at all.
	Healthy, Vacant bool
	// Own is the run's claim, and Standing says that its server still bore that after the others were read.
	Own      Claim
	Standing bool
	// Written is when the run began the last write of its claim that was finished before this look.
	Written time.Time
}

// Move is what a run does after a look.
type Move int

const (
	// Wait means look again.
	Wait Move = iota
	// Write means write the claim, and look again.
	Write
	// Withdraw means erase the claim, and look again.
	Withdraw
	// Pass lets the run's server go, until Claim.ActBy.
	Pass
	// Refuse means that the control plane is unhealthy, and nobody is at work on it.
	Refuse
)

// Contender is what one run remembers between looks.
type Contender struct {
	// firstSeen is when each claim was first seen as it is now.
	firstSeen map[Claim]time.Time
	// quietSince is the last sign of life, or the first look since the last Pass or Refuse.
	quietSince time.Time
}

// Alive returns the claims that have not outlasted their lease.
func (c *Contender) Alive(view View) (alive []Claim) {
	seen := map[Claim]time.Time{}
	for _, claim := range view.Claims {
		since, known := c.firstSeen[claim]
		if !known {
			since, c.quietSince = view.Ended, view.Ended
		}
		seen[claim] = since
		if view.Began.Sub(since) < claim.Lease {
			alive = append(alive, claim)
		}
	}
	c.firstSeen = seen
	return alive
}

// Next decides the move that follows a look.
func (c *Contender) Next(view View) Move {
	alive := c.Alive(view)
	if c.quietSince.IsZero() {
		c.quietSince = view.Ended
	}
	// A health check may lag a little. A group has no server to bear its claim between a delete and a create, which takes longer.
	patience := view.Own.Lease / 6
	if view.Vacant {
		patience = view.Own.Lease
	}
	outranked := slices.ContainsFunc(alive, func(other Claim) bool { return other.outranks(view.Own) })
	fresh := view.Ended.Sub(view.Written) < view.Own.Lease/2
	switch {
	case view.Standing && (outranked || !view.Healthy && view.Own.Rank == Asking):
		return Withdraw
	case len(alive) > 0, !view.Healthy && view.Began.Sub(c.quietSince) < patience:
		return Wait
	case view.Healthy && (!view.Standing || !fresh):
		return Write
	}
	c.quietSince = time.Time{}
	if view.Healthy {
		return Pass
	}
	return Refuse
}

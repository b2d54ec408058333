// Package scaling holds the rules that all pool kinds share: size, cost, which
// members go first, and the next step of a rollout. It does no I/O.
package scaling

import "github.com/kubepool/terraform-provider-kubepool/internal/problem"

// MaxMembers bounds every size. It is twice the largest Kapsule cluster.
const MaxMembers = 1000

// Size is a pool's size arguments. Nil means unset; zero is a value.
type Size struct {
	Autoscaling    bool
	Size, Min, Max *int
}

// Fixed is a pool held at n.
func Fixed(n int) Size { return Size{Size: &n} }

// Validate finds the faults between the arguments.
func (s Size) Validate() []problem.Problem {
	switch {
	case s.Autoscaling && s.Max == nil:
		return []problem.Problem{problem.Errorf("max_size", "Autoscaling needs a ceiling",
			"Set max_size to the most nodes that the autoscaler may run, or set autoscaling = false.")}
	case s.Min != nil && s.Max != nil && *s.Min > *s.Max:
		return []problem.Problem{problem.Errorf("min_size", "min_size is above max_size",
			"min_size (%d) is above max_size (%d). Lower min_size or raise max_size.", *s.Min, *s.Max)}
	case s.Autoscaling && s.Floor() > *s.Max:
		return []problem.Problem{problem.Errorf("max_size", "min_size is above max_size",
			"max_size (%d) is below min_size, which defaults to 1. Set min_size = 0 or raise max_size.", *s.Max)}
	}
	return nil
}

// Floor is min_size, or its default.
func (s Size) Floor() int {
	if s.Min == nil {
		return 1
	}
	return *s.Min
}

// Initial is the count that a new pool starts at.
func (s Size) Initial() int {
	if s.Size == nil {
		return s.Floor()
	}
	return s.Target(*s.Size)
}

// Target is the count that a pool with live members should have.
func (s Size) Target(live int) int {
	low, high := s.Range(live)
	return min(max(live, low), high)
}

// Range is the fewest and the most members that a pool with live members may come to.
func (s Size) Range(live int) (low, high int) {
	switch {
	case s.Autoscaling && s.Max != nil:
		return s.Floor(), *s.Max
	case s.Autoscaling:
		return s.Floor(), max(s.Floor(), live)
	case s.Size != nil:
		return *s.Size, *s.Size
	}
	return live, live
}

// AtCreation is the rule while a pool is being built: it must reach Initial.
func (s Size) AtCreation() Size {
	if !s.Autoscaling {
		return Fixed(s.Initial())
	}
	return Size{Autoscaling: true, Min: new(s.Initial()), Max: s.Max}
}

// Bounds is what an API that stores bounds should hold for a pool of count
// members: the configured ones, widened to include count. We never send a size
// outside the bounds, since what an API then does is not known.
func (s Size) Bounds(count int) (low, high int) {
	low, high = min(s.Floor(), count), count
	if s.Max != nil {
		high = max(*s.Max, count)
	}
	return low, high
}

// Cause names the argument that moves the count of a pool with live members.
func (s Size) Cause(live int) string {
	switch {
	case !s.Autoscaling:
		return "size"
	case s.Target(live) > live:
		return "min_size"
	}
	return "max_size"
}

// WarnIfIgnored warns of an edit of size that changes nothing. before is the size rule in state.
func (s Size) WarnIfIgnored(before Size) []problem.Problem {
	if !s.Autoscaling || s.Size == nil || before.Size != nil && *s.Size == *before.Size {
		return nil
	}
	return []problem.Problem{problem.Warnf("size", "size has no effect while autoscaling is on",
		"It is only the count that a new pool starts at, so this edit changes nothing in the cloud. To move the count, change min_size or max_size.")}
}

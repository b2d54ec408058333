package whole_test

import (
	"fmt"
	"net/http"

	"pgregory.net/rapid"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

// span is a range of counts, with both ends included.
type span struct{ low, high int }

// sizeRule is what a configuration says of the count.
type sizeRule struct {
	arguments   string
	autoscaling bool
	allowed     span
}

// target returns the counts that the rule makes of the given ones.
func (s sizeRule) target(count span) span {
	clamp := func(n int) int { return min(max(n, s.allowed.low), s.allowed.high) }
	return span{clamp(count.low), clamp(count.high)}
}

// pace is how fast a rollout may go.
type pace struct {
	arguments string
	// The surge is the sum of a count and a percentage, of which one is zero.
	surgeCount, surgePercent int
	unavailable              int
}

func (p pace) surge(count int) int { return p.surgeCount + (p.surgePercent*max(count, 1)+99)/100 }

var paces = []pace{
	{arguments: `max_surge = "100%"`, surgePercent: 100},
	{arguments: "max_surge = 1", surgeCount: 1},
	{arguments: "max_surge = 0, max_unavailable = 1", unavailable: 1},
	{arguments: "max_unavailable = 2", surgePercent: 25, unavailable: 2},
}

// wish is a configuration.
type wish struct {
	machine poolkind.Machine
	size    sizeRule
	pace    pace
	label   string
	trigger int
	// controls holds more arguments of `rollout`, each with a comma before it.
	controls string
}

func (w wish) config(kind *poolkind.Kind) poolkind.Config {
	config := poolkind.Config{
		Machine: w.machine,
		Size:    w.size.arguments,
		Rollout: fmt.Sprintf("%s, triggers = { t = %d }%s", w.pace.arguments, w.trigger, w.controls),
		Extra:   fmt.Sprintf("labels = { tier = %q }", w.label),
	}
	if kind == poolkind.Kops {
		// A flexible address is one more object that a failure could leave behind.
		config.Extra += "\npublic_ip = \"flexible\""
	}
	return config
}

func drawWish(t *rapid.T) wish {
	return wish{
		machine: poolkind.Machine(rapid.IntRange(0, 2).Draw(t, "machine")),
		size:    drawSize(t),
		pace:    rapid.SampledFrom(paces).Draw(t, "pace"),
		label:   rapid.SampledFrom([]string{"a", "b"}).Draw(t, "label"),
		trigger: rapid.IntRange(0, 1).Draw(t, "trigger"),
	}
}

func drawSize(t *rapid.T) sizeRule {
	count := rapid.IntRange(0, 3).Draw(t, "count")
	switch rapid.SampledFrom([]string{"autoscaled", "autoscaled", "autoscaled", "fixed", "fixed", "unset"}).Draw(t, "size rule") {
	case "autoscaled":
		bounds := span{count + 1, count + 1 + rapid.SampledFrom([]int{4, 2, 1, 0}).Draw(t, "headroom")}
		return sizeRule{arguments: poolkind.Autoscaled(bounds.low, bounds.high), autoscaling: true, allowed: bounds}
	case "fixed":
		return sizeRule{arguments: poolkind.Fixed(count), allowed: span{count, count}}
	default:
		return sizeRule{allowed: span{0, 99}}
	}
}

func drawFault(t *rapid.T) core.Fault {
	fault := rapid.SampledFrom([]core.Fault{
		{Status: http.StatusForbidden, Times: 1},
		{Status: http.StatusInternalServerError},
		{Status: http.StatusBadGateway, AfterEffect: true},
		{Drop: true, AfterEffect: true, Times: 2},
		{Status: http.StatusTooManyRequests, Every: 2},
	}).Draw(t, "fault")
	fault.WritesOnly = true
	fault.Skip = rapid.IntRange(0, 12).Draw(t, "after writes")
	return fault
}

func drawModes(t *rapid.T, w *acctest.Workspace, kind *poolkind.Kind) {
	for _, mode := range core.AllModes() {
		switch {
		case mode.Name == "exoscale_empty_clears":
			// An API that cannot clear a label ends in an error, which has a test of its own.
		case mode.Name == "read_server_types" && kind == poolkind.Kops:
			// A kops group cannot be created by a key that may not read the server types.
		default:
			w.Must(w.SetMode(mode.Name, rapid.SampledFrom(mode.Values).Draw(t, mode.Name)))
		}
	}
}

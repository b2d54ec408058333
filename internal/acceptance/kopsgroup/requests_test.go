package kopsgroup_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

func atMost(t *testing.T, what string, got, limit int) {
	t.Helper()
	t.Logf("%s: %d", what, got)
	if got > limit {
		t.Errorf("%s: %d, want at most %d", what, got, limit)
	}
}

func TestARefreshReadsListsOnly(t *testing.T) {
	w := start(t)
	network := w.VPC.AddNetwork("fr-par")
	balancer, inBalancer := w.balancer(network)
	machine := fmt.Sprintf("%s\nuser_data = \"x\"\nprivate_network_id = %q", flexible, network)
	w.Config(controlPlane(3, machine, inBalancer) + group("nodes", machine, size(50))).Apply()
	w.ResetLog()
	w.ExpectEmptyPlan()
	atMost(t, "requests of a plan over 53 servers", len(w.Log()), 10)
	w.destroyAll(balancer.ID, balancer.IPID)
}

// The clock moves only when the server list is read, so each wait takes the same number of polls at any size.
func TestPollsGrowWithPagesAndOtherCallsWithServers(t *testing.T) {
	t.Parallel()
	for _, n := range []int{50, 500} {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			w := start(t)
			w.SetStep(0)
			w.Freeze(true)
			isList := func(call core.Call) bool { return strings.Contains(call.Query, "page=") }
			w.After(func(call core.Call) {
				if isList(call) && strings.Contains("&"+call.Query, "&page=1&") {
					w.Advance(4 * time.Second)
				}
			})
			check := func(what string, lists, callsPerServer int) {
				pages := 0
				for _, call := range w.Log() {
					if isList(call) {
						pages++
					}
				}
				atMost(t, "list pages to "+what, pages, lists*(n+99)/100)
				atMost(t, "other calls to "+what, len(w.Log())-pages, callsPerServer*n+5)
				w.ResetLog()
			}
			w.nodes(size(n)).Apply()
			check("create", 45, 5)
			equal(t, "running", running(w.members()), n)
			w.destroyAll()
			check("destroy", 45, 5)
		})
	}
}

func TestEachServerIsSeenOnceWhileThePagesShift(t *testing.T) {
	w := start(t)
	w.SetPageCap(50)
	w.nodes(bounds(0, 200)).Apply()
	w.grow(119)
	grown := false
	w.After(func(call core.Call) {
		if call.Matches("GET", "*/fr-par-1/servers") && !grown {
			grown = true
			w.grow(1)
		}
	})
	w.Apply("-refresh-only")
	w.expectSettled(120)
	w.destroyAll()
}

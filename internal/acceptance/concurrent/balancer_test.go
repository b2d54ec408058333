package concurrent_test

import (
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

func writesToBalancer(call core.Call) bool { return call.IsWrite() && call.Matches("", "/lb/*") }

// In these tests one process has read the backends, and writes only after another has changed them.

func TestTwoProcessesThatJoinOneBalancerLoseNoAddress(t *testing.T) {
	p := newPlane(t)
	pause := p.PauseAt(writesToBalancer)
	slow := p.Config(p.withoutAliases(oldUserData, groupA)).StartApply().WaitUntilPaused(pause)
	p.Sibling().Separate().Config(p.withoutAliases(oldUserData, groupB)).Apply()
	pause.Resume()
	slow.Wait().ExpectSuccess()

	p.expectServers(oldUserData, groupA, groupB)
	p.expectExactBackends()
}

func TestAProcessThatLeavesABalancerKeepsTheAddressOfOneThatJoins(t *testing.T) {
	p := newPlane(t)
	p.Config(p.withoutAliases(oldUserData, groupA)).Apply()
	pause := p.PauseAt(writesToBalancer)
	slow := p.StartApply("-destroy").WaitUntilPaused(pause)
	p.Sibling().Separate().Config(p.withoutAliases(oldUserData, groupB)).Apply()
	pause.Resume()
	slow.Wait().ExpectSuccess()

	p.expectServers(oldUserData, groupB)
	p.expectExactBackends()
}

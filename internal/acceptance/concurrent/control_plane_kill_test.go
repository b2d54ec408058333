package concurrent_test

import (
	"sync/atomic"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/instance"
)

// killPoints are the stages of the replacement of group A's old server.
var killPoints = map[string]func(p *plane, old instance.Server) bool{
	"first_write":         func(p *plane, _ instance.Server) bool { return len(p.Log().Writes()) > 0 },
	"out_of_the_balancer": func(p *plane, old instance.Server) bool { return !p.serves(old.ID) },
	"powering_off": func(p *plane, old instance.Server) bool {
		server, _ := p.Instance.Server(old.ID)
		return server.State != instance.Running
	},
	"deleted":           func(p *plane, old instance.Server) bool { return !exists(p.Workspace, old.ID) },
	"successor_created": func(p *plane, old instance.Server) bool { return p.successorOf(old).ID != "" },
	"successor_booting": func(p *plane, old instance.Server) bool { return p.successorOf(old).State == instance.Starting },
	"successor_serving": func(p *plane, old instance.Server) bool { return p.serves(p.successorOf(old).ID) },
}

// successorOf returns the zero Server while group A has none but the old one.
func (p *plane) successorOf(old instance.Server) instance.Server {
	for _, server := range p.serversOf(groupA) {
		if server.ID != old.ID {
			return server
		}
	}
	return instance.Server{}
}

func TestAKilledControlPlaneRunNeitherBlocksItsGroupNorLetsASecondServerGo(t *testing.T) {
	t.Parallel()
	for name, reached := range killPoints {
		t.Run(name, func(t *testing.T) {
			withAndWithoutEtcd(t, func(t *testing.T, p *plane) {
				states := p.inSeparateStates()
				old := p.serversOf(groupA)[0]
				p.holdQuorum()
				p.ResetLog()
				applyUntilKilled(t, states[groupA], func() bool { return reached(p, old) })

				p.applyOrGiveUp(states[groupB], groupB)
				states[groupA].Apply()
				states[groupB].Apply()
				p.expectRolled(groupA, groupB)
			})
		})
	}
}

// applyOrGiveUp lets an apply succeed or be refused. If it keeps waiting with its server untouched, it presses Ctrl-C.
func (p *plane) applyOrGiveUp(w *acctest.Workspace, g planeGroup) {
	p.t.Helper()
	const patience = 600
	server := p.serversOf(g)[0]
	var requests atomic.Int64
	remove := p.After(func(core.Call) {
		if requests.Add(1) == patience && p.serves(server.ID) {
			w.Interrupt()
		}
	})
	defer remove()
	result := w.TryApply()
	if result.ProviderBug() {
		p.t.Fatal(result)
	}
}

package instance_test

import (
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/instance"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/scwtest"
)

func TestABootRuleFailsOrStallsServersUntilItIsReplaced(t *testing.T) {
	c := scwtest.New(t)
	powerOn := func() string {
		server, path := add(c, instance.ServerSpec{State: instance.Stopped})
		act(c, 202, path, "poweron")
		return server.ID
	}
	expect := func(id string, want instance.State) {
		t.Helper()
		c.Settle()
		server, _ := c.Instance.Server(id)
		if server.State != want {
			t.Errorf("the server is %s, want %s", server.State, want)
		}
	}
	c.Instance.SetBootRule(instance.BootRule{Type: "DEV1-M", Skip: 1, Fail: true})
	expect(powerOn(), instance.Running)
	expect(powerOn(), instance.Stopped)

	c.Instance.SetBootRule(instance.BootRule{Type: "DEV1-M", Stall: true})
	stalled := powerOn()
	expect(stalled, instance.Starting)
	c.Instance.SetBootRule(instance.BootRule{Type: "DEV1-M"})
	expect(stalled, instance.Running)
}

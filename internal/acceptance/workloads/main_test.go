// Package workloads_test takes awkward workloads through rollouts, with the real scheduler and controllers.
// The rules are the same for every kind of pool, so most tests run on one kind, and the kinds take turns.
package workloads_test

import (
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
)

var planes kubetest.ControlPlanes

func TestMain(m *testing.M) {
	defer planes.Stop()
	m.Run()
}

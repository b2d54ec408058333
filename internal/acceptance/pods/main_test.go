// Package pods_test checks what applies do to pods, with the real scheduler and controllers.
package pods_test

import (
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
)

var planes kubetest.ControlPlanes

func TestMain(m *testing.M) {
	defer planes.Stop()
	m.Run()
}

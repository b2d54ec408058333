package poolkind

import (
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
)

// BreakOnly narrows Config.Broken to the pods of one more workload, which crash after being ready for so long.
// Call Kubelets.ClearBootRules first, since a new bed breaks all pods.
func (b *Bed) BreakOnly(workload *kubetest.Workload, after time.Duration) {
	for _, userData := range []string{brokenUserData, `"high-threshold":` + brokenThreshold} {
		rule := workload.CrashRule("")
		rule.UserData, rule.After = userData, after
		b.Kubelets.AddBootRule(rule)
	}
}

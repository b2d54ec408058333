package exoscale_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/exoscale"
)

func TestPoolsSeeAnUpgradeOfTheirClusterEarlierInTheSameApply(t *testing.T) {
	w := start(t, nodepool)
	first := func(label string) string {
		return w.pool("first", "size = 1", cloudOnly, fmt.Sprintf("labels = { step = %q }", label))
	}
	afterFirst := func(name, version string) string {
		return w.pool(name, "size = 2", "depends_on = ["+w.address("first")+"]",
			fmt.Sprintf("rollout = { cloud_only = true, upgrade = true, triggers = { version = %q } }", version))
	}
	w.Config(first("a") + afterFirst("web", "1.35")).Apply()

	// The upgrade comes after the first pool has read the cluster, and before the others start.
	upgrade := sync.OnceFunc(func() { w.Must(w.Exoscale.SetClusterVersion(exoscale.ClusterID, "1.36.0")) })
	w.After(func(call core.Call) {
		if call.IsWrite() {
			upgrade()
		}
	})
	w.Config(first("b") + afterFirst("web", "1.36") + afterFirst("added", "1.36")).Apply()
	equal(t, "upgraded members", w.count(func(i exoscale.Instance) bool { return i.Version == "1.36.0" }), 2)
	w.expectEvicted(2)
	w.ExpectEmptyPlan()
}

func TestAnUpgradeOfTheClusterDuringARolloutReplacesNoMemberTwice(t *testing.T) {
	w := start(t, nodepool)
	config := func(trigger string) string {
		return fmt.Sprintf("rollout = { cloud_only = true, upgrade = true, triggers = { step = %q } }", trigger)
	}
	w.web("size = 3", config("a")).Apply()
	w.When(func() bool { return len(w.Exoscale.Removals()) > 0 }, func() { w.Must(w.Exoscale.SetClusterVersion(exoscale.ClusterID, "1.36.0")) })
	w.web("size = 3", config("b")).Apply()
	w.expectEvicted(3)
	w.Plan().ExpectWarning("earlier minor version")
}

func TestADataSourceThatWaitsForAPoolSeesWhatChangedMeanwhile(t *testing.T) {
	both(t, func(t *testing.T, w workspace) {
		w.SetQuota(exoscale.QuotaInstances, 20)
		w.Config(w.pool("web", "size = 15") + fmt.Sprintf(`
data "kubepool_exoscale_quota" "after" { depends_on = [%s] }
output "headroom" { value = data.kubepool_exoscale_quota.after.headroom }`, w.address("web"))).Apply()
		equal(t, "headroom", w.Output("headroom"), "5")
		w.ExpectEmptyPlan()
	})
}

package exoscale_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/exoscale"
)

// hiddenChange is a change of machine that no member shows, and isHidden spots the members that have it.
func (k kind) hiddenChange() string {
	if k == nodepool {
		return `kubelet_image_gc = { high_threshold = 70 }`
	}
	return `user_data = "#cloud-config\nb: 1"`
}

func isHidden(i exoscale.Instance) bool { return i.Spec.UserData != "" || i.Spec.KubeletImageGC != nil }

func TestGoingBackFromANodeThatNeverJoinsReplacesOnlyWhatDiffers(t *testing.T) {
	both(t, func(t *testing.T, w workspace) {
		c := w.withKubernetes()
		const impatient, patient = `rollout = { max_surge = 1, ready_timeout = "3s" }`, `rollout = { max_surge = 1 }`
		w.web("size = 3", "disk_size = 50").Apply()
		original := w.members()
		// The first new member joins, and the second never does.
		var joined []string
		c.KeepNotReady(func(m kubetest.Machine) bool {
			if !slices.Contains(original, m.ID) && !slices.Contains(joined, m.ID) {
				joined = append(joined, m.ID)
			}
			return slices.Index(joined, m.ID) == 1
		})
		c.Sync()
		c.requireDrains()
		w.holdLimits(3, 4)
		w.Setenv("KUBEPOOL_POLL_INTERVAL", "20ms")

		w.web("size = 3", "disk_size = 60", impatient).TryApply().ExpectError("was not ready within 3s", "is not Ready")
		w.expectEvicted(1)
		c.expectTidy()
		equal(t, "unfinished_work", w.get("unfinished_work"), `["finish the rollout"]`)
		for key, value := range w.only().Labels {
			if faults := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(value)...); len(faults) > 0 {
				t.Errorf("label %s=%s: %v", key, value, faults)
			}
		}
		w.Plan().ExpectChange(w.address("web"), "update").ExpectWarning("2 " + w.noun + "s will be replaced")

		survivors := w.members()[:2]
		w.web("size = 3", "disk_size = 50", patient).Apply().ExpectWarning("2 " + w.noun + "s will be replaced")
		w.expectSettled(3)
		equal(t, "the members that were never changed", w.members()[:2], survivors)
		equal(t, "members with the old disk", w.count(func(i exoscale.Instance) bool { return i.Spec.DiskSize == 50 }), 3)
		c.expectTidy()
	})
}

func TestAMemberLaunchedJustBeforeTheChangeIsReplaced(t *testing.T) {
	w := start(t, instancePool)
	w.web(bounds(2, 6), cloudOnly).Apply()
	var once sync.Once
	w.Before(func(call core.Call) {
		if call.IsWrite() {
			once.Do(func() { _ = w.Exoscale.Resize("web", 3) })
		}
	})
	w.web(bounds(2, 6), cloudOnly, w.hiddenChange()).Apply()
	w.expectSettled(3)
	equal(t, "changed members", w.count(isHidden), 3)
}

func TestTriggersUpgradeTheNodesAndANewZoneReplacesThePool(t *testing.T) {
	w := start(t, nodepool)
	trigger := func(version string) string {
		return fmt.Sprintf("rollout = { cloud_only = true, triggers = { version = %q } }", version)
	}
	w.web("size = 2", trigger("1.35")).Apply()
	w.Must(w.Exoscale.SetClusterVersion(exoscale.ClusterID, "1.36.0"))
	w.web("size = 2", trigger("1.36")).Apply().ExpectWarning("2 nodes will be replaced")
	equal(t, "upgraded members", w.count(func(i exoscale.Instance) bool { return i.Version == "1.36.0" }), 2)

	w.expectSettled(2)
	w.web("size = 2", trigger("1.36"), `zone = "de-fra-1"`).Plan().ExpectChange(w.address("web"), "replace")
}

func TestAnUnknownMachinePlansAPossibleRollout(t *testing.T) {
	w := start(t, instancePool)
	config := func(input string) {
		w.Config(fmt.Sprintf("resource \"terraform_data\" \"in\" {\ninput = 50\ntriggers_replace = %q\n}\n", input) +
			w.pool("web", "size = 2", cloudOnly, "disk_size = terraform_data.in.output", "hourly_price = terraform_data.in.output"))
	}
	config("a")
	w.Apply()
	config("b")
	w.Apply().ExpectWarning("up to 2 instances may be replaced")
	w.expectEvicted(0)
	equal(t, "revision", w.state().Int("revision"), 1)
}

func TestABudgetThatBlocksTheDrainFailsAndNamesThePod(t *testing.T) {
	w := start(t, nodepool)
	c := w.withKubernetes()
	w.web("size = 1").Apply()
	old := c.Sync()[0]
	c.SetBudget(old.ID, 0)
	c.requireDrains()
	w.Setenv("KUBEPOOL_POLL_INTERVAL", "20ms")
	w.web("size = 1", large, `rollout = { drain_timeout = "2s" }`).TryApply().ExpectError("on-" + old.ID)
	w.expectEvicted(0)
	c.expectTidy()

	c.SetBudget(old.ID, 1)
	w.web("size = 1", large).Apply()
	w.expectSettled(1)
	c.expectTidy()
}

func (c cluster) killAtEviction() {
	var killed atomic.Bool
	c.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/eviction") && !killed.Swap(true) {
			c.w.KillProvider()
			return
		}
		next.ServeHTTP(rw, r)
	})
	c.w.Separate()
}

func TestAShrinkKilledInItsDrainCanBeTakenBack(t *testing.T) {
	w := start(t, nodepool)
	c := w.withKubernetes()
	w.web("size = 2").Apply()
	original := w.members()
	c.killAtEviction()
	cordoned := func(m kubetest.Machine) bool { return c.Node(m.Node).Spec.Unschedulable }
	c.Sync()
	equal(t, "the apply failed", w.web("size = 1").TryApply().Failed, true)
	equal(t, "a cordon is left", slices.ContainsFunc(c.Sync(), cordoned), true)

	w.web("size = 2").Apply().ExpectChange(w.address("web"), "update")
	w.expectSettled(2)
	equal(t, "members", w.members(), original)
	c.expectTidy()
}

func TestAKilledRolloutIsFinishedAndItsMarksLifted(t *testing.T) {
	w := start(t, instancePool)
	c := w.withKubernetes()
	w.web("size = 2").Apply()
	original := w.members()
	c.Sync()
	c.killAtEviction()
	equal(t, "failed", w.web("size = 2", w.hiddenChange()).TryApply().Failed, true)

	// Going back must clear user data that never reached the state.
	w.web("size = 2").Apply().ExpectWarning("1 instance will be replaced")
	equal(t, "user data", w.expectSettled(2).UserData, "")
	equal(t, "members", w.members(), original)
	c.expectTidy()
}

func TestNothingIsTouchedWithoutTheRightCluster(t *testing.T) {
	w := start(t, instancePool)
	stranger := kube.Cluster(t)
	stranger.AddNode(stranger.Namespace+"-node", "exoscale://"+otherID, true)
	access := fmt.Sprintf("kubernetes = { config_raw = %q }", stranger.Kubeconfig)
	var down atomic.Bool
	stranger.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		if down.Load() {
			rw.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		next.ServeHTTP(rw, r)
	})
	down.Store(true)
	w.web("size = 2", access).Apply() // a create needs no Kubernetes
	w.ResetLog()

	w.AllowNoOutage()
	w.web("size = 2", large).TryApply().ExpectError("without Kubernetes", "cloud_only")
	w.web("size = 2", large, access, `rollout = { ready_timeout = "1s" }`).TryApply().ExpectError("cannot be reached within 3s", "503")
	down.Store(false)
	w.web("size = 2", large, access).TryApply().ExpectError("wrong Kubernetes cluster")
	w.web("size = 1", access).TryApply().ExpectError("wrong Kubernetes cluster")
	w.ExpectNoWrites()
	equal(t, "events", stranger.Events(), []kubetest.Event{})
}

func TestARefusedKubeconfigStopsARollout(t *testing.T) {
	w := start(t, nodepool)
	w.web("size = 2").Apply()
	w.AllowNoOutage()
	w.web("size = 2", large).TryApply().ExpectError("without Kubernetes", "SKS does not let this key generate a kubeconfig")
	equal(t, "type", w.expectSettled(2).Type, "standard.medium")
}

func TestNoQuotaToSurgeIsExplainedHoweverExoscaleReportsIt(t *testing.T) {
	t.Parallel()
	for _, outcome := range []core.Outcome{core.OutcomeRefuse, core.OutcomeFailOperation, core.OutcomeAccept} {
		t.Run(string(outcome), func(t *testing.T) {
			t.Parallel()
			w := newWorkspace(t, nodepool, core.Modes{ExoscaleOverQuota: outcome})
			w.SetQuota(exoscale.QuotaInstances, 2)
			w.web("size = 2", cloudOnly).Apply()
			w.web("size = 2", cloudOnly, large).TryApply().ExpectWarning("quota is too low").ExpectError("quota", "max_unavailable = 1")
			w.expectEvicted(0)
			equal(t, "size", w.only().Size, 2)

			w.holdLimits(1, 2)
			w.web("size = 2", large, "rollout = { cloud_only = true, max_surge = 0, max_unavailable = 1 }").Apply()
			w.expectSettled(2)
			w.expectEvicted(2)
		})
	}
}

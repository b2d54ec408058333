package plans_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
)

func onKinds(t *testing.T, kinds []*poolkind.Kind, scenario func(*testing.T, *acctest.Workspace, *poolkind.Kind)) {
	t.Parallel()
	for _, kind := range kinds {
		t.Run(kind.Name, func(t *testing.T) {
			t.Parallel()
			scenario(t, acctest.New(t), kind)
		})
	}
}

var (
	onScaleway = []*poolkind.Kind{poolkind.Kapsule, poolkind.Kops}
	one        = config{Size: poolkind.Fixed(1)}
)

func with(c config, extra string) config {
	c.Extra = extra
	return c
}

func TestEachOfSeveralPoolsThatChangeAlikeHasItsOwnWarning(t *testing.T) {
	t.Parallel()
	w := acctest.New(t)
	const pools = `resource "kubepool_kapsule_pool" "all" {
  for_each = toset(["a", "b", "c"])
  %s
  name      = each.key
  node_type = "DEV1-M"
  size      = %d
}`
	w.Config(pools, onKapsule, 4).Apply()
	printed := w.Config(pools, onKapsule, 1).Run("plan", "-no-color").Output
	for _, name := range []string{"a", "b", "c"} {
		acctest.Equal(t, "warnings of pool "+name, strings.Count(printed, fmt.Sprintf("Warning: Pool %q: 3 nodes will be removed", name)), 1)
	}
}

func TestThePlanSaysThatANewTypeIsSmaller(t *testing.T) {
	onKinds(t, poolkind.All, func(_ *testing.T, w *acctest.Workspace, kind *poolkind.Kind) {
		w.Config(kind.Write(one.On(kind.FourCPUs))).Apply()
		w.Config(kind.Write(one.On(kind.TwoCPUs))).Plan().ExpectWarning("will be replaced", "2 CPUs instead of 4", "GiB of memory instead of")
	})
}

func TestThePlanSaysThatTheArchitectureChanges(t *testing.T) {
	onKinds(t, onScaleway, func(_ *testing.T, w *acctest.Workspace, kind *poolkind.Kind) {
		w.Config(kind.Write(one)).Apply()
		w.Config(strings.Replace(kind.Write(one), kind.Type(poolkind.Small), "BASIC2-A2C-8G", 1)).Plan().
			ExpectWarning("will be replaced", "from x86_64 to arm64")
	})
}

func TestThePlanSaysThatUserDataDiffersOnlyInItsLineEndings(t *testing.T) {
	onKinds(t, append(onScaleway, poolkind.InstancePool), func(t *testing.T, w *acctest.Workspace, kind *poolkind.Kind) {
		withUserData := func(ending string) *acctest.Workspace {
			return w.Config(strings.Replace(kind.Write(one.Customize()), "#cloud-config", "#cloud-config"+ending+"secret: x", 1))
		}
		withUserData(`\n`).Apply()
		plan := withUserData(`\r\n`).Plan().ExpectWarning("will be replaced", "user_data differs only in its line endings")
		acctest.Equal(t, "the user data is quoted", plan.Has("warning", "secret"), false)
	})
}

func TestThePlanWarnsOfARolloutThatOverfillsAPlacementGroup(t *testing.T) {
	onKinds(t, onScaleway, func(t *testing.T, w *acctest.Workspace, kind *poolkind.Kind) {
		full := config{Size: poolkind.Fixed(20), Extra: fmt.Sprintf("placement_group_id = %q", w.Instance.AddPlacementGroup(kind.Zone))}
		w.Config(kind.Write(full)).Apply().ExpectNoWarnings()
		w.Config(kind.Write(full.On(poolkind.Medium))).Plan().ExpectWarning("placement group", "up to 25", "rollout.max_surge = 0")
		noSurge := w.Config(kind.Write(full.On(poolkind.Medium).Rolling("max_surge = 0, max_unavailable = 1"))).Plan()
		acctest.Equal(t, "a warning with no surge", noSurge.Has("warning", "placement group"), false)
	})
}

func TestThePlanWarnsOfANewExoscaleTypeAtTheOldPrice(t *testing.T) {
	onKinds(t, []*poolkind.Kind{poolkind.SKS, poolkind.InstancePool}, func(_ *testing.T, w *acctest.Workspace, kind *poolkind.Kind) {
		priced := with(one, "hourly_price = 0.02\ncurrency = \"EUR\"")
		w.Config(kind.Write(priced)).Apply()
		w.Config(kind.Write(priced.On(poolkind.Large))).Plan().ExpectWarning("hourly_price does not", "standard.large")
	})
}

func TestTheDefaultTimeoutIsUsed(t *testing.T) {
	onKinds(t, poolkind.All, func(_ *testing.T, w *acctest.Workspace, kind *poolkind.Kind) {
		w.Setenv("KUBEPOOL_POLL_INTERVAL", "20ms")
		kind.Cloud(w).SetBoot(poolkind.Small, poolkind.Stalls, 0)
		w.Config(kind.Write(with(one, `timeouts = { default = "2s", read = "1m" }`))).TryApply().ExpectError("timed out")
	})
}

func TestThePlanSaysThatALabelRemovedFromAKopsGroupStaysOnItsNodes(t *testing.T) {
	t.Parallel()
	w := acctest.New(t)
	w.Config(poolkind.Kops.Write(with(one, `labels = { tier = "web", team = "shop" }`))).Apply()
	w.Config(poolkind.Kops.Write(with(one, `labels = { team = "shop" }`))).Plan().ExpectWarning("stay on the Nodes", "kubectl label nodes -l tier")
}

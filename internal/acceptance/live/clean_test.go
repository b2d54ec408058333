package live_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubepool/terraform-provider-kubepool/internal/acceptance/live"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/instance"
)

func TestOnlyGeneratedNamesBelongToARun(t *testing.T) {
	run := live.NewRun()
	for name, want := range map[string]string{
		run:                        run,
		run + "-x7k2":              run,
		run + "0":                  "",
		run + ".example.com":       "",
		"my-" + run:                "",
		live.Prefix:                "",
		live.Prefix + "production": "",
	} {
		if got := live.RunOf(name); got != want {
			t.Errorf("RunOf(%q) = %q, want %q", name, got, want)
		}
	}
}

// abandonOneOfEach creates every resource under the name and never destroys them, as a killed run would.
func abandonOneOfEach(t *testing.T, account *live.Account, name string) {
	for _, s := range []subject{kapsulePool, kopsGroup, kopsBalancer, kopsVolume, kopsKey, instancePool, sksNodepool} {
		values := s.variables(account, name)
		values["public_key"] = newPublicKey(t)
		newFolder(t, account, s.kind, values).run("apply", "-auto-approve", "-no-color")
	}
}

func TestCleanRemovesAKilledRunAndSparesLookAlikes(t *testing.T) {
	t.Parallel()
	cloud := simulate(t)
	account := cloud.open(t)
	abandonOneOfEach(t, account, live.Prefix+"production")
	lookAlikes := cloud.Inventory().Created()

	killed := live.NewRun()
	abandonOneOfEach(t, account, killed)
	// This server's root volume has no tag, as when the provider is killed just after creating it.
	_, err := cloud.Instance.AddServer(instance.ServerSpec{Name: killed + "-late", Tags: []string{live.ClusterTag + killed}})
	must(t, err)

	var log strings.Builder
	must(t, account.Clean(t.Context(), &log))
	left := cloud.Inventory().Created()
	if !cmp.Equal(lookAlikes, left) {
		t.Errorf("only the look-alikes should be left (-want +got):\n%s\n%s", cmp.Diff(lookAlikes, left), &log)
	}
}

func TestCleanFailsWithNoCredentials(t *testing.T) {
	cloud := simulate(t)
	delete(cloud.env, live.ScalewaySecret)
	delete(cloud.env, live.ExoscaleSecret)
	err := cloud.open(t).Clean(t.Context(), t.Output())
	if err == nil || !strings.Contains(err.Error(), "nothing was searched") {
		t.Errorf("got %v, want an error that says that nothing was searched", err)
	}
}

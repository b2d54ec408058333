package live_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubepool/terraform-provider-kubepool/internal/acceptance/live"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
)

// subject is a resource type under test.
type subject struct {
	// kind is the type without "kubepool_", and the name of its folder in testdata.
	kind string
	area live.Area
	// inputs maps a variable of the configuration to the environment variable that supplies it.
	inputs map[string]string
}

func (s subject) variables(account *live.Account, name string) variables {
	values := variables{"name": name}
	for variable, source := range s.inputs {
		values[variable] = account.Get(source)
	}
	return values
}

// testRun takes one resource through its life.
type testRun struct {
	*folder
	name    string
	account *live.Account
	list    live.Lister
}

// start creates nothing yet, but arranges the clean-up, which happens however the test ends.
func start(t *testing.T, s subject) *testRun {
	t.Helper()
	t.Parallel()
	needs := slices.Concat(s.area.Needs, slices.Collect(maps.Values(s.inputs)))
	slices.Sort(needs)
	account := openAccount(t, slices.Compact(needs))
	list, err := s.area.Open(account)
	must(t, err)
	// A key that cannot list could not clean up either, so nothing is created with it.
	_, err = list(t.Context())
	must(t, err)

	name := live.NewRun()
	t.Logf("the objects of this test are named or tagged %s", name)
	r := &testRun{folder: newFolder(t, account, s.kind, s.variables(account, name)), name: name, account: account, list: list.Of(name)}
	t.Cleanup(r.destroy)
	return r
}

// destroy fails the test if Terraform leaves anything behind, and then removes it through the SDK.
func (r *testRun) destroy() {
	ctx := context.Background()
	_, err := r.try("destroy", "-auto-approve", "-no-color")
	if err == nil {
		err = r.account.Wait(ctx, live.LongWait, func() error { return r.checkNothingIsLeft(ctx) })
	}
	if err == nil {
		return
	}
	r.t.Error(err)
	if err := r.account.Remove(ctx, r.list, r.t.Output()); err != nil {
		r.t.Errorf("objects of %s may still be billed; run make testacc-clean: %v", r.name, err)
	}
}

func (r *testRun) checkNothingIsLeft(ctx context.Context) error {
	left, err := r.list(ctx)
	if len(left) > 0 {
		return fmt.Errorf("the destroy left %v", left)
	}
	return err
}

// apply sets the variables and applies. The plan must have the action.
func (r *testRun) apply(action string, changes variables) {
	r.t.Helper()
	r.t.Logf("%s %v", action, changes)
	maps.Copy(r.variables, changes)
	got := r.plannedAction(r.run("apply", "-auto-approve", "-json"))
	if got != action {
		r.t.Fatalf("the plan's action was %q, want %q", got, action)
	}
	if action != "create" {
		return
	}
	if cost, hasCost := r.resource()["cost"]; hasCost {
		r.t.Log("FACT: the cost is", cost)
	}
}

func (r *testRun) expectEmptyPlan() {
	r.t.Helper()
	if r.plannedAction(r.run("plan", "-json", "-out=saved.tfplan")) != "" {
		r.t.Fatalf("the plan is not empty:\n%s", r.run("show", "-no-color", "saved.tfplan"))
	}
}

// contents maps each kind to the Settings of each object of that kind.
type contents map[live.Kind][]string

// expectCloud waits until the cloud holds exactly these objects of the run, and returns their sorted IDs by kind.
func (r *testRun) expectCloud(want contents) map[live.Kind][]string {
	r.t.Helper()
	var ids map[live.Kind][]string
	must(r.t, r.account.Wait(r.t.Context(), live.ShortWait, func() error {
		objects, err := r.list(r.t.Context())
		if err != nil {
			return err
		}
		slices.SortFunc(objects, func(a, b live.Object) int { return strings.Compare(a.ID, b.ID) })
		got := contents{}
		ids = map[live.Kind][]string{}
		for _, object := range objects {
			got[object.Kind] = append(got[object.Kind], object.Settings)
			ids[object.Kind] = append(ids[object.Kind], object.ID)
		}
		if !cmp.Equal(want, got) {
			return fmt.Errorf("the cloud differs (-want +got):\n%s", cmp.Diff(want, got))
		}
		return nil
	}))
	return ids
}

// expectKept checks how many of the earlier objects are among the later ones.
func (r *testRun) expectKept(want int, earlier, later []string) {
	r.t.Helper()
	kept := slices.DeleteFunc(slices.Clone(earlier), func(id string) bool { return !slices.Contains(later, id) })
	if len(kept) != want {
		r.t.Errorf("%d of %v are among %v, want %d", len(kept), earlier, later, want)
	}
}

// expectImport imports the resource into an empty state, and compares all but the ignored attributes with the original's.
func (r *testRun) expectImport(id string, ignored ...string) {
	r.t.Helper()
	other := newFolder(r.t, r.account, r.kind, r.variables)
	other.run("import", "-no-color", r.address(), id)
	want := r.resource()
	got := other.resource()
	// No plan has moved a member of the imported resource, so it has no change.
	for _, name := range append(ignored, "change") {
		delete(want, name)
		delete(got, name)
	}
	if !cmp.Equal(want, got) {
		r.t.Errorf("the import differs (-created +imported):\n%s", cmp.Diff(want, got))
	}
}

// expectDataSources reads the kind's data.tf, and compares its output "found".
func (r *testRun) expectDataSources(want attributes) {
	r.t.Helper()
	remove := r.include("data.tf")
	defer remove()
	r.run("apply", "-refresh-only", "-auto-approve", "-no-color")
	got := r.state().Outputs.Found.Value
	if !cmp.Equal(want, got) {
		r.t.Errorf("the data sources differ (-want +got):\n%s", cmp.Diff(want, got))
	}
}

// hasActions reports whether the CLI can invoke actions, and says so in the log if it cannot.
func (r *testRun) hasActions() bool {
	r.t.Helper()
	able := acctest.AtLeast(r.t, "1.14.0", "")
	if !able {
		r.t.Log("the actions are left out, since they need Terraform 1.14")
	}
	return able
}

// invoke runs an action of the kind's actions.tf, and returns what the CLI printed.
func (r *testRun) invoke(action string, values variables) string {
	r.t.Helper()
	r.t.Logf("invoke %s", action)
	remove := r.include("actions.tf")
	defer remove()
	maps.Copy(r.variables, values)
	return r.run("apply", "-auto-approve", "-no-color", "-invoke=action."+action+".test")
}

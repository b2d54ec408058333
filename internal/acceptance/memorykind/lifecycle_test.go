package memorykind

import (
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
)

func TestAKindWithOnlyASchemaAModelAndADriverHasTheWholeLifecycle(t *testing.T) {
	const address = typeName + ".web"
	c, w := cloud{}, acctest.New(t)
	w.ServeResource(func() resource.Resource { return newResource(c) })
	configure := func(name, machine string) {
		w.Config(`resource "kubepool_memory_pool" "web" {
			name           = %q
			machine        = %q
			autoscaling    = true
			min_size       = 2
			max_size       = 5
			monthly_budget = 25000
		}`, name, machine)
	}
	expectMachines := func(when, name string, want ...string) {
		t.Helper()
		var got []string
		for _, s := range c[name].servers {
			got = append(got, s.machine)
		}
		acctest.Equal(t, "the machines "+when, got, want)
	}

	configure("web", "a")
	w.Apply()
	expectMachines("after the create", "web", "a", "a")
	c["web"].grow(1)
	w.ExpectEmptyPlan()

	configure("web", "too dear")
	w.TryPlan().ExpectError("The plan is over the budget")

	configure("web", "broken")
	w.TryApply().ExpectError("new member", "failed")
	expectMachines("after a failed canary", "web", "a", "a", "a", "broken")
	acctest.Equal(t, "unfinished_work", w.State(address).Strings("unfinished_work"), []string{"a rollout is under way"})

	configure("web", "b")
	w.Apply().ExpectWarning("4 servers will be replaced", "now 3.")
	expectMachines("after going to a third machine", "web", "b", "b", "b")
	acctest.Equal(t, "the most servers at once", c["web"].peak, 4)

	w.Run("state", "rm", address).ExpectSuccess()
	w.TryApply().ExpectError("The name is taken")
	w.Run("import", address, "web").ExpectSuccess()
	w.Apply()
	expectMachines("after the import", "web", "b", "b", "b")

	configure("api", "b")
	w.Apply()
	expectMachines("after a replacement", "api", "b", "b")
	w.Destroy()
	acctest.Equal(t, "pools left", len(c), 0)
}

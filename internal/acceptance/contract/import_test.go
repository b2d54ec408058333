package contract_test

import (
	"fmt"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
)

func TestAnImportWritesNothingAndItsFirstTriggersReplaceNothing(t *testing.T) {
	onEveryKind(t, func(t *testing.T, p *pool) {
		id := p.cloud.AddUnmanaged(poolkind.DefaultName, 2)
		original := p.members()
		c := config{Size: fixed(2), UsesKubernetes: true, DefaultCanary: true}
		p.Config(p.kind.Write(c) + fmt.Sprintf("import {\nto = %s\nid = %q\n}\n", p.address, id)).Apply().ExpectNoWarnings()
		p.ExpectEmptyPlan()
		p.ExpectNoWrites()
		p.expectSettled(2, small)

		p.configure(c.Rolling(`triggers = { kernel = "1" }`)).Apply().ExpectWarning("taken to be up to date")
		acctest.Equal(t, "members", p.members(), original)

		c.UsesKubernetes = false
		p.configure(c.Rolling(`triggers = { kernel = "2" }`)).Apply().ExpectWarning(p.count(2) + " will be replaced")
		p.expectSettled(2, small)
		p.expectRemoved(2)
		p.expectDestroyLeavesNothing()
	})
}

package contract_test

import (
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
)

func TestANumberThatIsNotWholeIsRefusedAtItsArgument(t *testing.T) {
	onEveryKind(t, func(t *testing.T, p *pool) {
		for argument, fix := range map[string]string{"size = 10 / 3": "ceil()", "size = 1e30": "too far from zero"} {
			refused := p.configure(config{Size: argument}).TryPlan().ExpectErrorAt("size", fix)
			acctest.Equal(t, "errors of "+argument, refused.Count("error"), 1)
		}
		p.ExpectNoWrites()
	})
}

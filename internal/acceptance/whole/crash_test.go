package whole_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

func TestGoingBackAfterAKillRemovesWhatIsNotListedYet(t *testing.T) {
	t.Parallel()
	for path, config := range map[string]string{"*/pools": smallKapsulePool, "*/servers": smallGroup} {
		t.Run(strings.TrimPrefix(path, "*/"), func(t *testing.T) {
			t.Parallel()
			w := acctest.New(t)
			w.Config(config).Apply()
			before := w.Inventory().Created()
			w.SetListLag(10 * acctest.Step)
			w.AddFault(core.Fault{Method: http.MethodPost, Path: path, Times: 1, AfterEffect: true, Hang: true})
			w.Separate().After(func(call core.Call) {
				if call.Faulted {
					w.KillProvider()
				}
			})
			acctest.Equal(t, "killed", w.Config(strings.Replace(config, "DEV1-M", "DEV1-L", 1)).TryApply().Failed, true)
			w.Rejoin()

			w.Config(config).Apply()
			acctest.Equal(t, "objects in the cloud", len(w.Inventory().Created()), len(before))
		})
	}
}

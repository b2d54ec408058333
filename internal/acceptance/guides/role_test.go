package guides_test

import (
	"slices"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubeapi"
)

func TestTheGuidesClusterRoleGrantsExactlyWhatAnApplyNeeds(t *testing.T) {
	want := kubeapi.ClusterRole("kubepool", slices.Concat(kubeapi.ApplyPermissions(), kubeapi.OptionalPermissions()))
	blocks := acctest.CodeBlocks(t, guide("pods"))["yaml"]
	if len(blocks) != 1 || blocks[0] != want {
		t.Errorf("the only YAML in %s must be this role:\n\n%s", guide("pods"), want)
	}
}

package kapsule

import (
	"regexp"
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

// SetKubeconfig sets the kubeconfig that every cluster hands out. With nil, as at the start, that call is refused.
func (k *Kapsule) SetKubeconfig(kubeconfig []byte) {
	defer k.cloud.Lock()()
	k.kubeconfig = slices.Clone(kubeconfig)
}

var adminToken = regexp.MustCompile(`(?m)^(\s*token:) .*$`)

func (k *Kapsule) getKubeconfig(r *core.Request, _ *cluster) (any, error) {
	if k.kubeconfig == nil {
		return nil, core.PermissionsDenied("kubeconfig", "read")
	}
	content := k.kubeconfig
	if r.Query.Get("redacted") == "true" {
		content = adminToken.ReplaceAll(content, []byte("$1 REDACTED_TOKEN"))
	}
	return file{"kubeconfig", "application/octet-stream", content}, nil
}

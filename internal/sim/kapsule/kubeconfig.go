package kapsule

import (
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

// SetKubeconfig sets the kubeconfig that every cluster hands out. With nil, as at the start, that call is refused.
func (k *Kapsule) SetKubeconfig(kubeconfig []byte) {
	defer k.cloud.Lock()()
	k.kubeconfig = slices.Clone(kubeconfig)
}

func (k *Kapsule) getKubeconfig(*core.Request, *cluster) (any, error) {
	if k.kubeconfig == nil {
		return nil, core.PermissionsDenied("kubeconfig", "read")
	}
	return file{"kubeconfig", "application/octet-stream", k.kubeconfig}, nil
}

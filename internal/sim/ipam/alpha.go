package ipam

import (
	"net/http"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/wire"
)

// alphaIP is an address in v1alpha1, which has the fields of its source at the top level.
type alphaIP struct {
	*IP
	SubnetID string `json:"subnet_id,omitempty"`
	Zonal    string `json:"zonal,omitempty"`
	// Source stays nil, and so hides the field of the same name in IP.
	Source *Source `json:"source,omitempty"`
}

// listAlpha is the only route of v1alpha1. kops 1.36 finds its servers' addresses with it.
func (a *API) listAlpha(r *core.Request) (any, error) {
	if a.world.Modes.IPAMAlpha == core.Off {
		return nil, core.Message(http.StatusNotFound, "Not Found")
	}
	ips := a.search(r)
	// The simulator has no address from these two sources.
	if r.Query.Has("zonal_nat") || r.Query.Get("regional") == "true" {
		ips = nil
	}
	return wire.List(r, "ips", ips, func(ip *IP) alphaIP {
		return alphaIP{IP: ip, SubnetID: ip.Source.SubnetID, Zonal: ip.Source.Zonal}
	})
}

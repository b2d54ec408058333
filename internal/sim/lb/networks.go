package lb

import (
	"slices"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/ipam"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/wire"
)

// The recordings only show that neither is immediate, and that both take under 31 s.
const (
	attachTime = 10 * time.Second
	detachTime = 5 * time.Second
)

type attachment struct {
	dates
	networkID      string
	ready, leaving bool
	ips            []*ipam.IP
	reserved       []string
}

type networkRequest struct {
	NetworkID string   `json:"private_network_id"`
	IPs       []string `json:"ipam_ids"`
}

func (a *API) routeNetworks() {
	a.handle("GET /lbs/{id}/private-networks", wire.With(a.findLB, func(r *core.Request, b *balancer) (any, error) {
		return wire.List(r, "private_network", b.networks, func(n *attachment) wireAttachment { return n.render(a.renderBare(b)) })
	}))
	a.handle("POST /lbs/{id}/attach-private-network", a.writeLB(a.attachNetwork))
	a.handle("POST /lbs/{id}/detach-private-network", a.writeLB(a.detachNetwork))
}

func (b *balancer) network(id string) int {
	return slices.IndexFunc(b.networks, func(n *attachment) bool { return n.networkID == id })
}

func (a *API) attachNetwork(r *core.Request, b *balancer) (any, error) {
	var body networkRequest
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	n, err := a.attach(b, body)
	if err != nil {
		return nil, err
	}
	return n.render(a.render(b)), nil
}

func (a *API) attach(b *balancer, c networkRequest) (*attachment, error) {
	network, err := a.uses.VPC.Find(core.RegionOf(b.zone), c.NetworkID)
	if err != nil {
		return nil, notFound("private_network")
	}
	if b.network(c.NetworkID) >= 0 {
		return nil, core.Invalid("private_network_id", "the load balancer is already in this Private Network")
	}
	holder := ipam.Resource{Type: ipam.ResourceLB, ID: b.id, MAC: wire.MAC("02:00", wire.DerivedID(b.id, network.ID)), Name: b.Name}
	n := &attachment{dates: a.newDates(), networkID: network.ID, reserved: c.IPs}
	if n.ips, err = a.uses.IPAM.Attach(network, b.project, holder, c.IPs); err != nil {
		return nil, err
	}
	b.networks = append(b.networks, n)
	a.world.After(attachTime, func() { n.ready, n.UpdatedAt = !n.leaving, a.world.Stamp() })
	return n, nil
}

func (a *API) detachNetwork(r *core.Request, b *balancer) (any, error) {
	var body networkRequest
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	i := b.network(body.NetworkID)
	if i < 0 {
		return nil, notFound("private_network")
	}
	n := b.networks[i]
	n.ready, n.leaving = false, true
	a.world.After(detachTime, func() {
		if i := slices.Index(b.networks, n); i >= 0 {
			a.uses.IPAM.Release(n.ips)
			b.networks = slices.Delete(b.networks, i, i+1)
		}
	})
	return nil, nil
}

type wireAttachment struct {
	dates
	LB        wireLB   `json:"lb"`
	NetworkID string   `json:"private_network_id"`
	Status    string   `json:"status"`
	IPs       []string `json:"ipam_ids"`
	DHCP      struct {
		IPID *string `json:"ip_id"`
	} `json:"dhcp_config"`
}

// render shows the addresses that the API chose only once the attachment is ready.
func (n *attachment) render(lb wireLB) wireAttachment {
	w := wireAttachment{dates: n.dates, LB: lb, NetworkID: n.networkID, Status: "pending", IPs: wire.Strings(n.reserved)}
	if n.ready {
		w.Status, w.IPs = "ready", ipam.IDs(n.ips)
	}
	if len(w.IPs) > 0 {
		w.DHCP.IPID = &w.IPs[0]
	}
	return w
}

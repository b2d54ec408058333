package poolsizing

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/scaleway/scaleway-sdk-go/scw"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/exoscale"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubeapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/sizing"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/providerid"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling/packing"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/clients"
)

// market fills in the types and prices of a request, from the cloud that its Nodes are on.
type market struct {
	clients *clients.Clients
	request *sizing.Request
	nodes   []kubeapi.Node
	// wanted is nil to try every type that suits the Nodes.
	wanted   []string
	currency string
	problems []problem.Problem
}

// listedType is a type as a cloud lists it.
type listedType struct {
	sizing.Type
	// is tells whether a label or a user means this type.
	is func(name string) bool
	// isOnSale is set if a pool of these Nodes can be given it.
	isOnSale bool
}

func typeLabel(node kubeapi.Node) string {
	return cmp.Or(node.Labels[corev1.LabelInstanceTypeStable], node.Labels[corev1.LabelInstanceType])
}

func (m *market) addTypes(ctx context.Context) error {
	selected := pick.Where(m.nodes, func(node kubeapi.Node) bool { return m.request.Nodes[node.Name] })
	model := pick.FirstValue(selected, func(node kubeapi.Node) bool { return node.ProviderID != "" && typeLabel(node) != "" })
	var listed []listedType
	var err error
	switch id, _ := providerid.Parse(model.ProviderID); {
	case id.Cloud == providerid.Scaleway && id.Product != providerid.Baremetal:
		listed, err = m.onScaleway(ctx, selected, model)
	case id.Cloud == providerid.Exoscale:
		listed, err = m.onExoscale(ctx, model)
	default:
		m.problems = append(m.problems, problem.Warnf("", "The Nodes have no known type",
			"None has both a provider ID of a Scaleway or Exoscale instance and the label %s. So there are no options and no prices.", corev1.LabelInstanceTypeStable))
	}
	if err != nil {
		return err
	}
	find := func(name string) int { return slices.IndexFunc(listed, func(t listedType) bool { return t.is(name) }) }
	m.request.TypeOf = map[string]string{}
	for _, node := range m.nodes {
		m.request.TypeOf[node.Name] = typeLabel(node)
		if i := find(typeLabel(node)); i >= 0 {
			m.request.TypeOf[node.Name] = listed[i].Name
		}
	}
	arch := cmp.Or(model.Labels[corev1.LabelArchStable], "amd64")
	for i, t := range listed {
		listed[i].IsCandidate = m.wanted == nil && ((t.isOnSale && t.Hardware.Arch == arch) || t.is(typeLabel(model)))
	}
	var unsold []string
	for _, name := range m.wanted {
		if i := find(name); i >= 0 && (listed[i].isOnSale || listed[i].is(typeLabel(model))) {
			listed[i].IsCandidate = true
		} else {
			unsold = append(unsold, name)
		}
	}
	for _, t := range listed {
		m.request.Types = append(m.request.Types, t.Type)
	}
	if len(listed) > 0 {
		return m.reportUnsold(unsold)
	}
	return nil
}

func (m *market) reportUnsold(unsold []string) error {
	if len(unsold) == 0 {
		return nil
	}
	const named = 10
	found := problem.Errorf("node_types", "These Nodes cannot have "+problem.Count(len(unsold), "type")+" of node_types",
		"%.60q: each is misspelt, at its end of service, too small for the platform, or not sold in all their zones. Correct or remove them.",
		unsold[:min(len(unsold), named)])
	if len(unsold) == len(m.wanted) {
		return found
	}
	found.Warning = true
	m.problems = append(m.problems, found)
	return nil
}

func (m *market) onScaleway(ctx context.Context, selected []kubeapi.Node, model kubeapi.Node) (listed []listedType, _ error) {
	m.currency = cmp.Or(m.currency, catalog.Currency)
	if m.currency != catalog.Currency {
		return nil, problem.Errorf("currency", "Scaleway's prices are in "+catalog.Currency, "Remove currency.")
	}
	account, err := m.clients.Scaleway()
	if err != nil {
		return nil, err
	}
	var zones []scw.Zone
	for _, node := range selected {
		id, _ := providerid.Parse(node.ProviderID)
		if zone := cmp.Or(id.Zone, node.Zone()); scaleway.CheckZone(zone) == nil && !slices.Contains(zones, scw.Zone(zone)) {
			zones = append(zones, scw.Zone(zone))
		}
	}
	if len(zones) == 0 {
		zones = append(zones, account.Zone)
	}
	listing, err := account.Catalog.ListInAll(ctx, zones)
	if err != nil {
		return nil, err
	}
	m.problems = append(m.problems, listing.Warnings...)
	_, isKapsule := model.Labels[scaleway.LabelPrefix+"pool"]
	m.request.Platform = packing.PlainKubelet
	if isKapsule {
		m.request.Platform = packing.Kapsule
	}
	for _, t := range listing.Types {
		entry := listedType{Type: sizing.Type{Name: t.Name, Hardware: *t.Hardware()}, is: t.Is, isOnSale: !t.EndOfService && (!isKapsule || t.AllowedOnKapsule())}
		var machines []catalog.Machine
		for _, zone := range zones {
			machines = append(machines, catalog.Machine{Zone: zone, NodeType: t.Name, Kapsule: isKapsule, DefaultBlockGB: diskOf(model, catalog.GB), PublicIP: true})
		}
		if t.HourlyPrice != nil {
			entry.Price, _, _ = account.Catalog.Price(ctx, machines) // the listing has warned if prices cannot be read
		}
		listed = append(listed, entry)
	}
	return listed, nil
}

// diskOf takes a Node's file system for its root volume, which is a little larger.
func diskOf(node kubeapi.Node, unit int64) int64 {
	const smallest, step = 20, 5
	return max(smallest, (node.Capacity.Storage+step*unit-1)/(step*unit)*step)
}

func (m *market) onExoscale(ctx context.Context, model kubeapi.Node) (listed []listedType, _ error) {
	client, err := m.clients.Exoscale()
	if err != nil {
		return nil, err
	}
	zone := cmp.Or(model.Zone(), model.Labels[corev1.LabelTopologyRegion])
	if exoscale.CheckZone(zone) != nil {
		zone = client.Zone
	}
	all, err := client.Types(ctx, zone)
	if err != nil {
		return nil, err
	}
	m.currency, m.request.Platform = cmp.Or(m.currency, exoscale.DefaultCurrency), packing.SKS
	prices, err := client.Prices(ctx, m.currency)
	if err != nil {
		m.problems = append(m.problems, problem.Warnf("", "Prices could not be read", "Could not %v. Every price is null.", err))
	}
	for _, t := range all {
		label := strings.ReplaceAll(strings.TrimPrefix(t.Name(), "standard."), ".", "-")
		listed = append(listed, listedType{
			Type: sizing.Type{
				Name: t.Name(), Hardware: workloads.Hardware{Type: label, Arch: "amd64", MilliCPU: t.CPUs * 1000, Memory: t.Memory, GPU: t.GPUs},
				Price: prices.OfMember(exoscale.Machine{Type: t.Name(), DiskGiB: diskOf(model, catalog.GiB)}, m.currency, nil),
			},
			is:       func(name string) bool { return strings.EqualFold(name, label) || exoscale.SameType(name, t.Name()) },
			isOnSale: t.Authorized && t.In(zone) && t.AllowedOnSKS(),
		})
	}
	return listed, nil
}

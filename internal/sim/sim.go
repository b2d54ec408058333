// Package sim is a stateful simulator of the Scaleway and Exoscale APIs that
// the provider uses. It follows recordings of the real APIs, and shares no
// code or types with the provider or the vendors' SDKs.
package sim

import (
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/block"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/exoscale"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/iam"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/instance"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/ipam"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/lb"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/marketplace"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/vpc"
)

// Well-formed Scaleway credentials. Any others of the same form work too.
const (
	AccessKey      = "SCWSIMULATOR00000000"
	SecretKey      = "5ec2e700-0000-4000-8000-000000000000" // It opens nothing.
	ProjectID      = core.ProjectID
	OrganizationID = core.OrganizationID
)

// Options configure a simulator.
type Options = core.Options

// Sim is an http.Handler that serves every product. The embedded Cloud has the
// clock, modes, faults, hooks, log and inventory; each product has its own controls.
type Sim struct {
	*core.Cloud
	Catalog     *catalog.Catalog
	Marketplace *marketplace.API
	VPC         *vpc.API
	IPAM        *ipam.API
	Block       *block.API
	Instance    *instance.API
	LB          *lb.API
	IAM         *iam.API
	Kapsule     *kapsule.Kapsule
	Exoscale    *exoscale.Exoscale
}

// New returns a simulator in its starting state.
func New(o Options) *Sim {
	s := &Sim{Cloud: core.New(o)}
	s.Catalog = catalog.New(s.Cloud)
	s.Kapsule = kapsule.New(s.Cloud, s.Catalog)
	s.Marketplace = marketplace.New(s.Cloud, s.Catalog)
	s.VPC = vpc.New(s.Cloud)
	s.IPAM = ipam.New(s.Cloud, s.VPC)
	s.Block = block.New(s.Cloud)
	s.Instance = instance.New(s.Cloud, instance.Products{Catalog: s.Catalog, Marketplace: s.Marketplace, Block: s.Block, VPC: s.VPC, IPAM: s.IPAM})
	s.LB = lb.New(s.Cloud, lb.Products{Instance: s.Instance, VPC: s.VPC, IPAM: s.IPAM})
	s.IAM = iam.New(s.Cloud)
	s.Exoscale = exoscale.New(s.Cloud)
	return s
}

// Package clients is what the configured provider hands to its resources, data sources and actions.
package clients

import (
	"context"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/exoscale"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/drain"
	"github.com/kubepool/terraform-provider-kubepool/internal/lifecycle"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/command"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/kube"
)

// ErrUnknown is what a cloud's accessor gives while its settings are not known.
// Refresh and plan test for it, and put off what needs the cloud.
var ErrUnknown error = problem.Errorf("", "The provider's settings are not known yet",
	"This needs the cloud, and the provider's arguments depend on something that is not applied yet. Apply that first, or add it to depends_on here.")

// Clients lives for one plan or one apply.
type Clients struct {
	// Each cloud demands credentials only when it is first called.
	ConnectScaleway func() (*Scaleway, error)
	ConnectExoscale func() (*exoscale.Client, error)

	Kubernetes kube.Access
	Options    cloudapi.Options
	Lifecycle  *lifecycle.Shared
	// SkipCatalogChecks turns off type checks and prices.
	SkipCatalogChecks bool

	Ledger Ledger
	Names  Names
	// Signature is this provider process's.
	Signature command.Signature
	// Readings are what plans have read of Kubernetes.
	Readings drain.Readings

	saving sync.Mutex
}

// Scaleway returns the run's one account, or ErrUnknown.
func (c *Clients) Scaleway() (*Scaleway, error) { return c.ConnectScaleway() }

// Exoscale returns the run's one client, or ErrUnknown.
func (c *Clients) Exoscale() (*exoscale.Client, error) { return c.ConnectExoscale() }

// SaveLarge sets a state that lists hundreds of objects. Converting one takes
// the framework many megabytes, so such states take turns.
func (c *Clients) SaveLarge(ctx context.Context, state *tfsdk.State, model any) diag.Diagnostics {
	c.saving.Lock()
	defer c.saving.Unlock()
	return state.Set(ctx, model)
}

// Resource is embedded in a resource to receive the Clients.
type Resource struct{ *Clients }

// Configure implements resource.ResourceWithConfigure.
func (r *Resource) Configure(_ context.Context, req resource.ConfigureRequest, _ *resource.ConfigureResponse) {
	r.Clients, _ = req.ProviderData.(*Clients)
}

// Action is embedded in an action to receive the Clients.
type Action struct{ *Clients }

// Configure implements action.ActionWithConfigure.
func (a *Action) Configure(_ context.Context, req action.ConfigureRequest, _ *action.ConfigureResponse) {
	a.Clients, _ = req.ProviderData.(*Clients)
}

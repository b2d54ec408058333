package acctest

import (
	"context"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-framework/resource"
)

// OfficialState writes a state that holds one resource of another provider, such
// as scaleway_k8s_pool.web, with these attributes as JSON. The CLI insists on
// starting that provider, so an empty one that can do nothing takes its name.
func (w *Workspace) OfficialState(address, attributes string) {
	resourceType, name, _ := strings.Cut(address, ".")
	vendor, _, _ := strings.Cut(resourceType, "_")
	w.serve(vendor+"/"+vendor, providerserver.NewProtocol6(standIn{vendor: vendor}))
	registry := "registry.terraform.io"
	if IsOpenTofu() {
		registry = "registry.opentofu.org"
	}
	w.Write("terraform.tfstate", fmt.Sprintf(`{
  "version": 4, "terraform_version": "1.5.7", "serial": 1, "lineage": "official",
  "resources": [{
    "mode": "managed", "type": %q, "name": %q, "provider": "provider[\"%s/%s/%[4]s\"]",
    "instances": [{"schema_version": 0, "attributes": %s}]
  }]
}`, resourceType, name, registry, vendor, attributes))
}

type standIn struct{ vendor string }

func (s standIn) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName = s.vendor
}

func (standIn) Schema(context.Context, provider.SchemaRequest, *provider.SchemaResponse) {}

func (standIn) Configure(context.Context, provider.ConfigureRequest, *provider.ConfigureResponse) {}

func (standIn) DataSources(context.Context) []func() datasource.DataSource { return nil }

func (standIn) Resources(context.Context) []func() resource.Resource { return nil }

// Package sources is the one implementation behind all data sources.
package sources

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/clients"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/diags"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/pools"
)

// New makes the data source kubepool_<name>. read fills in a model that holds the configuration.
func New[Model, Cloud any](
	name string, schema func() schema.Schema,
	connect func(*clients.Clients) (Cloud, error), read func(context.Context, Cloud, *Model) diag.Diagnostics,
) datasource.DataSource {
	return &source[Model, Cloud]{name: name, schema: schema, connect: connect, read: read}
}

type source[Model, Cloud any] struct {
	clients *clients.Clients
	name    string
	schema  func() schema.Schema
	connect func(*clients.Clients) (Cloud, error)
	read    func(context.Context, Cloud, *Model) diag.Diagnostics
}

func (s *source[Model, Cloud]) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_" + s.name
}

func (s *source[Model, Cloud]) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = s.schema()
}

func (s *source[Model, Cloud]) Configure(_ context.Context, req datasource.ConfigureRequest, _ *datasource.ConfigureResponse) {
	s.clients, _ = req.ProviderData.(*clients.Clients)
}

func (s *source[Model, Cloud]) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	var model Model
	cloud, err := s.connect(s.clients)
	resp.Diagnostics = append(req.Config.Get(ctx, &model), diags.Error("Cannot reach the cloud", err)...)
	if resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, pools.ReadTimeout)
	defer cancel()

	resp.Diagnostics.Append(s.read(ctx, cloud, &model)...)
	if !resp.Diagnostics.HasError() {
		resp.Diagnostics.Append(s.clients.SaveLarge(ctx, &resp.State, &model)...)
	}
}

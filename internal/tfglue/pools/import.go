package pools

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/list"
	listschema "github.com/hashicorp/terraform-plugin-framework/list/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/adopt"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/check"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/diags"
)

// IdentitySchema returns the schema of an identity with these attributes.
func IdentitySchema(fields []Field) identityschema.Schema {
	attributes := map[string]identityschema.Attribute{}
	for _, f := range fields {
		attributes[f.Name] = identityschema.StringAttribute{RequiredForImport: f.Required, OptionalForImport: !f.Required, Description: f.Description}
	}
	return identityschema.Schema{Attributes: attributes}
}

// ListSchema returns the schema of a list resource with these arguments.
func ListSchema(description string, filters []Field) listschema.Schema {
	attributes := map[string]listschema.Attribute{}
	for _, f := range filters {
		validators := check.Optional(f.Rule)
		if f.Required {
			validators = check.Required(f.Rule)
		}
		attributes[f.Name] = listschema.StringAttribute{
			Required: f.Required, Optional: !f.Required, Validators: validators, MarkdownDescription: f.Description,
		}
	}
	return listschema.Schema{MarkdownDescription: description, Attributes: attributes}
}

// attributeSource is an identity or a configuration.
type attributeSource interface {
	GetAttribute(ctx context.Context, at path.Path, target any) diag.Diagnostics
}

// ReadFields returns "" for a field that is not set.
func ReadFields(ctx context.Context, from attributeSource, fields []Field) (texts map[string]string, problems diag.Diagnostics) {
	texts = map[string]string{}
	for _, field := range fields {
		var value types.String
		problems.Append(from.GetAttribute(ctx, path.Root(field.Name), &value)...)
		texts[field.Name] = value.ValueString()
	}
	return texts, problems
}

// SetIdentity does nothing for a CLI that keeps no identity.
func SetIdentity(ctx context.Context, identity *tfsdk.ResourceIdentity, texts map[string]string) (problems diag.Diagnostics) {
	if identity == nil {
		return nil
	}
	for name, text := range texts {
		problems.Append(identity.SetAttribute(ctx, path.Root(name), text)...)
	}
	return problems
}

// IdentitySchema implements resource.ResourceWithIdentity.
func (r *Resource[P, Live, S]) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, resp *resource.IdentitySchemaResponse) {
	resp.IdentitySchema = IdentitySchema(r.kind.Identity)
}

// ImportState implements resource.ResourceWithImportState. It writes nothing to the cloud.
func (r *Resource[P, Live, S]) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	var identity map[string]string
	if req.ID == "" && req.Identity != nil {
		identity, resp.Diagnostics = ReadFields(ctx, req.Identity, r.kind.Identity)
	}
	ctx, cancel := context.WithTimeout(ctx, ReadTimeout)
	defer cancel()

	var found Found[P]
	cloud, err := r.kind.Connect(r.Clients)
	if err == nil {
		found, err = cloud.Import(ctx, req.ID, identity)
	}
	summary := "Cannot import the " + r.kind.Noun
	resp.Diagnostics.Append(diags.Error(summary, err)...)
	if !resp.Diagnostics.HasError() {
		r.seed(ctx, found.Seed, summary, &resp.State, resp.Identity, &resp.Diagnostics)
	}
}

// seed writes as much state as Read needs to fill in the rest.
func (r *Resource[P, Live, S]) seed(
	ctx context.Context, fill func(context.Context, P) error, summary string,
	state *tfsdk.State, identity *tfsdk.ResourceIdentity, problems *diag.Diagnostics,
) P {
	// Setting one attribute gives all the others their typed nulls.
	problems.Append(state.SetAttribute(ctx, path.Root("owner_id"), "")...)
	model := r.get(ctx, state, problems)
	problems.Append(diags.Error(summary, fill(ctx, model))...)
	problems.Append(state.Set(ctx, model)...)
	problems.Append(SetIdentity(ctx, identity, model.Identity(model.AssumedSnapshot()))...)
	return model
}

// MoveState implements resource.ResourceWithMoveState.
func (r *Resource[P, Live, S]) MoveState(context.Context) []resource.StateMover { return r.movers }

// MoveFrom lets a `moved` block bring in a pool from another provider's resource type. See adopt.From.
func MoveFrom[Source any, P Pool[Live, S], Live any, S Snapshot](r *Resource[P, Live, S], sourceType string, seed func(Source, P) error) {
	r.movers = append(r.movers, adopt.From(sourceType, func(ctx context.Context, source Source, resp *resource.MoveStateResponse) {
		fill := func(_ context.Context, model P) error { return seed(source, model) }
		r.seed(ctx, fill, "Cannot move from "+sourceType, &resp.TargetState, resp.TargetIdentity, &resp.Diagnostics)
	}))
}

// ListResourceConfigSchema implements list.ListResource.
func (r *Resource[P, Live, S]) ListResourceConfigSchema(_ context.Context, _ list.ListResourceSchemaRequest, resp *list.ListResourceSchemaResponse) {
	resp.Schema = ListSchema(r.kind.ListDescription, r.kind.Filters)
}

// List implements list.ListResource.
func (r *Resource[P, Live, S]) List(ctx context.Context, req list.ListRequest, stream *list.ListResultsStream) {
	filters, problems := ReadFields(ctx, req.Config, r.kind.Filters)
	if problems.HasError() {
		stream.Results = list.ListResultsStreamDiagnostics(problems)
		return
	}
	ctx, cancel := context.WithTimeout(ctx, ReadTimeout)
	defer cancel()

	var all []Found[P]
	cloud, err := r.kind.Connect(r.Clients)
	if err == nil {
		all, err = cloud.List(ctx, filters)
	}
	if err != nil {
		stream.Results = adopt.Failure("Cannot list the "+r.kind.Noun+"s", err)
		return
	}
	stream.Results = adopt.Results(ctx, req, all, func(found Found[P], state *tfsdk.State, identity *tfsdk.ResourceIdentity) (string, diag.Diagnostics) {
		return found.Title, r.listResult(ctx, cloud, found, state, identity)
	})
}

// listResult writes the state that an import and its first refresh would.
func (r *Resource[P, Live, S]) listResult(
	ctx context.Context, cloud Cloud[P, Live, S], found Found[P], state *tfsdk.State, identity *tfsdk.ResourceIdentity,
) (problems diag.Diagnostics) {
	summary := "Cannot read the " + r.kind.Noun
	model := r.seed(ctx, found.Seed, summary, state, identity, &problems)
	if problems.HasError() {
		return problems
	}
	reading, err := cloud.Read(ctx, Stored[P, S]{Model: model, Snapshot: model.AssumedSnapshot()})
	problems.Append(diags.Problems(reading.Warnings...)...)
	problems.Append(diags.Error(summary, err)...)
	if reading.Live != nil {
		price, warnings := refreshPrice(ctx, cloud, model, reading.Live)
		problems.Append(diags.Problems(warnings...)...)
		r.refresh(model, reading.Live, price)
	}
	if found.BeforeGenerating != nil {
		found.BeforeGenerating(model)
	}
	problems.Append(state.Set(ctx, model)...)
	return problems
}

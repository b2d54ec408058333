// Package kube is the `kubernetes` argument of the provider and of the pools.
package kube

import (
	"context"
	"errors"

	providerschema "github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubeapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubenodes"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

var fields = []struct {
	name, description string
	secret            bool
}{
	{kubeapi.FieldConfigPath, "Path of a kubeconfig file.", false},
	{kubeapi.FieldConfigContext, "Context to use from the kubeconfig. Defaults to its current one.", false},
	{kubeapi.FieldConfigRaw, "Content of a kubeconfig.", true},
	{kubeapi.FieldHost, "URL of the API server.", false},
	{kubeapi.FieldToken, "Bearer token.", true},
	{kubeapi.FieldClusterCACertificate, "The cluster's CA certificate, as PEM.", false},
	{kubeapi.FieldClientCertificate, "Client certificate, as PEM.", false},
	{kubeapi.FieldClientKey, "Client key, as PEM.", true},
}

const (
	execDescription       = "A credential plugin to run."
	apiVersionDescription = "The plugin's API version, such as `client.authentication.k8s.io/v1`."
	commandDescription    = "The program."
	argsDescription       = "Its arguments."
	envDescription        = "Environment variables to add."
)

// ProviderAttribute is the argument on the provider.
func ProviderAttribute() providerschema.Attribute {
	attributes := map[string]providerschema.Attribute{
		kubeapi.FieldExec: providerschema.SingleNestedAttribute{Optional: true, MarkdownDescription: execDescription, Attributes: map[string]providerschema.Attribute{
			"api_version": providerschema.StringAttribute{Required: true, MarkdownDescription: apiVersionDescription},
			"command":     providerschema.StringAttribute{Required: true, MarkdownDescription: commandDescription},
			"args":        providerschema.ListAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: argsDescription},
			"env":         providerschema.MapAttribute{Optional: true, Sensitive: true, ElementType: types.StringType, MarkdownDescription: envDescription},
		}},
	}
	for _, field := range fields {
		attributes[field.name] = providerschema.StringAttribute{Optional: true, Sensitive: field.secret, MarkdownDescription: field.description}
	}
	return providerschema.SingleNestedAttribute{
		Optional: true, Attributes: attributes,
		MarkdownDescription: "How pools reach Kubernetes to check pods and drain Nodes. It is never guessed from the environment. " +
			"A Kapsule pool uses it only if its cluster's own kubeconfig does not work and this is the same cluster.",
	}
}

// ResourceAttribute is the argument on a pool. Each field is sensitive rather than the whole,
// for which generated configuration would hold {} and plan an update.
func ResourceAttribute() schema.Attribute {
	attributes := map[string]schema.Attribute{
		kubeapi.FieldExec: schema.SingleNestedAttribute{Optional: true, MarkdownDescription: execDescription, Attributes: map[string]schema.Attribute{
			"api_version": schema.StringAttribute{Required: true, Sensitive: true, MarkdownDescription: apiVersionDescription},
			"command":     schema.StringAttribute{Required: true, Sensitive: true, MarkdownDescription: commandDescription},
			"args":        schema.ListAttribute{Optional: true, Sensitive: true, ElementType: types.StringType, MarkdownDescription: argsDescription},
			"env":         schema.MapAttribute{Optional: true, Sensitive: true, ElementType: types.StringType, MarkdownDescription: envDescription},
		}},
	}
	for _, field := range fields {
		attributes[field.name] = schema.StringAttribute{Optional: true, Sensitive: true, MarkdownDescription: field.description}
	}
	return schema.SingleNestedAttribute{
		Optional: true, Attributes: attributes,
		MarkdownDescription: "*Live.* How this pool reaches Kubernetes to check pods and drain Nodes, in place of any other way. It is stored in state; the provider's is not.",
	}
}

// Access is a value of the argument.
type Access struct {
	config kubeapi.Config
	// Given is false for a null or empty argument. An unknown one counts as given.
	Given   bool
	Unknown bool
}

// Parse reads the argument.
func Parse(ctx context.Context, object types.Object) Access {
	if object.IsNull() {
		return Access{}
	}
	if !values.Known(ctx, object) {
		return Access{Given: true, Unknown: true}
	}
	text := func(name string) string { return values.Field[types.String](object, name).ValueString() }
	config := kubeapi.Config{
		ConfigPath: text(kubeapi.FieldConfigPath), ConfigContext: text(kubeapi.FieldConfigContext), ConfigRaw: text(kubeapi.FieldConfigRaw),
		Host: text(kubeapi.FieldHost), Token: text(kubeapi.FieldToken), ClusterCACertificate: text(kubeapi.FieldClusterCACertificate),
		ClientCertificate: text(kubeapi.FieldClientCertificate), ClientKey: text(kubeapi.FieldClientKey),
	}
	if exec := values.Field[types.Object](object, kubeapi.FieldExec); !exec.IsNull() {
		config.Exec = &kubeapi.Exec{
			APIVersion: values.Field[types.String](exec, "api_version").ValueString(),
			Command:    values.Field[types.String](exec, "command").ValueString(),
			Env:        values.StringMap(values.Field[types.Map](exec, "env")),
		}
		for _, arg := range values.Field[types.List](exec, "args").Elements() {
			if text, ok := arg.(types.String); ok && !text.IsNull() {
				config.Exec.Args = append(config.Exec.Args, text.ValueString())
			}
		}
	}
	return Access{config: config, Given: config != kubeapi.Config{}}
}

// Or gives a unless it was not given.
func (a Access) Or(fallback Access) Access {
	if a.Given {
		return a
	}
	return fallback
}

// Options returns the settings of a client.
func Options(options cloudapi.Options) kubeapi.Options {
	return kubeapi.Options{UserAgent: options.UserAgent, PollInterval: options.Waiter.Interval}
}

// Connect puts off making a client until Kubernetes is needed. It gives nil when the argument is not given or not yet known.
func (a Access) Connect(options cloudapi.Options) kubenodes.Connect {
	if !a.Given || a.Unknown {
		return nil
	}
	return func(context.Context) (*kubeapi.Client, error) {
		client, err := kubeapi.New(a.config, Options(options))
		if bad, ok := errors.AsType[*kubeapi.ConfigError](err); ok {
			// No attribute: it may be the provider's, and Terraform would quote lines that hold credentials.
			return nil, problem.Errorf("", "Invalid kubernetes."+bad.Field, "%s", bad.Problem)
		}
		return client, err
	}
}

// Package kube is the `kubernetes` argument of the provider and of the pools that drain through Kubernetes.
package kube

import (
	"context"
	"errors"

	providerschema "github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/drain"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubenodes"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

var fields = []struct {
	name, description string
	secret            bool
}{
	{drain.FieldConfigPath, "Path of a kubeconfig file.", false},
	{drain.FieldConfigContext, "Context to use from the kubeconfig. Defaults to its current one.", false},
	{drain.FieldConfigRaw, "Content of a kubeconfig.", true},
	{drain.FieldHost, "URL of the API server.", false},
	{drain.FieldToken, "Bearer token.", true},
	{drain.FieldClusterCACertificate, "The cluster's CA certificate, as PEM.", false},
	{drain.FieldClientCertificate, "Client certificate, as PEM.", false},
	{drain.FieldClientKey, "Client key, as PEM.", true},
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
		drain.FieldExec: providerschema.SingleNestedAttribute{Optional: true, MarkdownDescription: execDescription, Attributes: map[string]providerschema.Attribute{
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
		MarkdownDescription: "How kops groups and Exoscale pools reach Kubernetes to wait for Nodes and drain them. It is never guessed from the environment. Kapsule pools do not need it.",
	}
}

// ResourceAttribute is the argument on a pool. Each field is sensitive rather than the whole,
// for which generated configuration would hold {} and plan an update.
func ResourceAttribute() schema.Attribute {
	attributes := map[string]schema.Attribute{
		drain.FieldExec: schema.SingleNestedAttribute{Optional: true, MarkdownDescription: execDescription, Attributes: map[string]schema.Attribute{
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
		MarkdownDescription: "*Live.* How this pool reaches Kubernetes to wait for Nodes and drain them, in place of the provider's `kubernetes`. It is stored in state; the provider's is not.",
	}
}

// Access is a value of the argument.
type Access struct {
	config drain.Config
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
	config := drain.Config{
		ConfigPath: text(drain.FieldConfigPath), ConfigContext: text(drain.FieldConfigContext), ConfigRaw: text(drain.FieldConfigRaw),
		Host: text(drain.FieldHost), Token: text(drain.FieldToken), ClusterCACertificate: text(drain.FieldClusterCACertificate),
		ClientCertificate: text(drain.FieldClientCertificate), ClientKey: text(drain.FieldClientKey),
	}
	if exec := values.Field[types.Object](object, drain.FieldExec); !exec.IsNull() {
		config.Exec = &drain.Exec{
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
	return Access{config: config, Given: config != drain.Config{}}
}

// Or gives a unless it was not given.
func (a Access) Or(fallback Access) Access {
	if a.Given {
		return a
	}
	return fallback
}

// Connect puts off making a client until Kubernetes is needed. It gives nil when the argument is not given or not yet known.
func (a Access) Connect(options cloudapi.Options) kubenodes.Connect {
	if !a.Given || a.Unknown {
		return nil
	}
	return func(context.Context) (*drain.Client, error) {
		client, err := drain.New(a.config, drain.Options{UserAgent: options.UserAgent, PollInterval: options.Waiter.Interval})
		if bad, ok := errors.AsType[*drain.ConfigError](err); ok {
			// No attribute: it may be the provider's, and Terraform would quote lines that hold credentials.
			return nil, problem.Errorf("", "Invalid kubernetes."+bad.Field, "%s", bad.Problem)
		}
		return client, err
	}
}

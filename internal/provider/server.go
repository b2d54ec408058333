package provider

import (
	"bytes"
	"context"
	"regexp"
	"sync/atomic"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/diags"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/pools"
)

// NewServer gives the factory of the provider's protocol server.
func NewServer(version string, getenv func(string) string) func() tfprotov6.ProviderServer {
	return func() tfprotov6.ProviderServer {
		return server{frameworkServer: providerserver.NewProtocol6(New(version, getenv)())().(frameworkServer), applying: new(atomic.Bool)}
	}
}

// frameworkServer has the optional parts of the protocol too, which embedding would otherwise hide.
//
//nolint:staticcheck // They are marked deprecated until ProviderServer takes them in.
type frameworkServer interface {
	tfprotov6.ProviderServerWithActions
	tfprotov6.ProviderServerWithListResource
	tfprotov6.ProviderServerWithStateStores
}

// server wraps the framework's server, for what has to happen around every call of a kind.
type server struct {
	frameworkServer
	// applying is set once Terraform has asked for a change, which tells an apply from a plan.
	applying *atomic.Bool
}

func (s server) UpgradeResourceState(ctx context.Context, req *tfprotov6.UpgradeResourceStateRequest) (*tfprotov6.UpgradeResourceStateResponse, error) {
	return lend(ctx, s.frameworkServer.UpgradeResourceState, req)
}

func (s server) ReadResource(ctx context.Context, req *tfprotov6.ReadResourceRequest) (*tfprotov6.ReadResourceResponse, error) {
	resp, err := lend(ctx, s.frameworkServer.ReadResource, req)
	if resp != nil {
		addDestroyHint(resp.Diagnostics)
	}
	return resp, err
}

func (s server) PlanResourceChange(ctx context.Context, req *tfprotov6.PlanResourceChangeRequest) (*tfprotov6.PlanResourceChangeResponse, error) {
	ctx, deviates := pools.NoteDeviation(ctx)
	resp, err := lend(ctx, s.frameworkServer.PlanResourceChange, req)
	if resp != nil && !isNull(req.PriorState) && !isNull(req.ProposedNewState) {
		addDestroyHint(resp.Diagnostics)
	}
	if resp != nil {
		// Only with this flag does Terraform take a plan that differs from the configuration.
		resp.UnsafeToUseLegacyTypeSystem = *deviates || mentions(resp.PlannedState, pools.HiddenHeader) //nolint:staticcheck // It has no successor.
	}
	if resp != nil && mayHoldHeaders(req.Config) {
		unquoteRollout(resp.Diagnostics)
	}
	return resp, err
}

// mayHoldHeaders also allows for slips in the key, which is when an error would quote the line.
func mayHoldHeaders(config *tfprotov6.DynamicValue) bool {
	return config != nil && headerKey.Match(config.MsgPack)
}

var headerKey = regexp.MustCompile(`(?i)"(\w*header|authorization)`)

func mentions(value *tfprotov6.DynamicValue, text string) bool {
	return value != nil && bytes.Contains(value.MsgPack, []byte(text))
}

// unquoteRollout keeps Terraform from quoting the lines of `rollout`, which may hold the headers of checks.
func unquoteRollout(diagnostics []*tfprotov6.Diagnostic) {
	for _, d := range diagnostics {
		if steps := d.Attribute.Steps(); len(steps) > 0 && steps[0].Equal(tftypes.AttributeName("rollout")) {
			d.Attribute = nil
		}
	}
}

func (s server) ApplyResourceChange(ctx context.Context, req *tfprotov6.ApplyResourceChangeRequest) (*tfprotov6.ApplyResourceChangeResponse, error) {
	s.applying.Store(true)
	resp, err := s.frameworkServer.ApplyResourceChange(ctx, req)
	if resp != nil && mayHoldHeaders(req.Config) {
		unquoteRollout(resp.Diagnostics)
	}
	return resp, err
}

func (s server) InvokeAction(ctx context.Context, req *tfprotov6.InvokeActionRequest) (*tfprotov6.InvokeActionServerStream, error) {
	s.applying.Store(true)
	return s.frameworkServer.InvokeAction(ctx, req)
}

// ReadDataSource reads the cloud anew once this provider has applied a change. Terraform puts
// a data source off until the apply so that it sees the changes that it depends on.
func (s server) ReadDataSource(ctx context.Context, req *tfprotov6.ReadDataSourceRequest) (*tfprotov6.ReadDataSourceResponse, error) {
	if s.applying.Load() {
		ctx = cloudapi.WithoutEarlierReads(ctx)
	}
	resp, err := s.frameworkServer.ReadDataSource(ctx, req)
	if resp != nil {
		addDestroyHint(resp.Diagnostics)
	}
	return resp, err
}

func addDestroyHint(diagnostics []*tfprotov6.Diagnostic) {
	for _, d := range diagnostics {
		if d.Severity == tfprotov6.DiagnosticSeverityError {
			d.Detail += diags.DestroyHint
		}
	}
}

func isNull(value *tfprotov6.DynamicValue) bool {
	if value == nil {
		return true
	}
	null, err := value.IsNull()
	return err == nil && null
}

// CallFunction mends a null argument, which OpenTofu 1.11 sends as an empty value that the framework cannot decode.
func (s server) CallFunction(ctx context.Context, req *tfprotov6.CallFunctionRequest) (*tfprotov6.CallFunctionResponse, error) {
	for i, argument := range req.Arguments {
		if argument == nil || len(argument.MsgPack)+len(argument.JSON) == 0 {
			req.Arguments[i] = &tfprotov6.DynamicValue{JSON: []byte("null")}
		}
	}
	return s.frameworkServer.CallFunction(ctx, req)
}

// lend passes on a context that ends with the call, and from then on refers to nothing. The framework keeps each
// call's context, and with it the call's loggers and stream, until the process ends. Memory would grow with every resource.
func lend[Request, Response any](ctx context.Context, call func(context.Context, Request) (Response, error), req Request) (Response, error) {
	bare, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	lent := &lentContext{Context: bare}
	lent.values.Store(&ctx)
	defer lent.values.Store(&bare)
	return call(lent, req)
}

type lentContext struct {
	context.Context
	values atomic.Pointer[context.Context]
}

func (c *lentContext) Value(key any) any { return (*c.values.Load()).Value(key) }

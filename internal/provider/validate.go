package provider

import (
	"context"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
)

// explainBadIntegers rewords the errors for a value such as `size = 10 / 3`. Terraform has only one type of
// number, and the framework reports a fraction as a bug in the provider, before any validator runs.
func explainBadIntegers(diagnostics []*tfprotov6.Diagnostic) []*tfprotov6.Diagnostic {
	var explained []*tfprotov6.Diagnostic
	for _, d := range diagnostics {
		switch {
		case strings.HasSuffix(d.Detail, ") is not an integer."):
			d.Summary, d.Detail = "Not a whole number", "This argument takes a whole number. Round the value with ceil() or floor()."
		case strings.HasSuffix(d.Detail, ") cannot be represented as a 64-bit integer."):
			d.Summary, d.Detail = "Number out of range", "This value is too far from zero. Use a number of at most 18 digits."
		}
		// The framework reports the value each time that it reads it.
		isRepeat := slices.ContainsFunc(explained, func(earlier *tfprotov6.Diagnostic) bool {
			return earlier.Summary == d.Summary && earlier.Detail == d.Detail && earlier.Attribute.Equal(d.Attribute)
		})
		if !isRepeat {
			explained = append(explained, d)
		}
	}
	return explained
}

func (s server) ValidateProviderConfig(ctx context.Context, req *tfprotov6.ValidateProviderConfigRequest) (*tfprotov6.ValidateProviderConfigResponse, error) {
	resp, err := s.frameworkServer.ValidateProviderConfig(ctx, req)
	if resp != nil {
		resp.Diagnostics = explainBadIntegers(resp.Diagnostics)
	}
	return resp, err
}

func (s server) ValidateResourceConfig(ctx context.Context, req *tfprotov6.ValidateResourceConfigRequest) (*tfprotov6.ValidateResourceConfigResponse, error) {
	resp, err := lend(ctx, s.frameworkServer.ValidateResourceConfig, req)
	if resp != nil {
		resp.Diagnostics = explainBadIntegers(resp.Diagnostics)
	}
	if resp != nil && mayHoldHeaders(req.Config) {
		unquoteRollout(resp.Diagnostics)
	}
	return resp, err
}

func (s server) ValidateDataResourceConfig(
	ctx context.Context, req *tfprotov6.ValidateDataResourceConfigRequest,
) (*tfprotov6.ValidateDataResourceConfigResponse, error) {
	resp, err := s.frameworkServer.ValidateDataResourceConfig(ctx, req)
	if resp != nil {
		resp.Diagnostics = explainBadIntegers(resp.Diagnostics)
	}
	return resp, err
}

func (s server) ValidateActionConfig(ctx context.Context, req *tfprotov6.ValidateActionConfigRequest) (*tfprotov6.ValidateActionConfigResponse, error) {
	resp, err := s.frameworkServer.ValidateActionConfig(ctx, req)
	if resp != nil {
		resp.Diagnostics = explainBadIntegers(resp.Diagnostics)
	}
	return resp, err
}

// PlanAction validates once more, now that the variables are known. Terraform does that by itself only for resources and data sources.
func (s server) PlanAction(ctx context.Context, req *tfprotov6.PlanActionRequest) (*tfprotov6.PlanActionResponse, error) {
	validated, err := s.ValidateActionConfig(ctx, &tfprotov6.ValidateActionConfigRequest{ActionType: req.ActionType, Config: req.Config})
	if err != nil {
		return nil, err
	}
	isError := func(d *tfprotov6.Diagnostic) bool { return d.Severity == tfprotov6.DiagnosticSeverityError }
	if slices.ContainsFunc(validated.Diagnostics, isError) {
		return &tfprotov6.PlanActionResponse{Diagnostics: validated.Diagnostics}, nil
	}
	return s.frameworkServer.PlanAction(ctx, req)
}

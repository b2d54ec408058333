// Package nodeprice is the function node_price.
package nodeprice

import (
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/function"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/scaling/packing"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

type nodePrice struct{}

// New makes the function.
func New() function.Function { return nodePrice{} }

func (nodePrice) Metadata(_ context.Context, _ function.MetadataRequest, resp *function.MetadataResponse) {
	resp.Name = "node_price"
}

func (nodePrice) Definition(_ context.Context, _ function.DefinitionRequest, resp *function.DefinitionResponse) {
	resp.Definition = function.Definition{
		Summary: "The price of one node for a time span",
		MarkdownDescription: "Multiplies an hourly price by a time span rounded up to whole hours, as cluster-autoscaler prices a Scaleway node. " +
			"The span is a duration, or a start and an end. The result is an exact decimal. A null price is an error.",
		Parameters: []function.Parameter{
			function.NumberParameter{Name: "hourly_price", MarkdownDescription: "The price of an hour, such as a type's `hourly_price` or a pool's `cost.node_hourly`."},
			function.StringParameter{Name: "span", MarkdownDescription: "A duration like `\"90m\"` or `\"730h\"`; or, with `end`, the start as an RFC 3339 time."},
		},
		VariadicParameter: function.StringParameter{Name: "end", MarkdownDescription: "The end as an RFC 3339 time. Give at most one."},
		Return:            function.NumberReturn{},
	}
}

func (nodePrice) Run(ctx context.Context, req function.RunRequest, resp *function.RunResponse) {
	var (
		price types.Number
		first string
		end   []string
	)
	if resp.Error = req.Arguments.Get(ctx, &price, &first, &end); resp.Error != nil {
		return
	}
	span, err := parseSpan(first, end)
	switch hourly := values.Decimal(price); {
	case err != nil:
		resp.Error = err
	case hourly == nil || hourly.IsNegative():
		resp.Error = function.NewArgumentFuncError(0, "write a price of 0 or more")
	default:
		resp.Error = resp.Result.Set(ctx, values.Number(packing.SpanPrice(*hourly, span)))
	}
}

func parseSpan(first string, rest []string) (time.Duration, *function.FuncError) {
	invalid := func(argument int64, format string, args ...any) (time.Duration, *function.FuncError) {
		return 0, function.NewArgumentFuncError(argument, fmt.Sprintf(format, args...))
	}
	if len(rest) > 1 {
		return invalid(2, "give one end, not %d", len(rest))
	}
	if len(rest) == 0 {
		span, err := time.ParseDuration(first)
		if err != nil || span < 0 {
			return invalid(1, `%q is not a duration of 0 or more; write one like "90m" or "730h", or give a start and an end`, first)
		}
		return span, nil
	}
	const notATime = `%q is not an RFC 3339 time; write one like "2026-01-31T08:00:00Z"`
	start, err := time.Parse(time.RFC3339, first)
	if err != nil {
		return invalid(1, notATime, first)
	}
	end, err := time.Parse(time.RFC3339, rest[0])
	span := end.Sub(start)
	switch {
	case err != nil:
		return invalid(2, notATime, rest[0])
	case span < 0:
		return invalid(2, "the end is before the start; swap them")
	case !start.Add(span).Equal(end):
		return invalid(2, "the span is longer than 292 years; check both times")
	}
	return span, nil
}

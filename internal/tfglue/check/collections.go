package check

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
)

// SetOfAtMost runs the validators only on a set that is not too large, so that a runaway expression gets one error.
func SetOfAtMost(most int, validators ...validator.Set) []validator.Set {
	return []validator.Set{bounded{most: most, ofSet: validators}}
}

// MapOfAtMost is SetOfAtMost for a map.
func MapOfAtMost(most int, validators ...validator.Map) []validator.Map {
	return []validator.Map{bounded{most: most, ofMap: validators}}
}

type bounded struct {
	most  int
	ofSet []validator.Set
	ofMap []validator.Map
}

func (b bounded) Description(context.Context) string {
	return fmt.Sprintf("at most %d elements", b.most)
}

func (b bounded) MarkdownDescription(ctx context.Context) string { return b.Description(ctx) }

func (b bounded) ValidateSet(ctx context.Context, req validator.SetRequest, resp *validator.SetResponse) {
	if b.admits(req.Path, len(req.ConfigValue.Elements()), &resp.Diagnostics) {
		for _, inner := range b.ofSet {
			inner.ValidateSet(ctx, req, resp)
		}
	}
}

func (b bounded) ValidateMap(ctx context.Context, req validator.MapRequest, resp *validator.MapResponse) {
	if b.admits(req.Path, len(req.ConfigValue.Elements()), &resp.Diagnostics) {
		for _, inner := range b.ofMap {
			inner.ValidateMap(ctx, req, resp)
		}
	}
}

func (b bounded) admits(at path.Path, elements int, problems *diag.Diagnostics) bool {
	if elements > b.most {
		problems.AddAttributeError(at, "Invalid "+at.String(), fmt.Sprintf("It has %d elements; give at most %d.", elements, b.most))
	}
	return elements <= b.most
}

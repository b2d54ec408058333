package kopsetcdvolume

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/schema/validator"

	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
)

// iopsValidator applies kops.CheckIOPS.
type iopsValidator struct{}

func (iopsValidator) Description(context.Context) string {
	return "value must be a whole number of thousands"
}

func (v iopsValidator) MarkdownDescription(ctx context.Context) string { return v.Description(ctx) }

func (iopsValidator) ValidateInt64(_ context.Context, req validator.Int64Request, resp *validator.Int64Response) {
	if req.ConfigValue.IsNull() || req.ConfigValue.IsUnknown() {
		return
	}
	if err := kops.CheckIOPS(req.ConfigValue.ValueInt64()); err != nil {
		resp.Diagnostics.AddAttributeError(req.Path, "Invalid iops", err.Error()+".")
	}
}

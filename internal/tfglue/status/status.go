// Package status is the attribute rollout_status, which pools and data sources share.
package status

import (
	"time"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/computed"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

// Description is that of the attribute.
const Description = "Where a rollout stands. It is read from the marks in the cloud, so it also shows an apply that is running elsewhere."

// Field is one attribute of the object.
type Field struct {
	Type        attr.Type
	Description string
}

// Fields are the attributes of the object, by name.
var Fields = map[string]Field{
	"phase":    {types.StringType, "`none`, `running`, `paused`, `soaking` or `stopped`. With `none`, the other attributes are null."},
	"replaced": {types.Int64Type, "How many members have been replaced."},
	"total":    {types.Int64Type, "How many members the pool will have in the end."},
	"target":   {types.StringType, "The machine type that the rollout leads to."},
	"since":    {types.StringType, "When the phase began."},
	"message":  {types.StringType, "What that means, and what to do next."},
}

// Types are the types of Fields.
func Types() map[string]attr.Type {
	all := map[string]attr.Type{}
	for name, field := range Fields {
		all[name] = field.Type
	}
	return all
}

// ForDataSource returns the attribute's schema in a data source.
func ForDataSource() schema.Attribute {
	attributes := computed.Attributes{}
	for name, field := range Fields {
		attributes[name] = computed.String(field.Description)
		if field.Type == types.Int64Type {
			attributes[name] = computed.Int(field.Description)
		}
	}
	return computed.Object(Description, attributes)
}

// Value takes nil for a pool with no rollout.
func Value(progress *scaling.Progress) types.Object {
	phase, message := progress.Report(time.Now())
	fields := map[string]attr.Value{
		"phase": types.StringValue(string(phase)), "message": values.String(message),
		"replaced": types.Int64Null(), "total": types.Int64Null(), "target": types.StringNull(), "since": types.StringNull(),
	}
	if progress != nil && progress.Status.Phase != "" {
		s := progress.Status
		fields["replaced"], fields["total"] = types.Int64Value(int64(s.Replaced)), types.Int64Value(int64(s.Total))
		fields["target"], fields["since"] = values.String(s.Target), types.StringValue(scaling.FormatTime(time.UnixMilli(s.Since)))
	}
	return types.ObjectValueMust(Types(), fields)
}

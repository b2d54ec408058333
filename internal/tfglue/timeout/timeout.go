// Package timeout is the `timeouts` argument of every resource. The framework's own has no `default`,
// which people bring along from other providers and Terraform would drop without a word.
package timeout

import (
	"cmp"
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/check"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

// Operation is the name of an attribute of `timeouts`.
type Operation string

// The operations.
const (
	Create Operation = "create"
	Read   Operation = "read"
	Update Operation = "update"
	Delete Operation = "delete"
)

const anyOperation = "default"

// Attribute takes a description for each operation.
func Attribute(descriptions map[Operation]string) schema.Attribute {
	attributes := map[string]schema.Attribute{anyOperation: duration("The limit for each operation that has none of its own here.")}
	for operation, description := range descriptions {
		attributes[string(operation)] = duration(description)
	}
	return schema.SingleNestedAttribute{
		Optional: true, Attributes: attributes, MarkdownDescription: "How long each operation may take, like `30m` or `2h`.",
	}
}

func duration(description string) schema.Attribute {
	return schema.StringAttribute{Optional: true, Validators: check.Optional(check.Duration(0)), MarkdownDescription: description}
}

// Of returns the limit for an operation.
func Of(timeouts types.Object, operation Operation, fallback time.Duration) time.Duration {
	configured := func(name string) time.Duration {
		return max(values.Duration(values.Field[types.String](timeouts, name), 0), 0)
	}
	return cmp.Or(configured(string(operation)), configured(anyOperation), fallback)
}

// Start starts an operation's clock, and gives its requests a lane of their own.
func Start(ctx context.Context, timeouts types.Object, operation Operation, fallback time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeout(cloudapi.WithLane(ctx), Of(timeouts, operation, fallback))
}

// Package diags turns errors and problems into Terraform diagnostics.
package diags

import (
	"errors"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"

	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
)

// providerArguments start the paths of problems that lie outside the block being reported on.
var providerArguments = []string{"scaleway.", "exoscale."}

// Problems shows each problem at its attribute.
func Problems(problems ...problem.Problem) diag.Diagnostics {
	var out diag.Diagnostics
	for _, p := range problems {
		d := diag.Diagnostic(diag.NewErrorDiagnostic(p.Summary, p.Detail))
		if p.Warning {
			d = diag.NewWarningDiagnostic(p.Summary, p.Detail)
		}
		if at, ok := pathOf(p.Attribute); ok {
			d = diag.WithPath(at, d)
		}
		out.Append(d)
	}
	return out
}

func pathOf(attribute string) (path.Path, bool) {
	for _, prefix := range providerArguments {
		if strings.HasPrefix(attribute, prefix) {
			return path.Empty(), false
		}
	}
	at := path.Empty()
	for name := range strings.SplitSeq(attribute, ".") {
		at = at.AtName(name)
	}
	return at, attribute != ""
}

// DestroyHint ends an error about a data source, or about a resource that exists. `terraform destroy` first
// refreshes and plans as usual, so such an error would otherwise seem to leave no way to destroy.
const DestroyHint = "\n\nIf you only want to destroy, `terraform destroy -refresh=false` skips this step. " +
	"With that option, running pools also need KUBEPOOL_ALLOW_OUTAGE='*' in the environment."

// Error reports err, which may be nil. Problems keep their own summary and attribute.
func Error(summary string, err error) diag.Diagnostics {
	return Problems(problem.From(summary, err)...)
}

// ErrorWith is Error with one more paragraph at the end, which may be empty.
func ErrorWith(summary string, err error, paragraph string) diag.Diagnostics {
	problems := problem.From(summary, err)
	if len(problems) > 0 && paragraph != "" {
		problems[len(problems)-1].Detail += "\n\n" + paragraph
	}
	return Problems(problems...)
}

// Refresh reports the error of a refresh. An object that another resource has taken over is gone, with a warning.
func Refresh(summary string, err error) diag.Diagnostics {
	if taken, ok := errors.AsType[ownership.TakenOver](err); ok {
		return Problems(taken.Warning())
	}
	return Error(summary, err)
}

// IncompleteCreate reports a create that failed after making something, which is in state.
func IncompleteCreate(what string, err error) diag.Diagnostics {
	return diag.Diagnostics{diag.NewErrorDiagnostic("The creation of "+what+" did not finish", err.Error()+
		"\n\nWhat exists so far is saved in state and marked as tainted, so the next apply would destroy it and start again. "+
		"To keep it, run `terraform untaint` on this resource: the next apply then finishes it.")}
}

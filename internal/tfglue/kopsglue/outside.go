package kopsglue

import (
	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
)

// `terraform destroy` also refreshes and plans. What happens outside the configuration must therefore fail neither.

// WarnOnly runs the checks of a plan, and turns the errors that they add to all into warnings. The apply must repeat those checks.
func WarnOnly(all *diag.Diagnostics, check func()) {
	earlier := *all
	*all = nil
	check()
	for _, found := range *all {
		if found.Severity() == diag.SeverityError {
			found = asWarning(found)
		}
		earlier.Append(found)
	}
	*all = earlier
}

func asWarning(found diag.Diagnostic) diag.Diagnostic {
	warning := diag.NewWarningDiagnostic(found.Summary(),
		found.Detail()+"\n\nAn apply checks this again, and stops if it still holds. It does not prevent a destroy.")
	if located, ok := found.(diag.DiagnosticWithPath); ok {
		return diag.WithPath(located.Path(), warning)
	}
	return warning
}

// RefreshDenied gives a warning if a refresh failed for lack of a permission, and otherwise nil. The caller keeps the prior state.
func RefreshDenied(what string, err error) diag.Diagnostics {
	if !cloudapi.IsForbidden(err) {
		return nil
	}
	return diag.Diagnostics{diag.NewWarningDiagnostic("The "+what+" was not refreshed", err.Error()+
		"\n\nThe plan uses what was last known, so it may miss changes. Give the API key read access to that product.")}
}

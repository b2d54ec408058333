package exoscalepool

import (
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
)

// Each note ends an error that was turned into a warning, and says what happens next.
const (
	outsideNote = "The pool may have been changed outside Terraform, so this is only a warning. " +
		"An apply stops before it changes the pool; a destroy is not affected."
	catalogNote = "The pool exists, so this is only a warning. An apply checks again, and stops before it changes the pool " +
		"if it would switch to this machine, or remove members before their successors exist."
	quotaNote   = "The pool exists, so this is only a warning. Exoscale itself refuses growth beyond the quota."
	budgetNote  = "The sizes, the price and the budget are the ones last applied, so this is only a warning."
	deletedNote = "The old pool was deleted outside Terraform, so this is only a warning. An apply checks again before it creates one."
)

// changedOutside reports that the pool is not known to be as the last apply left it.
func (p *planning) changedOutside() bool { return p.history.Pool != p.layout.Fingerprint() }

// warnOnly runs checks and turns their errors into warnings. `terraform destroy` also
// runs a plan, so an error that the configuration did not cause would block it.
func (p *planning) warnOnly(note string, checks func()) {
	first := len(p.resp.Diagnostics)
	checks()
	added := slices.Clone(p.resp.Diagnostics[first:])
	p.resp.Diagnostics = p.resp.Diagnostics[:first]
	for _, found := range added {
		if found.Severity() != diag.SeverityError {
			p.resp.Diagnostics.Append(found)
			continue
		}
		var warning diag.Diagnostic = diag.NewWarningDiagnostic(found.Summary(), found.Detail()+"\n\n"+note)
		located, hasPath := found.(diag.DiagnosticWithPath)
		if hasPath {
			warning = diag.WithPath(located.Path(), warning)
		}
		p.resp.Diagnostics.Append(warning)
	}
}

// warnOnlyIf is warnOnly when the condition holds, and otherwise lets the checks fail the plan.
func (p *planning) warnOnlyIf(condition bool, note string, checks func()) {
	if !condition {
		checks()
		return
	}
	p.warnOnly(note, checks)
}

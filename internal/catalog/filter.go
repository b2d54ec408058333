package catalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/scaleway/scaleway-sdk-go/scw"
	"github.com/shopspring/decimal"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
)

// Filter is what a type must offer. Zero values ask for nothing.
type Filter struct {
	MinCPU, MinMemoryGiB float64
	MinGPU               int64
	// Arch may be spelled as Scaleway does (x86_64) or as Kubernetes does (amd64).
	Arch           string
	MaxHourlyPrice *decimal.Decimal
	KapsuleOnly    bool
	// EndOfService keeps the types that Scaleway is retiring too.
	EndOfService bool
	// InStock keeps the types that are advertised as available or scarce.
	InStock bool
}

// rule is one filter, with the argument that set it.
type rule struct {
	attribute, value string
	keeps            func(Type) bool
	// closest says how near the types that reached the rule came to passing it.
	closest func([]Type) string
}

func (f Filter) rules(stock map[string]Stock) []rule {
	var rules []rule
	atLeast := func(attribute string, floor float64, unit string, amount func(Type) float64) {
		if floor <= 0 {
			return
		}
		rules = append(rules, rule{attribute, fmt.Sprint(floor), func(t Type) bool { return amount(t) >= floor }, func(types []Type) string {
			most := 0.0
			for _, t := range types {
				most = max(most, amount(t))
			}
			return fmt.Sprintf("The most on offer is %v%s.", most, unit)
		}})
	}
	if f.KapsuleOnly {
		rules = append(rules, rule{"kapsule_only", "true", Type.AllowedOnKapsule, func([]Type) string { return "Try another zone." }})
	}
	if f.Arch != "" {
		keeps := func(t Type) bool { return t.KubernetesArch() == kubernetesArch(f.Arch) }
		rules = append(rules, rule{"arch", fmt.Sprintf("%q", f.Arch), keeps, func(types []Type) string {
			var archs []string
			for _, t := range types {
				archs = append(archs, t.Arch)
			}
			slices.Sort(archs)
			return fmt.Sprintf("On offer: %s.", strings.Join(slices.Compact(archs), ", "))
		}})
	}
	atLeast("min_cpu", f.MinCPU, " cores", func(t Type) float64 { return float64(t.CPU) })
	atLeast("min_memory_gib", f.MinMemoryGiB, " GiB", func(t Type) float64 { return float64(t.Memory) / GiB })
	atLeast("min_gpu", float64(f.MinGPU), "", func(t Type) float64 { return float64(t.GPU) })
	if f.MaxHourlyPrice != nil {
		keeps := func(t Type) bool { return comparePrices(t.HourlyPrice, f.MaxHourlyPrice) <= 0 }
		rules = append(rules, rule{"max_hourly_price", f.MaxHourlyPrice.String(), keeps, func(types []Type) string {
			if types[0].HourlyPrice == nil {
				return "No price is listed."
			}
			return fmt.Sprintf("The cheapest is %s, at %s %s an hour.", types[0].Name, types[0].HourlyPrice, Currency)
		}})
	}
	if f.InStock {
		keeps := func(t Type) bool { return stock[t.Name] == Available || stock[t.Name] == Scarce }
		rules = append(rules, rule{"in_stock", "true", keeps, func(types []Type) string {
			return fmt.Sprintf("The cheapest is %s; try another zone.", types[0].Name)
		}})
	}
	return rules
}

// Apply keeps the types that qualify, in the order of Listing.Types.
// When none is left, its error is a problem at the
// filter that emptied the list. Only InStock needs the stock.
func (f Filter) Apply(zone scw.Zone, types []Type, stock map[string]Stock) ([]Type, error) {
	const summary = "No node type matches"
	left := slices.DeleteFunc(slices.Clone(types), func(t Type) bool { return t.EndOfService && !f.EndOfService })
	if len(left) == 0 {
		return nil, problem.Errorf("zone", summary, "Scaleway sells no node type in %s. Choose another zone.", zone)
	}
	var passed []string
	for _, r := range f.rules(stock) {
		setting := r.attribute + " = " + r.value
		if !slices.ContainsFunc(left, r.keeps) {
			after := ""
			if len(passed) > 0 {
				after = " left by " + strings.Join(passed, ", ")
			}
			return nil, problem.Errorf(r.attribute, summary, "%s rules out the %s of %s%s. %s",
				setting, problem.Count(len(left), "type"), zone, after, r.closest(left))
		}
		left = slices.DeleteFunc(left, func(t Type) bool { return !r.keeps(t) })
		passed = append(passed, setting)
	}
	return left, nil
}

// Best returns the preferred type while it is in the list, and otherwise the cheapest one that is still in service.
// The list must not be empty. It reports false if there is a choice to make and no price to make it by.
func Best(types []Type, prefer string) (best Type, ok bool) {
	if i := slices.IndexFunc(types, func(t Type) bool { return t.Is(prefer) }); i >= 0 {
		return types[i], true
	}
	if current := pick.Where(types, func(t Type) bool { return !t.EndOfService }); len(current) > 0 {
		types = current
	}
	return types[0], types[0].HourlyPrice != nil || len(types) == 1
}

package sizing

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/shopspring/decimal"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
)

const controlPlaneLabel = "node-role.kubernetes.io/control-plane"

// Select returns the Nodes that have all the labels. With none, those are all but the control plane's.
func Select(nodes []workloads.Node, selector map[string]string) (workloads.Names, error) {
	selected, matcher := workloads.Names{}, labels.SelectorFromValidatedSet(selector)
	seen := map[string]bool{}
	for _, node := range nodes {
		_, isControlPlane := node.Labels[controlPlaneLabel]
		if matcher.Matches(labels.Set(node.Labels)) && (len(selector) > 0 || !isControlPlane) {
			selected[node.Name] = true
		}
		for key := range selector {
			if value, has := node.Labels[key]; has {
				seen[key+"="+value] = true
			}
		}
	}
	if len(selected) > 0 {
		return selected, nil
	}
	const named = 10
	hint := "None has any of those keys; see `kubectl get nodes --show-labels`."
	if others := slices.Sorted(maps.Keys(seen)); len(others) > 0 {
		hint = "They have " + strings.Join(others[:min(len(others), named)], ", ") + "."
	} else if len(selector) == 0 || len(nodes) == 0 {
		hint = "None is a worker."
	}
	return nil, problem.Errorf("node_selector", "No Node is selected",
		"The cluster has %s. %s Pods are sized from the Nodes that run them, so an empty pool cannot be: use kubepool_scale_up_plan for that.",
		problem.Count(len(nodes), "Node"), hint)
}

var savingPattern = regexp.MustCompile(`^(100|\d{1,2}(\.\d{1,4})?)%$`)

// ParseSaving reads a percentage as a share.
func ParseSaving(text string) (decimal.Decimal, error) {
	if !savingPattern.MatchString(text) {
		return decimal.Zero, fmt.Errorf(`%q is not a percentage; write one from "0%%" to "100%%"`, text)
	}
	percent, err := decimal.NewFromString(strings.TrimSuffix(text, "%"))
	return percent.Shift(-2), err
}

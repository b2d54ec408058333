package scaleupplan

import (
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling/packing"
)

// manyEntries is how many left_over entries, in all options together, cost a plan about a second of CPU time.
// Terraform and the framework spend that whether or not the configuration reads them.
const manyEntries = 10_000

// listedPerOption is how many workloads the left_over of one of options may name.
func (m model) listedPerOption() int {
	if m.MaxLeftOver.IsNull() {
		return packing.MaxWorkloads
	}
	return int(min(m.MaxLeftOver.ValueInt64(), packing.MaxWorkloads))
}

// warnOfLongLists points to max_left_over when the result is slow to hand to Terraform.
func warnOfLongLists(options []packing.Option, listedPerOption int) []problem.Problem {
	entries := 0
	for _, o := range options {
		entries += min(len(o.LeftOver), listedPerOption)
	}
	if entries <= manyEntries {
		return nil
	}
	return []problem.Problem{problem.Warnf("workloads", "The scale-up plan is slow",
		"Its %d options have %d entries in left_over, and Terraform spends time on each. "+
			"Set max_left_over = 10 to list only the first 10 workloads of each option. That changes neither choice, spread nor any count.",
		len(options), entries)}
}

// leftOverList builds the values itself, because the framework's reflection is slow on thousands of structs.
func leftOverList(entries []packing.LeftOver) types.List {
	fields := map[string]attr.Type{"workload": types.StringType, "pods": types.Int64Type, "reason": types.StringType}
	objects := make([]attr.Value, len(entries))
	for i, left := range entries {
		objects[i] = types.ObjectValueMust(fields, map[string]attr.Value{
			"workload": types.StringValue(left.Workload), "pods": types.Int64Value(left.Pods), "reason": types.StringValue(string(left.Reason)),
		})
	}
	return types.ListValueMust(types.ObjectType{AttrTypes: fields}, objects)
}

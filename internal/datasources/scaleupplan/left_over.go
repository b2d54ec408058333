package scaleupplan

import (
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling/packing"
)

// maxLeftOverEntries bounds the left_over entries of all options together. Terraform and the framework
// spend CPU time on each entry, whether or not the configuration reads it.
const maxLeftOverEntries = 120_000

// listedPerOption is how many workloads the left_over of one of options may name.
func (m model) listedPerOption() int {
	if m.MaxLeftOver.IsNull() {
		return packing.MaxWorkloads
	}
	return int(min(m.MaxLeftOver.ValueInt64(), packing.MaxWorkloads))
}

// checkLeftOver refuses a result that would take too long to hand to Terraform.
func checkLeftOver(options []packing.Option, listedPerOption int) error {
	entries := 0
	for _, o := range options {
		entries += min(len(o.LeftOver), listedPerOption)
	}
	if entries <= maxLeftOverEntries {
		return nil
	}
	return problem.Errorf("workloads", "The scale-up plan is too large",
		"The %d options would have %d entries in left_over, and the limit is %d. Set max_left_over = 10 to list only the first 10 workloads of each. "+
			"That changes neither choice, spread nor any count.", len(options), entries, maxLeftOverEntries)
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

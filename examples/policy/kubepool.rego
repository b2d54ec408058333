# Holds the pools of a workspace to one amount at their ceilings. It needs OPA 0.59 or later.
package terraform.kubepool

import rego.v1

monthly_budget := 1000

pool_types := {
	"kubepool_kapsule_pool", "kubepool_kops_instance_group",
	"kubepool_exoscale_sks_nodepool", "kubepool_exoscale_instance_pool",
}

# The pools that will exist, whether or not this plan changes them.
pools contains pool if {
	some pool in input.plan.resource_changes
	pool.type in pool_types
	pool.change.after != null
}

monthly(pool) := pool.change.after.cost.max_monthly if {
	pool.change.after.cost.currency == "EUR"
	is_number(pool.change.after.cost.max_monthly)
}

deny contains message if {
	some pool in pools
	not monthly(pool)
	message := sprintf("%s has no known cost in euros", [pool.address])
}

deny contains message if {
	total := sum([monthly(pool) | some pool in pools])
	total > monthly_budget
	message := sprintf("the pools may cost %v EUR a month, over %v", [ceil(total), monthly_budget])
}

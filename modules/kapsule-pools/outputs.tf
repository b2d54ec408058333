output "pools" {
  description = "Each pool's `id`, `pool_name`, `node_type`, `zone`, `pools`, `current_size`, `cost` and `rollout_status`, by name."
  value = {
    for name, pool in kubepool_kapsule_pool.this : name => {
      id             = pool.id
      pool_name      = pool.pool_name
      node_type      = pool.node_type
      zone           = pool.zone
      current_size   = pool.current_size
      cost           = pool.cost
      pools          = pool.pools
      rollout_status = pool.rollout_status
    }
  }
}

output "budget_left" {
  description = "Euros a month that remain of `monthly_budget` with every pool at its largest. Null with no budget, or while a pool has no price."
  value       = var.monthly_budget == null || length(local.unpriced) > 0 ? null : tonumber(format("%.4f", var.monthly_budget - local.monthly_cost))
}

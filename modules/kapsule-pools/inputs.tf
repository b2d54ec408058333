locals {
  pool_keys = [
    "node_type", "requirements", "fallback_node_types", "hourly_price", "monthly_budget", "size", "min_size", "max_size", "zone", "zones",
    "version", "autohealing", "drain_on_destroy", "public_ip_disabled", "root_volume_type", "root_volume_size_in_gb",
    "placement_group_id", "security_group_id", "private_network_id", "upgrade_policy", "user_data", "wait_for_pool_ready",
    "kubelet_args", "tags", "labels", "taints", "startup_taints", "kubernetes", "rollout", "timeouts",
  ]
  nested_keys = {
    requirements   = ["min_cpu", "min_memory_gib", "min_gpu", "arch", "prefer"]
    upgrade_policy = ["max_unavailable", "max_surge"]
    timeouts       = ["create", "read", "update", "delete", "default"]
  }

  unknown_keys = flatten([
    for name, pool in var.pools : [
      [for key in setsubtract(keys(pool), local.pool_keys) : "${name}.${key}"],
      [for block, known in local.nested_keys : [for key in setsubtract(try(keys(pool[block]), []), known) : "${name}.${block}.${key}"]],
    ]
  ])

  # Every pool with every key, null where it is not set.
  pools = { for name, pool in var.pools : name => merge({ for key in local.pool_keys : key => null }, pool) }

  requirements = {
    for name, pool in local.pools : name => {
      min_cpu        = tonumber(lookup(pool.requirements, "min_cpu", null))
      min_memory_gib = tonumber(lookup(pool.requirements, "min_memory_gib", null))
      min_gpu        = tonumber(lookup(pool.requirements, "min_gpu", null))
      arch           = coalesce(lookup(pool.requirements, "arch", null), "x86_64")
      prefer         = tostring(lookup(pool.requirements, "prefer", null))
    } if pool.requirements != null
  }

  # Each pool's zones, in alphabetical order.
  zones = {
    for name, pool in local.pools : name => sort(distinct(
      pool.zones != null ? tolist(pool.zones) : pool.zone != null ? [pool.zone] : var.zones != null ? tolist(var.zones) : compact([var.zone])
    ))
  }

  zone_problems = [
    for name, pool in local.pools : name
    if length(local.zones[name]) == 0 || pool.zone != null && pool.zones != null || var.zone != null && var.zones != null
  ]
}

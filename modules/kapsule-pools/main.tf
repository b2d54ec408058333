locals {
  node_types = { for name, pool in local.pools : name => pool.node_type != null ? pool.node_type : terraform_data.node_type[name].input }
}

data "kubepool_node_types" "matching" {
  for_each = local.requirements

  zones          = local.zones[each.key]
  kapsule_only   = true
  arch           = each.value.arch
  min_cpu        = each.value.min_cpu
  min_memory_gib = each.value.min_memory_gib
  min_gpu        = each.value.min_gpu
  prefer         = each.value.prefer
  allow_empty    = true # a pool that has its type needs no match
}

# Keeps the choice in state until the requirements are edited. Following the
# data source itself would replace every node whenever the catalog moved.
resource "terraform_data" "node_type" {
  for_each = local.requirements

  input = data.kubepool_node_types.matching[each.key].best == null ? "" : data.kubepool_node_types.matching[each.key].best.name

  # Without the unset keys, so that a requirement added to this module chooses nothing again.
  triggers_replace = { for key, value in merge(each.value, { zone = join(",", local.zones[each.key]) }) : key => value if value != null }

  lifecycle {
    ignore_changes = [input]

    postcondition {
      condition     = self.input != ""
      error_message = "No type can be chosen for pool \"${each.key}\": none meets its requirements, or none of those has a price. Change the requirements, or set requirements.prefer or node_type."
    }
  }
}

resource "kubepool_kapsule_pool" "this" {
  for_each   = local.pools
  depends_on = [terraform_data.budget]

  cluster_id = var.cluster_id
  name       = each.key
  zone       = length(local.zones[each.key]) == 1 ? local.zones[each.key][0] : null
  zones      = length(local.zones[each.key]) > 1 ? local.zones[each.key] : null

  node_type           = local.node_types[each.key]
  fallback_node_types = each.value.fallback_node_types
  monthly_budget      = each.value.monthly_budget

  autoscaling = each.value.max_size != null
  size        = each.value.size
  min_size    = each.value.min_size
  max_size    = each.value.max_size

  version                = each.value.version
  autohealing            = coalesce(each.value.autohealing, true)
  drain_on_destroy       = each.value.drain_on_destroy
  public_ip_disabled     = each.value.public_ip_disabled
  root_volume_type       = each.value.root_volume_type
  root_volume_size_in_gb = each.value.root_volume_size_in_gb
  placement_group_id     = each.value.placement_group_id
  security_group_id      = each.value.security_group_id
  private_network_id     = each.value.private_network_id
  upgrade_policy         = each.value.upgrade_policy
  user_data              = each.value.user_data
  wait_for_pool_ready    = each.value.wait_for_pool_ready
  kubelet_args           = each.value.kubelet_args
  tags                   = setunion(var.tags, each.value.tags == null ? [] : each.value.tags)
  labels                 = merge(var.labels, each.value.labels)
  taints                 = each.value.taints
  startup_taints         = each.value.startup_taints
  rollout                = each.value.rollout
  kubernetes             = each.value.kubernetes
  timeouts               = each.value.timeouts

  lifecycle {
    precondition {
      condition     = length(local.unknown_keys) == 0
      error_message = "The module does not know these keys of `pools`: ${join(", ", local.unknown_keys)}. Correct or remove them."
    }

    precondition {
      condition     = !contains(local.zone_problems, each.key)
      error_message = "Give pool \"${each.key}\" exactly one of zone and zones, on the pool or on the module."
    }
  }
}

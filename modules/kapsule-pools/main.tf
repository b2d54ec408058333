locals {
  zones        = { for name, pool in var.pools : name => coalesce(pool.zone, var.zone) }
  requirements = { for name, pool in var.pools : name => pool.requirements if pool.requirements != null }
  node_types   = { for name, pool in var.pools : name => pool.node_type != null ? pool.node_type : terraform_data.node_type[name].input }
}

data "kubepool_node_types" "matching" {
  for_each = local.requirements

  zone           = local.zones[each.key]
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
  triggers_replace = { for key, value in merge(each.value, { zone = local.zones[each.key] }) : key => value if value != null }

  lifecycle {
    ignore_changes = [input]

    postcondition {
      condition     = self.input != ""
      error_message = "No type can be chosen for pool \"${each.key}\": none meets its requirements, or none of those has a price. Change the requirements, or set requirements.prefer or node_type."
    }
  }
}

resource "kubepool_kapsule_pool" "this" {
  for_each   = var.pools
  depends_on = [terraform_data.budget]

  cluster_id = var.cluster_id
  name       = each.key
  zone       = local.zones[each.key]
  node_type  = local.node_types[each.key]

  autoscaling = each.value.max_size != null
  size        = each.value.size
  min_size    = each.value.min_size
  max_size    = each.value.max_size

  version                = each.value.version
  autohealing            = each.value.autohealing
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
  tags                   = setunion(var.tags, each.value.tags)
  labels                 = merge(var.labels, each.value.labels)
  taints                 = each.value.taints
  startup_taints         = each.value.startup_taints
  rollout                = each.value.rollout
  timeouts               = each.value.timeouts
}

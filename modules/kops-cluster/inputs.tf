locals {
  group_keys = [
    "node_type", "image", "root_volume_type", "root_volume_size_in_gb", "security_group_id", "placement_group_id", "labels", "rollout", "timeouts",
  ]
  control_plane_keys = concat(local.group_keys, ["etcd_member"])
  worker_keys        = concat(local.group_keys, ["size", "min_size", "max_size", "monthly_budget", "drain_on_destroy"])
  nested_keys        = { timeouts = ["create", "read", "update", "delete", "default"] }

  unknown_keys = flatten([
    [for name, group in var.control_plane : [for key in setsubtract(keys(group), local.control_plane_keys) : "${name}.${key}"]],
    [for name, group in var.workers : [for key in setsubtract(keys(group), local.worker_keys) : "${name}.${key}"]],
    [
      for name, group in merge(var.control_plane, var.workers) :
      [for block, known in local.nested_keys : [for key in setsubtract(try(keys(group[block]), []), known) : "${name}.${block}.${key}"]]
    ],
  ])

  # Every group with every key, null where it is not set.
  control_plane = { for name, group in var.control_plane : name => merge({ for key in local.control_plane_keys : key => null }, group) }
  workers       = { for name, group in var.workers : name => merge({ for key in local.worker_keys : key => null }, group) }
}

locals {
  etcd_volumes = merge([
    for name, group in local.control_plane : {
      for etcd_cluster in ["main", "events"] : "${group.etcd_member}/${etcd_cluster}" => { group = name, member = group.etcd_member, etcd_cluster = etcd_cluster }
    } if group.etcd_member != null
  ]...)
}

resource "kubepool_kops_api_load_balancer" "this" {
  cluster_name = var.cluster_name
  zone         = var.zone
  project_id   = var.project_id

  type               = var.load_balancer.type
  ip_id              = var.load_balancer.ip_id
  private_network_id = var.private_network_id
  tags               = var.tags

  lifecycle {
    precondition {
      condition     = length(local.unknown_keys) == 0
      error_message = "The module does not know these keys of `control_plane` and `workers`: ${join(", ", local.unknown_keys)}. Correct or remove them."
    }
  }
}

resource "kubepool_kops_ssh_key" "this" {
  cluster_name = var.cluster_name
  project_id   = var.project_id
  public_key   = var.ssh_public_key
}

resource "kubepool_kops_etcd_volume" "this" {
  for_each = local.etcd_volumes

  cluster_name = var.cluster_name
  zone         = var.zone
  project_id   = var.project_id

  instance_group      = each.value.group
  etcd_cluster        = each.value.etcd_cluster
  member              = each.value.member
  size_in_gb          = var.etcd_volumes.size_in_gb
  iops                = var.etcd_volumes.iops
  deletion_protection = var.etcd_volumes.deletion_protection
  tags                = var.tags
}

resource "kubepool_kops_instance_group" "control_plane" {
  for_each = local.control_plane
  # A server takes the project's keys and looks for its volumes when it boots.
  depends_on = [kubepool_kops_ssh_key.this, kubepool_kops_etcd_volume.this]

  cluster_name = var.cluster_name
  zone         = var.zone
  project_id   = var.project_id
  name         = each.key
  role         = "ControlPlane"
  size         = 1

  node_type              = each.value.node_type
  image                  = coalesce(each.value.image, var.image)
  root_volume_type       = each.value.root_volume_type
  root_volume_size_in_gb = each.value.root_volume_size_in_gb
  private_network_id     = var.private_network_id
  security_group_id      = each.value.security_group_id
  placement_group_id     = each.value.placement_group_id
  labels                 = each.value.labels
  load_balancer_id       = kubepool_kops_api_load_balancer.this.id
  tags                   = var.tags
  rollout                = each.value.rollout
  timeouts               = each.value.timeouts

  # The script holds the cluster's credentials, so it stays out of state. Its version is a part of its digest, so a new script still replaces the server.
  user_data_wo         = var.user_data[each.key]
  user_data_wo_version = parseint(substr(nonsensitive(sha256(var.user_data[each.key])), 0, 12), 16)

  lifecycle {
    precondition {
      condition     = contains(keys(var.user_data), each.key)
      error_message = "Add the script of the group \"${each.key}\" to user_data."
    }

    precondition {
      condition     = !contains(keys(var.workers), each.key)
      error_message = "\"${each.key}\" names both a control-plane group and a worker group. Rename one."
    }
  }
}

resource "kubepool_kops_instance_group" "workers" {
  for_each = local.workers
  # Workers are upgraded after the control plane, and destroyed before it.
  depends_on = [kubepool_kops_instance_group.control_plane]

  cluster_name = var.cluster_name
  zone         = var.zone
  project_id   = var.project_id
  name         = each.key

  autoscaling = each.value.max_size != null
  size        = each.value.size
  min_size    = each.value.min_size
  max_size    = each.value.max_size

  node_type              = each.value.node_type
  image                  = coalesce(each.value.image, var.image)
  user_data              = var.user_data[each.key]
  root_volume_type       = each.value.root_volume_type
  root_volume_size_in_gb = each.value.root_volume_size_in_gb
  private_network_id     = var.private_network_id
  security_group_id      = each.value.security_group_id
  placement_group_id     = each.value.placement_group_id
  tags                   = var.tags
  labels                 = each.value.labels
  monthly_budget         = each.value.monthly_budget
  drain_on_destroy       = each.value.drain_on_destroy
  rollout                = each.value.rollout
  timeouts               = each.value.timeouts

  lifecycle {
    precondition {
      condition     = contains(keys(var.user_data), each.key)
      error_message = "Add the script of the group \"${each.key}\" to user_data."
    }
  }
}

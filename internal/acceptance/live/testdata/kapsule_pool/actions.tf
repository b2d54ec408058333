data "kubepool_kapsule_nodes" "targets" {
  cluster_id = var.cluster_id
}

locals {
  node_id = [for node in data.kubepool_kapsule_nodes.targets.nodes : node.id if node.pool_name == var.name][0]
}

action "kubepool_kapsule_reboot_node" "test" {
  config {
    cluster_id = var.cluster_id
    node_id    = local.node_id
  }
}

action "kubepool_kapsule_replace_node" "test" {
  config {
    cluster_id = var.cluster_id
    node_id    = local.node_id
  }
}

action "kubepool_kapsule_delete_node" "test" {
  config {
    cluster_id = var.cluster_id
    node_id    = local.node_id
  }
}

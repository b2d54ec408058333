data "kubepool_kapsule_pools" "all" {
  cluster_id = var.cluster_id
}

data "kubepool_kapsule_nodes" "test" {
  pool_id = kubepool_kapsule_pool.test.id
}

data "kubepool_node_types" "all" {
  zone         = kubepool_kapsule_pool.test.zone
  kapsule_only = true
}

data "kubepool_scale_up_plan" "small" {
  zone       = kubepool_kapsule_pool.test.zone
  node_types = ["DEV1-M"]
  workloads  = [{ name = "web", replicas = 1, requests = { cpu = "500m", memory = "256Mi" } }]
}

output "found" {
  value = {
    pool_size      = one([for pool in data.kubepool_kapsule_pools.all.pools : pool.size if pool.name == var.name])
    nodes          = length(data.kubepool_kapsule_nodes.test.nodes)
    type_is_listed = contains(data.kubepool_node_types.all.types[*].name, "DEV1-M")
    nodes_to_add   = data.kubepool_scale_up_plan.small.choice.nodes
  }
}

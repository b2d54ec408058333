data "kubepool_kops_cluster" "test" {
  cluster_name = var.name
}

data "kubepool_node_identity" "first" {
  provider_id = kubepool_kops_instance_group.test.servers[0].provider_id
}

output "found" {
  value = {
    servers = length(one(data.kubepool_kops_cluster.test.instance_groups).servers)
    orphans = length(data.kubepool_kops_cluster.test.orphans)
    group   = data.kubepool_node_identity.first.instance_group
  }
}

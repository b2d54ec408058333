data "kubepool_exoscale_pools" "all" {}

data "kubepool_exoscale_instance_types" "all" {}

data "kubepool_exoscale_quota" "instances" {}

data "kubepool_node_identity" "first" {
  provider_id = kubepool_exoscale_instance_pool.test.instances[0].provider_id
}

output "found" {
  value = {
    pool_size       = one([for pool in data.kubepool_exoscale_pools.all.pools : pool.size if pool.name == var.name])
    type_is_listed  = contains(data.kubepool_exoscale_instance_types.all.types[*].name, "standard.micro")
    quota_counts_us = data.kubepool_exoscale_quota.instances.usage >= var.size
    pool_name       = data.kubepool_node_identity.first.pool_name
  }
}

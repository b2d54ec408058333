variable "cluster_ids" { type = list(string) }
variable "pools" { type = number }
variable "nodes" { type = number }
variable "replaced_pools" { default = 0 }
variable "cloud_only" { default = false }

resource "kubepool_kapsule_pool" "workers" {
  count = var.pools

  cluster_id = var.cluster_ids[0]
  name       = "workers-${count.index}"
  node_type  = count.index < var.replaced_pools ? "GP1-XS" : "PRO2-XS"
  size       = var.nodes

  rollout = { cloud_only = var.cloud_only }
}

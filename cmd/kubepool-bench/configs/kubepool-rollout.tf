variable "cluster_id" { type = string }
variable "nodes" { type = number }
variable "node_type" { type = string }
variable "strategy" { default = null }
variable "max_surge" { default = null }

resource "kubepool_kapsule_pool" "workers" {
  cluster_id = var.cluster_id
  name       = "workers"
  node_type  = var.node_type
  size       = var.nodes

  # canary_time is a wait that the user chooses, and no work of the provider's.
  rollout = { strategy = var.strategy, max_surge = var.max_surge, canary_time = "0s" }
}

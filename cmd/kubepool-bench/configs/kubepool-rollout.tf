variable "cluster_id" { type = string }
variable "nodes" { type = number }
variable "node_type" { type = string }
variable "strategy" { default = null }
variable "max_surge" { default = null }
variable "zones" { default = null }
variable "canary_time" { default = "0s" }

resource "kubepool_kapsule_pool" "workers" {
  cluster_id = var.cluster_id
  name       = "workers"
  node_type  = var.node_type
  size       = var.nodes
  zones      = var.zones

  rollout = { strategy = var.strategy, max_surge = var.max_surge, canary_time = var.canary_time }
}

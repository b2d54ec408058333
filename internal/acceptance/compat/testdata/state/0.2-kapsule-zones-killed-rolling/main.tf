variable "earlier" {
  default = false
}

variable "rollout" {
  type    = any
  default = {}
}

resource "kubepool_kapsule_pool" "web" {
  cluster_id = "fr-par/11111111-1111-4111-8111-111111111111"
  name       = "web"
  zones      = ["fr-par-1", "fr-par-2", "fr-par-3"]
  node_type  = var.earlier ? "PRO2-XS" : "PRO2-S"

  autoscaling = true
  min_size    = 3
  max_size    = 9
  rollout     = merge({ max_surge = 1 }, var.rollout)
}

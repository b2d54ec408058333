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
  node_type  = var.earlier ? "PRO2-XS" : "PRO2-S"

  autoscaling = true
  size        = 2
  min_size    = 1
  max_size    = 6

  # A hundred years, so that the soak is not over on the day when a test runs.
  rollout = merge({ strategy = "blue_green", soak_time = "876000h" }, var.rollout)
}

variable "earlier" {
  default = false
}

resource "kubepool_kapsule_pool" "web" {
  cluster_id = "11111111-1111-4111-8111-111111111111"
  name       = "web"
  node_type  = var.earlier ? "DEV1-M" : "DEV1-L"

  autoscaling = true
  size        = 4
  min_size    = 1
  max_size    = 10
  rollout     = { max_surge = 2 }
}

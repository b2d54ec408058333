variable "earlier" {
  default = false
}

resource "kubepool_kapsule_pool" "spread" {
  cluster_id = "fr-par/11111111-1111-4111-8111-111111111111"
  name       = "spread"
  zones      = var.earlier ? ["fr-par-1", "fr-par-2"] : ["fr-par-1", "fr-par-2", "fr-par-3"]

  node_type           = "PRO2-XXS"
  fallback_node_types = ["PRO2-S"]

  autoscaling = true
  min_size    = 4
  max_size    = 11

  rollout = { on_failure = "rollback", max_surge = 2 }
}

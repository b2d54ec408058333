variable "cluster_ids" { type = list(string) }
variable "pools" { type = number }
variable "nodes" { type = number }

resource "kubepool_kapsule_pool" "workers" {
  count = var.pools

  cluster_id  = var.cluster_ids[0]
  name        = "workers-${count.index}"
  zones       = ["fr-par-1", "fr-par-2", "fr-par-3"]
  node_type   = "PRO2-XXS"
  autoscaling = true
  min_size    = var.nodes
  max_size    = 2 * var.nodes
}

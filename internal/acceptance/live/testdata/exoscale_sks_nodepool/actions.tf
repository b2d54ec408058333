variable "target_id" {}
variable "pool_id" {}

action "kubepool_exoscale_evict" "test" {
  config {
    cluster_id = var.cluster_id
    pool_id    = var.pool_id
    instances  = [var.target_id]
    cloud_only = true
  }
}

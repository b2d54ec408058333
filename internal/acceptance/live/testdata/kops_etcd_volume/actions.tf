variable "target_id" {}

action "kubepool_kops_delete_volume" "test" {
  config {
    cluster_name = var.name
    volume_id    = var.target_id
  }
}

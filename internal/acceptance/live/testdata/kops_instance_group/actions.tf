variable "target_id" {}

action "kubepool_kops_delete_server" "test" {
  config {
    cluster_name = var.name
    server_id    = var.target_id
    cloud_only   = true
  }
}

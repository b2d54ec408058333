variable "name" {}

variable "tier" { default = "a" }
variable "size" { default = 5 }

resource "kubepool_kops_etcd_volume" "test" {
  cluster_name        = var.name
  instance_group      = "control-plane-1"
  etcd_cluster        = "main"
  member              = "etcd-1"
  size_in_gb          = var.size
  tags                = ["tier=${var.tier}"]
  deletion_protection = false
}

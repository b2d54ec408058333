resource "kubepool_kops_instance_group" "group" {
  count = var.groups

  cluster_name = "benchmark"
  name         = "group-${count.index}"
  size         = 3
  node_type    = "DEV1-M"
  image        = "ubuntu_noble"
  user_data    = "#cloud-config"
}

variable "groups" { type = number }

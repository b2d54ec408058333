variable "name" {}

variable "tier" { default = "a" }
variable "size" { default = 1 }
variable "disk" { default = 10 }

resource "kubepool_kops_instance_group" "test" {
  cluster_name           = var.name
  name                   = var.name
  size                   = var.size
  node_type              = "DEV1-S" # STARDUST1-S is cheaper, but is often out of stock.
  image                  = "ubuntu_noble"
  root_volume_type       = "sbs_5k"
  root_volume_size_in_gb = var.disk
  public_ip              = "flexible"
  user_data              = "#!/bin/sh\ntrue\n"
  tags                   = ["tier=${var.tier}"]

  # The servers join no Kubernetes cluster, so there is nothing to drain.
  rollout = { cloud_only = true }
}

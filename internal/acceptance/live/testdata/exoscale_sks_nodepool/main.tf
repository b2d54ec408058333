variable "name" {}
variable "cluster_id" {}

variable "tier" { default = "a" }
variable "size" { default = 1 }
variable "disk" { default = 20 }

resource "kubepool_exoscale_sks_nodepool" "test" {
  cluster_id      = var.cluster_id
  name            = var.name
  instance_prefix = var.name
  instance_type   = "standard.small"
  size            = var.size
  disk_size       = var.disk
  labels          = { tier = var.tier }

  # The test does not set up the security groups that the nodes may need to become Ready.
  rollout = { cloud_only = true }
}

variable "name" {}
variable "cluster_id" {}

variable "tier" { default = "a" }
variable "min_size" { default = 1 }
variable "max_size" { default = 1 }
variable "disk" { default = 20 }

resource "kubepool_kapsule_pool" "test" {
  cluster_id             = var.cluster_id
  name                   = var.name
  node_type              = "DEV1-M" # Kapsule refuses the cheaper types.
  root_volume_size_in_gb = var.disk
  labels                 = { tier = var.tier }

  autoscaling = true
  min_size    = var.min_size
  max_size    = var.max_size
}

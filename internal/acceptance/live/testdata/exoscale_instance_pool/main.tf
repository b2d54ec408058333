variable "name" {}
variable "template_id" {}

variable "tier" { default = "a" }
variable "size" { default = 1 }
variable "disk" { default = 20 }

resource "kubepool_exoscale_instance_pool" "test" {
  template_id     = var.template_id
  name            = var.name
  instance_prefix = var.name
  instance_type   = "standard.micro"
  size            = var.size
  disk_size       = var.disk
  labels          = { tier = var.tier }

  # The instances join no Kubernetes cluster, so there is nothing to drain.
  rollout = { cloud_only = true }
}

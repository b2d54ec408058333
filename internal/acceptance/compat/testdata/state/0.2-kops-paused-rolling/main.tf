variable "earlier" {
  default = false
}

variable "rollout" {
  type    = any
  default = {}
}

resource "kubepool_kops_instance_group" "web" {
  cluster_name = "stored.k8s.local"
  name         = "web"
  node_type    = var.earlier ? "PRO2-XS" : "PRO2-S"
  image        = "ubuntu_noble"
  user_data    = "#!/bin/sh\necho node"

  autoscaling = true
  size        = 3
  min_size    = 1
  max_size    = 6
  rollout     = merge({ max_surge = 1, pause_at = 1 }, var.rollout)
}

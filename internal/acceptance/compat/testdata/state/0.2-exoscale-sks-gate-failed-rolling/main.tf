variable "earlier" {
  default = false
}

variable "rollout" {
  type    = any
  default = {}
}

resource "kubepool_exoscale_sks_nodepool" "web" {
  zone          = "ch-gva-2"
  cluster_id    = "22222222-2222-4222-8222-222222222222"
  name          = "web"
  instance_type = var.earlier ? "standard.medium" : "standard.large"

  autoscaling = true
  size        = 2
  min_size    = 1
  max_size    = 6
  rollout     = merge({ max_surge = 1 }, var.rollout)
}

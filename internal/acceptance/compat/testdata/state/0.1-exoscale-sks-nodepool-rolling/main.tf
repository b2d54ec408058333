variable "earlier" {
  default = false
}

resource "kubepool_exoscale_sks_nodepool" "web" {
  zone          = "ch-gva-2"
  cluster_id    = "22222222-2222-4222-8222-222222222222"
  name          = "web"
  instance_type = var.earlier ? "standard.medium" : "standard.large"

  autoscaling = true
  size        = 4
  min_size    = 1
  max_size    = 10
  rollout     = { max_surge = 2, cloud_only = true }
}

variable "earlier" {
  default = false
}

resource "kubepool_exoscale_instance_pool" "web" {
  zone          = "ch-gva-2"
  name          = "web"
  instance_type = var.earlier ? "standard.medium" : "standard.large"
  template_id   = "7e300000-0000-4000-8000-000000000001"

  autoscaling = true
  size        = 4
  min_size    = 1
  max_size    = 10
  rollout     = { max_surge = 2, cloud_only = true }
}

variable "earlier" {
  default = false
}

resource "kubepool_kops_instance_group" "web" {
  cluster_name = "stored.k8s.local"
  name         = "web"
  node_type    = var.earlier ? "DEV1-M" : "DEV1-L"
  image        = "ubuntu_noble"
  user_data    = "#!/bin/sh\necho node"

  autoscaling = true
  size        = 4
  min_size    = 1
  max_size    = 10
  rollout     = { max_surge = 2, cloud_only = true }
}

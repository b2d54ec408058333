variable "earlier" {
  default = false
}

resource "kubepool_exoscale_sks_nodepool" "workers" {
  zone               = "ch-gva-2"
  cluster_id         = "22222222-2222-4222-8222-222222222222"
  name               = "workers"
  instance_type      = "standard.medium"
  size               = 1
  kubelet_max_pods   = var.earlier ? 150 : 200
  security_group_ids = ["aaaaaaaa-0000-4000-8000-000000000001"]
  rollout            = { cloud_only = true }
}

resource "kubepool_kapsule_pool" "workers" {
  cluster_id  = "fr-par/11111111-1111-4111-8111-111111111111"
  name        = "workers"
  node_type   = "DEV1-M"
  autoscaling = true
  max_size    = 5
  rollout     = { cloud_only = true }
}

resource "kubepool_kops_instance_group" "nodes" {
  cluster_name = "remote.k8s.local"
  name         = "nodes"
  node_type    = "DEV1-M"
  image        = "ubuntu_noble"
  rollout      = { cloud_only = true }
}

resource "kubepool_exoscale_sks_nodepool" "workers" {
  zone          = "ch-gva-2"
  cluster_id    = "22222222-2222-4222-8222-222222222222"
  name          = "workers"
  instance_type = "standard.medium"
}

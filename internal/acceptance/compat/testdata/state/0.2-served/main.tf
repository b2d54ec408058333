variable "earlier" {
  default = false
}

variable "min_ready_time" {
  default = "0s"
}

locals {
  rollout  = { max_surge = 2, cloud_only = true, min_ready_time = var.min_ready_time, triggers = { release = "1" } }
  timeouts = { update = "1m" }
}

resource "kubepool_kapsule_pool" "web" {
  cluster_id = "fr-par/11111111-1111-4111-8111-111111111111"
  name       = "web"
  zone       = "fr-par-2"
  node_type  = var.earlier ? "PRO2-XXS" : "PRO2-XS"
  size       = 2

  root_volume_type       = "sbs_15k"
  root_volume_size_in_gb = 40
  public_ip_disabled     = false
  kubelet_args           = { maxPods = "50" }
  startup_taints         = [{ key = "booting", effect = "NoExecute" }]
  user_data              = { cloud-init = "#cloud-config" }

  rollout  = local.rollout
  timeouts = local.timeouts
}

resource "kubepool_kops_instance_group" "web" {
  cluster_name = "stored.k8s.local"
  name         = "web"
  node_type    = var.earlier ? "DEV1-M" : "DEV1-L"
  size         = 2

  image                  = "ubuntu_noble"
  root_volume_size_in_gb = 30
  user_data              = "#!/bin/sh\necho node"

  rollout  = local.rollout
  timeouts = local.timeouts
}

resource "kubepool_exoscale_sks_nodepool" "web" {
  zone          = "ch-gva-2"
  cluster_id    = "22222222-2222-4222-8222-222222222222"
  name          = "web"
  instance_type = var.earlier ? "standard.medium" : "standard.large"
  size          = 2

  labels             = { tier = "batch" }
  taints             = { dedicated = "batch:NoSchedule" }
  kubelet_image_gc   = { high_threshold = 80, low_threshold = 60, min_age = "5m" }
  security_group_ids = ["aaaaaaaa-0000-4000-8000-000000000001"]

  rollout  = local.rollout
  timeouts = local.timeouts
}

resource "kubepool_exoscale_instance_pool" "web" {
  zone          = "ch-gva-2"
  name          = "plain"
  instance_type = var.earlier ? "standard.small" : "standard.large"
  size          = 2

  template_id = "7e300000-0000-4000-8000-000000000001"
  disk_size   = 30
  user_data   = "#cloud-config"

  rollout  = local.rollout
  timeouts = local.timeouts
}

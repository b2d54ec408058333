terraform {
  required_providers {
    kubepool = { source = "kubepool/kubepool" }
  }
}

variable "cluster_id" {
  description = "A Kapsule cluster. The default is the simulator's."
  type        = string
  default     = "fr-par/11111111-1111-4111-8111-111111111111"
}

variable "node_type" {
  type    = string
  default = "DEV1-L"
}

variable "ready_timeout" {
  description = "How long a new node, or the replacement of an evicted pod, may take to be ready."
  type        = string
  default     = "2m"
}

# Nothing here turns the checks on. The provider gets the cluster's kubeconfig from the Scaleway API.
resource "kubepool_kapsule_pool" "workers" {
  cluster_id = var.cluster_id
  name       = "workers"
  node_type  = var.node_type
  size       = 6

  rollout = {
    max_surge     = 1
    canary_time   = "2s" # the default of a minute would make a long demo
    ready_timeout = var.ready_timeout
  }
}

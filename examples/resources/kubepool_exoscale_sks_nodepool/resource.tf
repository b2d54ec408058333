variable "cluster_id" {
  type    = string
  default = "22222222-2222-4222-8222-222222222222"
}

resource "kubepool_exoscale_sks_nodepool" "workers" {
  zone          = "ch-gva-2"
  cluster_id    = var.cluster_id
  name          = "workers"
  instance_type = "standard.large"

  # Terraform owns the bounds, and cluster-autoscaler the count between them.
  autoscaling = true
  min_size    = 2
  max_size    = 10

  labels = { "example.com/workload" = "batch" }
  taints = { "example.com/workload" = "batch:NoSchedule" }

  # Only new nodes get this limit, so a change replaces the nodes.
  kubelet_max_pods = 150

  # The API has no prices: take this from Exoscale's price list.
  hourly_price = 0.1
  currency     = "CHF"
}

# Values for the cluster-autoscaler Helm chart, which turns them into --nodes=2:10:workers.
output "autoscaler_values" {
  value = yamlencode({
    cloudProvider = "exoscale"
    autoscalingGroups = [
      regex("^(?P<minSize>[0-9]+):(?P<maxSize>[0-9]+):(?P<name>.+)$", kubepool_exoscale_sks_nodepool.workers.autoscaler_nodes_flag)
    ]
  })
}

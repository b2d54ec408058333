variable "sizing" { default = false }

data "kubepool_pool_sizing" "all" {
  count      = var.sizing ? 1 : 0
  cluster_id = var.cluster_ids[0]
}

output "sizing" {
  value = var.sizing ? join(" ", [for option in data.kubepool_pool_sizing.all[0].options : "${option.node_type}=${option.nodes}" if option.fits]) : ""
}

output "best" {
  value = var.sizing ? data.kubepool_pool_sizing.all[0].best.node_type : ""
}

variable "cluster_id" {
  type    = string
  default = "fr-par/11111111-1111-4111-8111-111111111111"
}

data "kubepool_pool_sizing" "web" {
  cluster_id    = var.cluster_id
  node_selector = { kubepool-name = "web" }
}

output "cheapest" {
  value = data.kubepool_pool_sizing.web.best
}

variable "name" {}

variable "tier" { default = "a" }

variable "ports" {
  type    = set(number)
  default = [443, 3988]
}

resource "kubepool_kops_api_load_balancer" "test" {
  cluster_name = var.name
  type         = "LB-S"
  ports        = var.ports
  tags         = ["tier=${var.tier}"]
}

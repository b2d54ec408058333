variable "name" {}
variable "public_key" {}

resource "kubepool_kops_ssh_key" "test" {
  cluster_name = var.name
  public_key   = var.public_key
}

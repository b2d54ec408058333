terraform {
  required_version = ">= 1.11"

  required_providers {
    kubepool = { source = "kubepool/kubepool" }
  }
}

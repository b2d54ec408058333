resource "kubepool_kapsule_pool" "tagged" {
  cluster_id = "fr-par/11111111-1111-4111-8111-111111111111"
  name       = "tagged"
  node_type  = "DEV1-M"
  tags       = ["noprefix=tier=web", "taint=dedicated=web:NoSchedule", "team=web"]
}

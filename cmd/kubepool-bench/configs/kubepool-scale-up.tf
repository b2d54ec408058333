variable "workloads" { type = number }
variable "max_left_over" { default = null }

data "kubepool_node_types" "all" {
  include_end_of_service = true
}

data "kubepool_scale_up_plan" "nowhere" {
  node_types    = data.kubepool_node_types.all.types[*].name
  kapsule_only  = false
  max_left_over = var.max_left_over

  # No type has 1,000 cores.
  workloads = [for i in range(var.workloads) : { requests = { cpu = 1000 + i } }]

  lifecycle {
    postcondition {
      condition     = self.options[*].pods_left_over == tolist([for type in data.kubepool_node_types.all.types : var.workloads])
      error_message = "Every type must be an option that leaves every pod over."
    }
  }
}

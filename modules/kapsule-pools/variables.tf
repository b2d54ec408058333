variable "cluster_id" {
  description = "The Kapsule cluster, as a UUID or `region/uuid`."
  type        = string
  nullable    = false
}

variable "zone" {
  description = "The zone of every pool that names none. Changing a pool's zone destroys it and creates it again."
  type        = string
  nullable    = false

  validation {
    condition     = can(regex("^[a-z]+-[a-z]+-[0-9]+$", var.zone))
    error_message = "Write a zone like \"fr-par-1\"."
  }
}

variable "pools" {
  description = "The pools, by name. Each has `node_type` or `requirements`, and `size` (fixed) or `max_size` (autoscaled)."
  nullable    = false

  type = map(object({
    node_type = optional(string)
    requirements = optional(object({
      min_cpu        = optional(number)
      min_memory_gib = optional(number)
      min_gpu        = optional(number)
      arch           = optional(string, "x86_64")
      prefer         = optional(string)
    }))
    hourly_price = optional(number)

    size     = optional(number)
    min_size = optional(number)
    max_size = optional(number)

    zone                   = optional(string)
    version                = optional(string)
    autohealing            = optional(bool, true)
    drain_on_destroy       = optional(bool)
    public_ip_disabled     = optional(bool)
    root_volume_type       = optional(string)
    root_volume_size_in_gb = optional(number)
    placement_group_id     = optional(string)
    security_group_id      = optional(string)
    private_network_id     = optional(string)
    upgrade_policy         = optional(object({ max_unavailable = optional(number), max_surge = optional(number) }))
    user_data              = optional(map(string))
    wait_for_pool_ready    = optional(bool)
    kubelet_args           = optional(map(string))
    tags                   = optional(set(string), [])
    labels                 = optional(map(string), {})
    taints                 = optional(set(object({ key = string, value = optional(string), effect = string })))
    startup_taints         = optional(set(object({ key = string, value = optional(string), effect = string })))
    rollout = optional(object({
      strategy             = optional(string)
      max_surge            = optional(string)
      max_unavailable      = optional(string)
      min_ready_time       = optional(string)
      ready_timeout        = optional(string)
      drain_timeout        = optional(string)
      triggers             = optional(map(string))
      cloud_only           = optional(bool)
      on_blocked_drain     = optional(string)
      check_pods           = optional(bool)
      move_single_replicas = optional(bool)
      pause_at             = optional(string)
      soak_time            = optional(string)
      on_failure           = optional(string)
      upgrade              = optional(bool)
      max_member_age       = optional(string)
    }))
    timeouts = optional(object({ create = optional(string), update = optional(string), delete = optional(string) }))
  }))

  validation {
    condition     = alltrue([for pool in var.pools : (pool.node_type == null) != (pool.requirements == null)])
    error_message = "Set either node_type or requirements on: ${join(", ", [for name, pool in var.pools : name if(pool.node_type == null) == (pool.requirements == null)])}."
  }

  validation {
    condition     = alltrue([for pool in var.pools : (pool.size == null) != (pool.max_size == null)])
    error_message = "Set either size, for a fixed pool, or max_size, for an autoscaled one, on: ${join(", ", [for name, pool in var.pools : name if(pool.size == null) == (pool.max_size == null)])}."
  }

  validation {
    condition     = alltrue([for pool in var.pools : pool.min_size == null || pool.size == null])
    error_message = "A fixed pool has no min_size. Remove it, or set max_size in place of size, on: ${join(", ", [for name, pool in var.pools : name if pool.min_size != null && pool.size != null])}."
  }

  validation {
    condition     = alltrue([for pool in var.pools : coalesce(pool.hourly_price, 0) >= 0])
    error_message = "An hourly_price cannot be negative."
  }
}

variable "monthly_budget" {
  description = "Euros a month for the nodes of all the pools at their largest. A plan that is over it fails. Null sets no limit."
  type        = number
  default     = null

  validation {
    condition     = coalesce(var.monthly_budget, 0) >= 0
    error_message = "The budget cannot be negative. Use null for no limit."
  }
}

variable "tags" {
  description = "Tags for every pool, beside its own."
  type        = set(string)
  default     = []
  nullable    = false
}

variable "labels" {
  description = "Node labels for every pool. A pool's own label wins."
  type        = map(string)
  default     = {}
  nullable    = false
}

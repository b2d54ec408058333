variable "cluster_id" {
  description = "The Kapsule cluster, as a UUID or `region/uuid`."
  type        = string
  nullable    = false
}

variable "zone" {
  description = "The zone of every pool that names none. Changing a pool's zone moves its nodes in a rollout."
  type        = string
  default     = null

  validation {
    condition     = var.zone == null || can(regex("^[a-z]+-[a-z]+-[0-9]+$", var.zone))
    error_message = "Write a zone like \"fr-par-1\"."
  }
}

variable "zones" {
  description = "The alternative to `zone`: the zones over which every pool that names none is spread."
  type        = set(string)
  default     = null
}

variable "pools" {
  description = "The pools, by name. Each has `node_type` or `requirements`, and `size` (fixed) or `max_size` (autoscaled)."
  nullable    = false

  # Terraform would drop a misspelt key of an object type without a word. inputs.tf lists the keys, and refuses others.
  type = any

  validation {
    condition     = alltrue([for pool in var.pools : (try(pool.node_type, null) == null) != (try(pool.requirements, null) == null)])
    error_message = "Set either node_type or requirements on: ${join(", ", [for name, pool in var.pools : name if(try(pool.node_type, null) == null) == (try(pool.requirements, null) == null)])}."
  }

  validation {
    condition     = alltrue([for pool in var.pools : (try(pool.size, null) == null) != (try(pool.max_size, null) == null)])
    error_message = "Set either size, for a fixed pool, or max_size, for an autoscaled one, on: ${join(", ", [for name, pool in var.pools : name if(try(pool.size, null) == null) == (try(pool.max_size, null) == null)])}."
  }

  validation {
    condition     = alltrue([for pool in var.pools : try(pool.min_size, null) == null || try(pool.size, null) == null])
    error_message = "A fixed pool has no min_size. Remove it, or set max_size in place of size, on: ${join(", ", [for name, pool in var.pools : name if try(pool.min_size, null) != null && try(pool.size, null) != null])}."
  }

  validation {
    condition     = alltrue([for pool in var.pools : coalesce(try(pool.hourly_price, null), 0) >= 0])
    error_message = "An hourly_price cannot be negative."
  }
}

variable "monthly_budget" {
  description = "Euros a month for the nodes of all the pools, with their root volumes and addresses, at their largest. A plan that is over it fails. Null sets no limit."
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

variable "cluster_name" {
  description = "The cluster's name in kops, such as `prod.k8s.local`. Changing it replaces everything."
  type        = string
  nullable    = false
}

variable "zone" {
  description = "The zone of the whole cluster. Changing it replaces everything but the key."
  type        = string
  nullable    = false

  validation {
    condition     = can(regex("^[a-z]+-[a-z]+-[0-9]+$", var.zone))
    error_message = "Write a zone like \"fr-par-1\"."
  }
}

variable "project_id" {
  description = "The Scaleway project. Null is the provider's."
  type        = string
  default     = null
}

variable "ssh_public_key" {
  description = "The line of an OpenSSH `.pub` file."
  type        = string
  nullable    = false
}

variable "image" {
  description = "The image of every group that names none: a marketplace label or an image ID."
  type        = string
  default     = "ubuntu_noble"
  nullable    = false
}

variable "private_network_id" {
  description = "A private network for the load balancer and every server."
  type        = string
  default     = null
}

variable "tags" {
  description = "Tags for the load balancer, the servers and the etcd volumes, beside kops's own."
  type        = set(string)
  default     = []
  nullable    = false
}

variable "load_balancer" {
  description = "The API load balancer's `type`, and the `ip_id` of a reserved address if it is to have one."
  type        = object({ type = optional(string), ip_id = optional(string) })
  default     = {}
  nullable    = false
}

variable "control_plane" {
  description = "The control-plane groups, by name. Each is one server."
  nullable    = false

  # Terraform would drop a misspelt key of an object type without a word. inputs.tf lists the keys, and refuses others.
  type = any

  validation {
    condition     = length(var.control_plane) % 2 == 1
    error_message = "etcd needs an odd number of members. Give 1, 3 or 5 control-plane groups, not ${length(var.control_plane)}."
  }

  validation {
    condition     = contains([0, length(var.control_plane)], length(compact([for group in var.control_plane : try(group.etcd_member, null)])))
    error_message = "Set etcd_member on every control-plane group, or on none."
  }

  validation {
    condition     = alltrue([for member, groups in { for name, group in var.control_plane : try(group.etcd_member, null) => name... if try(group.etcd_member, null) != null } : length(groups) == 1])
    error_message = "Give each control-plane group an etcd_member of its own."
  }
}

variable "etcd_volumes" {
  description = "Settings of the two volumes, `main` and `events`, of each control-plane group that has an `etcd_member`."
  type        = object({ size_in_gb = optional(number), iops = optional(number), deletion_protection = optional(bool, true) })
  default     = {}
  nullable    = false
}

variable "workers" {
  description = "The worker groups, by name."
  default     = {}
  nullable    = false

  # Terraform would drop a misspelt key of an object type without a word. inputs.tf lists the keys, and refuses others.
  type = any

  validation {
    condition     = alltrue([for group in var.workers : try(coalesce(try(group.size, null), try(group.max_size, null)) >= 0, false)])
    error_message = "Set size, or max_size, to 0 or more on: ${join(", ", [for name, group in var.workers : name if !try(coalesce(try(group.size, null), try(group.max_size, null)) >= 0, false)])}."
  }
}

variable "user_data" {
  description = "The cloud-init script that kops renders for each group, by the group's name. It is stored in state."
  type        = map(string)
  sensitive   = true
  nullable    = false
}

# The total comes from the catalog, not from each pool's `cost`, because the pools
# must wait for the check and so cannot feed it.
data "kubepool_node_types" "all" {
  for_each = toset([for zone in flatten(values(local.zones)) : zone if var.monthly_budget != null])

  zone                   = each.key
  include_end_of_service = true # a running pool of such a type still costs money
  allow_empty            = true
}

locals {
  hours_per_month = 730

  list_prices = { for zone, catalog in data.kubepool_node_types.all : zone => { for type in catalog.types : upper(type.name) => type.hourly_price } }

  largest_sizes = { for name, pool in local.pools : name => tonumber(coalesce(pool.max_size, pool.size)) }
  possible_types = {
    for name, pool in local.pools : name => concat([local.node_types[name]], pool.fallback_node_types == null ? [] : tolist(pool.fallback_node_types))
  }

  # A type's local disk is Kapsule's default root volume, and 20 GB of sbs_5k where it has none.
  local_disks = { for zone, catalog in data.kubepool_node_types.all : zone => { for type in catalog.types : upper(type.name) => floor(type.local_storage / 1e9) } }
  roots = {
    for name, pool in local.pools : name => {
      for zone in local.zones[name] : zone => {
        for type in distinct(local.possible_types[name]) : type => {
          local_gb = try(local.local_disks[zone][upper(replace(type, "_", "-"))], 0)
          kind     = pool.root_volume_type == "default_volume_type" ? null : pool.root_volume_type
        }
      }
    }
  }

  # One node with its root volume and its address. A part that has no price is left out, as in a pool's `cost`.
  node_prices = {
    for name, pool in local.pools : name => {
      for zone, roots in local.roots[name] : zone => [
        for type, root in roots : try(sum([
          coalesce(lookup(local.list_prices[zone], upper(replace(type, "_", "-")), null), pool.hourly_price),
          lower(type) == "external" ? 0 : (
            lookup(data.kubepool_node_types.all[zone].volume_gb_hourly_prices, coalesce(root.kind, root.local_gb > 0 ? "l_ssd" : "sbs_5k"), 0) *
            coalesce(pool.root_volume_size_in_gb, root.local_gb > 0 && coalesce(root.kind, "l_ssd") == "l_ssd" ? root.local_gb : 20) +
            (coalesce(pool.public_ip_disabled, false) ? 0 : coalesce(data.kubepool_node_types.all[zone].public_ip_hourly_price, 0))
          ),
        ]), null)
      ]
    }
  }

  # Each zone has an even share of the nodes, at the price of the dearest type that they may have. The first zones get the remainder.
  monthly_costs = {
    for name, pool in local.pools : name => try(
      local.hours_per_month * sum([
        for i, zone in local.zones[name] : ceil((local.largest_sizes[name] - i) / length(local.zones[name])) * max(local.node_prices[name][zone]...)
      ]),
      null
    )
  }

  parts = jsonencode({ for name, pool in local.pools : name => [pool.root_volume_type, pool.root_volume_size_in_gb, pool.public_ip_disabled] })

  unpriced     = [for name, cost in local.monthly_costs : name if cost == null]
  monthly_cost = tonumber(format("%.4f", sum(concat([0], [for cost in local.monthly_costs : cost if cost != null]))))
}

locals {
  budget_problem = (
    length(local.unpriced) > 0
    ? "The budget cannot be checked, because the catalog has no price for the type of: ${join(", ", local.unpriced)}. Correct node_type, or set hourly_price for a type that is external or no longer sold."
    : local.monthly_cost > coalesce(var.monthly_budget, local.monthly_cost)
    ? format(
      "At their largest the pools cost %.2f EUR a month (%s), and monthly_budget is %v. Lower a size, choose a cheaper type or raise the budget.",
      local.monthly_cost, join(", ", [for name, cost in local.monthly_costs : format("%s %.2f", name, cost) if cost != null]), var.monthly_budget,
    )
    : ""
  )
}

# The root volumes and addresses that the pools had when the budget first covered those. Only an edit of them
# calls for a new verdict, so that a plan with no changes never fails.
resource "terraform_data" "first_parts" {
  count = var.monthly_budget == null ? 0 : 1

  input = local.parts

  lifecycle {
    ignore_changes = [input]
  }
}

# Keeps the verdict in state until the budget or what it pays for is edited. A price
# rise or a withdrawn type then only warns, and does not block other work.
resource "terraform_data" "budget" {
  count = var.monthly_budget == null ? 0 : 1

  input = local.budget_problem

  triggers_replace = merge(
    {
      budget = var.monthly_budget
      pools = {
        for name, pool in local.pools :
        name => [join(",", local.zones[name]), join(",", local.possible_types[name]), local.largest_sizes[name], tonumber(pool.hourly_price)]
      }
    },
    { for key, parts in { parts = local.parts } : key => parts if parts != terraform_data.first_parts[0].input },
  )

  lifecycle {
    ignore_changes = [input]

    postcondition {
      condition     = self.input == ""
      error_message = self.input
    }
  }
}

check "budget" {
  assert {
    condition     = alltrue([for verdict in terraform_data.budget : local.budget_problem == verdict.input])
    error_message = "The prices have changed since the budget was last checked. ${local.budget_problem}"
  }
}

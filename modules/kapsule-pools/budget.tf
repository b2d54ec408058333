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

  # Each zone has an even share of the nodes, at the price of the dearest type that they may have. The first zones get the remainder.
  monthly_costs = {
    for name, pool in local.pools : name => try(
      local.hours_per_month * sum([
        for i, zone in local.zones[name] : ceil((local.largest_sizes[name] - i) / length(local.zones[name])) * max([
          for type in local.possible_types[name] : coalesce(lookup(local.list_prices[zone], upper(replace(type, "_", "-")), null), pool.hourly_price)
        ]...)
      ]),
      null
    )
  }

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

# Keeps the verdict in state until the budget or what it pays for is edited. A price
# rise or a withdrawn type then only warns, and does not block other work.
resource "terraform_data" "budget" {
  count = var.monthly_budget == null ? 0 : 1

  input = local.budget_problem

  triggers_replace = {
    budget = var.monthly_budget
    pools = {
      for name, pool in local.pools :
      name => [join(",", local.zones[name]), join(",", local.possible_types[name]), local.largest_sizes[name], tonumber(pool.hourly_price)]
    }
  }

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
    error_message = "Scaleway's prices or types have changed. ${local.budget_problem}"
  }
}

variables {
  cluster_id = "fr-par/11111111-1111-4111-8111-111111111111"
  zone       = "fr-par-1"
  labels     = { team = "platform", tier = "shared" }

  pools = {
    system = { node_type = "dev1_m", size = 1, labels = { tier = "system" } }
    web    = { requirements = { min_cpu = 4, min_memory_gib = 16 }, min_size = 1, max_size = 5 }
  }
}

run "creates_both_kinds_of_pool" {
  variables {
    monthly_budget = 500
  }

  assert {
    condition     = output.pools.web.node_type == "GP1-XS"
    error_message = "The cheapest x86 type with 4 cores and 16 GiB is GP1-XS."
  }

  assert {
    condition     = kubepool_kapsule_pool.this["web"].autoscaling && !kubepool_kapsule_pool.this["system"].autoscaling
    error_message = "max_size, and only max_size, turns autoscaling on."
  }

  assert {
    condition     = kubepool_kapsule_pool.this["system"].labels == tomap({ team = "platform", tier = "system" })
    error_message = "A pool's own label wins over the shared one."
  }

  assert {
    condition     = abs(output.budget_left - (500 - output.pools.system.cost.max_monthly - output.pools.web.cost.max_monthly)) < 0.001
    error_message = "The module and the provider disagree about the cost."
  }
}

run "passes_on_what_an_adopted_pool_may_have" {
  command = plan

  variables {
    pools = {
      system = {
        node_type      = "dev1_m"
        size           = 1
        upgrade_policy = { max_surge = 2 }
        startup_taints = [{ key = "starting", effect = "NoSchedule" }]
      }
    }
  }

  assert {
    condition     = kubepool_kapsule_pool.this["system"].upgrade_policy.max_surge == 2 && length(kubepool_kapsule_pool.this["system"].startup_taints) == 1
    error_message = "The upgrade policy and the startup taints should reach the pool."
  }
}

run "passes_on_how_pods_move" {
  command = plan

  variables {
    pools = {
      system = { node_type = "dev1_m", size = 1, rollout = { canary_time = "5m", ignore_workloads = ["batch/*"] } }
      single = { node_type = "dev1_m", size = 1, rollout = { move_single_replicas = false } }
    }
  }

  assert {
    condition     = kubepool_kapsule_pool.this["system"].rollout.canary_time == "5m" && one(kubepool_kapsule_pool.this["system"].rollout.ignore_workloads) == "batch/*"
    error_message = "canary_time and ignore_workloads should reach the pool."
  }

  assert {
    condition     = try(kubepool_kapsule_pool.this["system"].rollout.move_single_replicas, null) == null && kubepool_kapsule_pool.this["single"].rollout.move_single_replicas == false
    error_message = "move_single_replicas should be left to the provider unless the pool sets it."
  }
}

run "spreads_a_pool_over_zones_with_one_type" {
  variables {
    monthly_budget = 2000
    pools = {
      web = {
        requirements        = { min_cpu = 4, min_memory_gib = 16 }
        fallback_node_types = ["PRO2-S"]
        zones               = ["fr-par-2", "fr-par-1"]
        size                = 3
      }
    }
  }

  assert {
    condition     = [for pool in output.pools.web.pools : pool.zone] == ["fr-par-1", "fr-par-2"] && length(distinct(output.pools.web.pools[*].node_type)) == 1
    error_message = "Each zone should have a pool, and all the same type."
  }

  assert {
    condition     = 2000 - output.budget_left > output.pools.web.cost.max_monthly
    error_message = "The budget should count the dearer fallback type."
  }
}

# Each pool alone is within it.
run "the_total_is_held_to_the_budget" {
  command = plan

  variables {
    monthly_budget = 345
  }

  expect_failures = [terraform_data.budget]
}

run "a_pool_needs_a_type_or_requirements" {
  command = plan

  variables {
    pools = { web = { size = 1 } }
  }

  expect_failures = [var.pools]
}

run "a_pool_is_fixed_or_autoscaled" {
  command = plan

  variables {
    pools = { web = { node_type = "DEV1-M", size = 1, max_size = 3 } }
  }

  expect_failures = [var.pools]
}

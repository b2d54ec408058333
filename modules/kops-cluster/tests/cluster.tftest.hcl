variables {
  cluster_name   = "test.k8s.local"
  zone           = "fr-par-1"
  ssh_public_key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIJisiQc2fJ4N+XIRq/Z8KGCiU4aHxG9IFn/zQ4fFhqsL"
  etcd_volumes   = { deletion_protection = false }

  control_plane = {
    cp-1 = { node_type = "DEV1-M", etcd_member = "etcd-1" }
    cp-2 = { node_type = "DEV1-M", etcd_member = "etcd-2" }
    cp-3 = { node_type = "DEV1-M", etcd_member = "etcd-3" }
  }
  workers   = { nodes = { node_type = "DEV1-L", size = 2 } }
  user_data = { cp-1 = "#!/bin/sh", cp-2 = "#!/bin/sh", cp-3 = "#!/bin/sh", nodes = "#!/bin/sh" }
}

run "creates_the_cluster" {
  assert {
    condition     = { for name, group in output.groups : name => "${length(group.servers)} ${group.role}" } == { cp-1 = "1 ControlPlane", cp-2 = "1 ControlPlane", cp-3 = "1 ControlPlane", nodes = "2 Node" }
    error_message = "Each control-plane group has one server, and the workers have their size."
  }

  assert {
    condition     = alltrue([for group in kubepool_kops_instance_group.control_plane : group.backend_addresses == tolist([group.servers[0].public_ip])])
    error_message = "Every control-plane server is behind the load balancer."
  }

  assert {
    condition     = length(output.etcd_volume_ids) == 6 && kubepool_kops_etcd_volume.this["etcd-2/events"].instance_group == "cp-2"
    error_message = "Each member has a main and an events volume, for its own group."
  }
}

run "passes_on_how_pods_move" {
  command = plan

  variables {
    control_plane = {
      cp-1 = { node_type = "DEV1-M", etcd_member = "etcd-1", rollout = { canary_time = "2m" } }
      cp-2 = { node_type = "DEV1-M", etcd_member = "etcd-2" }
      cp-3 = { node_type = "DEV1-M", etcd_member = "etcd-3" }
    }
    workers = { nodes = { node_type = "DEV1-L", size = 2, rollout = { canary_time = "5m", ignore_workloads = ["batch/*"] } } }
  }

  assert {
    condition     = kubepool_kops_instance_group.workers["nodes"].rollout.canary_time == "5m" && kubepool_kops_instance_group.control_plane["cp-1"].rollout.canary_time == "2m"
    error_message = "canary_time should reach both kinds of group."
  }

  assert {
    condition     = one(kubepool_kops_instance_group.workers["nodes"].rollout.ignore_workloads) == "batch/*"
    error_message = "ignore_workloads should reach the group."
  }

  assert {
    condition     = try(kubepool_kops_instance_group.workers["nodes"].rollout.move_single_replicas, null) == null
    error_message = "move_single_replicas should be left to the provider unless the group sets it."
  }
}

run "the_control_plane_is_odd" {
  command = plan

  variables {
    control_plane = { cp-1 = { node_type = "DEV1-M" }, cp-2 = { node_type = "DEV1-M" } }
  }

  expect_failures = [var.control_plane]
}

run "every_group_has_user_data" {
  command = plan

  variables {
    user_data = { cp-1 = "#!/bin/sh", cp-2 = "#!/bin/sh", cp-3 = "#!/bin/sh" }
  }

  expect_failures = [kubepool_kops_instance_group.workers]
}

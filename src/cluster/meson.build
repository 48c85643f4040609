nats_dep = dependency('libnats', include_type: 'system', required: get_option('nats'))
cluster_dep = declare_dependency()
if nats_dep.found()
  cluster_deps = [engine_dep, store_dep, net_dep, nats_dep]
  cluster_lib = static_library('cluster',
    files(
      'bus.c',
      'bus_log.c',
      'connection.c',
      'edge.c',
      'edge_tracker.c',
      'follower.c',
      'journal.c',
      'lease.c',
      'primary.c',
      'publisher.c',
      'remote_workers.c',
      'replica.c',
      'rpc_answers.c',
      'rpc_client.c',
      'rpc_server.c',
      'snapshot_client.c',
      'snapshot_server.c',
      'standby.c',
      'tail.c',
      'worker_node.c',
    ),
    dependencies: cluster_deps,
  )
  cluster_dep = declare_dependency(link_with: cluster_lib, dependencies: cluster_deps)
endif

host_deps = [engine_dep, store_dep, net_dep]
host_lib = static_library('host',
  files(
    'admin.c',
    'mailbox.c',
    'presence.c',
    'process.c',
    'queries.c',
    'query_queue.c',
    'scene_loader.c',
    'server.c',
    'ticks.c',
  ),
  dependencies: host_deps,
)
host_dep = declare_dependency(link_with: host_lib, dependencies: host_deps)

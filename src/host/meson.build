host_deps = [engine_dep, net_dep, luajit_dep]
host_lib = static_library('host',
  files(
    'modules.c',
  ),
  dependencies: host_deps,
)
host_dep = declare_dependency(link_with: host_lib, dependencies: host_deps)

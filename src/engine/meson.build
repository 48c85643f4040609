engine_deps = [vm_dep, store_dep, view_dep, threads_dep]
engine_lib = static_library('engine',
  files(
    'library.c',
  ),
  dependencies: engine_deps,
)
engine_dep = declare_dependency(link_with: engine_lib, dependencies: engine_deps)

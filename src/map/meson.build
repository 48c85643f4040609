map_deps = [base_dep]
map_lib = static_library('map',
  files(
    'grid.c',
    'layout.c',
  ),
  dependencies: map_deps,
)
map_dep = declare_dependency(link_with: map_lib, dependencies: map_deps)

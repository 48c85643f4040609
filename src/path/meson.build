path_deps = [map_dep]
path_lib = static_library('path',
  files(
    'blockers.c',
    'board.c',
    'frontier.c',
    'router.c',
    'search.c',
  ),
  dependencies: path_deps,
)
path_dep = declare_dependency(link_with: path_lib, dependencies: path_deps)

path_deps = [map_dep]
path_lib = static_library('path',
  files(
    'blockers.c',
    'board.c',
    'frontier.c',
    'router.c',
    'search.c',
    'mesh/areas.c',
    'mesh/corners.c',
    'mesh/corridor.c',
    'mesh/exact.c',
    'mesh/funnel.c',
    'mesh/graph.c',
    'mesh/labels.c',
    'mesh/move.c',
    'mesh/rank.c',
    'mesh/router.c',
    'mesh/search.c',
  ),
  dependencies: path_deps,
)
path_dep = declare_dependency(link_with: path_lib, dependencies: path_deps)

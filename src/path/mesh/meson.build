mesh_path_sources = files(
  'corners.c',
  'corridor.c',
  'exact.c',
  'hub_labels.c',
  'move.c',
  'router.c',
  'search.c',
  'visibility_graph.c',
)

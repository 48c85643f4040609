areas_lib = static_library('areas',
  files(
    'areas.c',
    'entities.c',
    'query.c',
    'tree.c',
  ),
  dependencies: base_dep,
)
areas_dep = declare_dependency(link_with: areas_lib, dependencies: base_dep)

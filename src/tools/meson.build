# The kingdom generator is also in the C library, which has nothing of the server.
kingdom_lib = static_library('kingdom',
  files(
    'kingdom/kingdom.c',
    'kingdom/queries.c',
    'kingdom/save.c',
    'kingdom/buildings.c',
    'kingdom/terrain.c',
  ),
  dependencies: map_dep,
)
kingdom_dep = declare_dependency(link_with: kingdom_lib, dependencies: map_dep)

if get_option('server')
  tools_deps = [engine_dep, store_dep, net_dep]
  tools_lib = static_library('tools',
    files('load_generator.c', 'map_diff.c', 'replay.c', 'replay_id_map.c'),
    dependencies: tools_deps)
  tools_dep = declare_dependency(link_with: tools_lib, dependencies: tools_deps)
endif

# The three cores' modules, which need nothing of the server.
core_bind_deps = [marshal_dep, path_dep, aoi_dep, areas_dep, kingdom_dep]
core_bind_lib = static_library('core_bind',
  files(
    'aoi.c',
    'areas.c',
    'path/layout.c',
    'path/map.c',
    'path/mesh_router.c',
    'path/module.c',
    'path/queue.c',
    'path/router.c',
  ),
  dependencies: core_bind_deps,
)
core_bind_dep = declare_dependency(link_with: core_bind_lib, dependencies: core_bind_deps)

if not get_option('server')
  subdir_done()
endif

# What specs need besides, so these are in marchland.so too.
engine_bind_deps = [core_bind_dep, engine_dep, view_dep, dependency('libzip', include_type: 'system')]
engine_bind_lib = static_library('engine_bind',
  files('embedded.c', 'engine.c', 'unpack.c', 'view.c', 'vm.c'),
  dependencies: engine_bind_deps,
)
engine_bind_dep = declare_dependency(link_with: engine_bind_lib, dependencies: engine_bind_deps)

# The rest are only in the program.
bind_deps = [engine_bind_dep, host_dep, cluster_dep, tools_dep, luajit_dep]
bind_deps += [dependency('libcurl'), dependency('libedit', include_type: 'system')]
mariadb_dep = dependency('libmariadb', required: get_option('mysql'), include_type: 'system')
mysql_absent = files('mysql_absent.c')
cluster_absent = files('cluster_absent.c')
bind_lib = static_library('bind',
  nats_dep.found() ? files('cluster.c') : cluster_absent,
  mariadb_dep.found() ? files('mysql.c') : mysql_absent,
  files(
    'background.c',
    'crypto.c',
    'http.c',
    'internal_port.c',
    'load_generator.c',
    'modules.c',
    'prompt.c',
    'peek.c',
    'replay.c',
    'server.c',
    'server_shared.c',
    'state.c',
    'store.c',
    'stored_maps.c',
    'system.c',
  ),
  dependencies: [bind_deps, mariadb_dep],
)
bind_dep = declare_dependency(link_with: bind_lib, dependencies: bind_deps)

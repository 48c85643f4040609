# The three cores' modules, which need nothing of the server.
core_bind_deps = [luajit_dep.partial_dependency(compile_args: true, includes: true)]
core_bind_deps += [path_dep, aoi_dep, areas_dep]
core_bind_lib = static_library('core_bind',
  files(
    'aoi.c',
    'areas.c',
    'args.c',
    'settings.c',
    'value.c',
    'path/args.c',
    'path/kingdom.c',
    'path/layout.c',
    'path/load.c',
    'path/map.c',
    'path/mesh.c',
    'path/mesh_router.c',
    'path/module.c',
    'path/queue.c',
    'path/render.c',
    'path/router.c',
    'path/searches.c',
  ),
  dependencies: core_bind_deps,
)
core_bind_dep = declare_dependency(link_with: core_bind_lib, dependencies: core_bind_deps)

if get_option('server')
  bind_deps = [core_bind_dep, view_dep, dependency('libzip', include_type: 'system')]
  bind_lib = static_library('bind', files('unpack.c', 'view.c'), dependencies: bind_deps)
  bind_dep = declare_dependency(link_with: bind_lib, dependencies: bind_deps)
endif

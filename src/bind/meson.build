bind_deps = [luajit_dep.partial_dependency(compile_args: true, includes: true), path_dep, aoi_dep, areas_dep, view_dep]
bind_deps += dependency('libzip', include_type: 'system')
bind_lib = static_library('bind',
  files(
    'aoi.c',
    'areas.c',
    'settings.c',
    'unpack.c',
    'value.c',
    'view.c',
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
  dependencies: bind_deps,
)
bind_dep = declare_dependency(link_with: bind_lib, dependencies: bind_deps)

marshal_deps = [map_dep, luajit_dep.partial_dependency(compile_args: true, includes: true)]
marshal_lib = static_library('marshal', files('args.c', 'map.c', 'tile_handles.c', 'value.c'),
  dependencies: marshal_deps)
marshal_dep = declare_dependency(link_with: marshal_lib, dependencies: marshal_deps)

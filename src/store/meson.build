store_deps = [world_dep, threads_dep, dependency('sqlite3', include_type: 'system')]
store_lib = static_library('store',
  files(
    'folder.c',
    'history.c',
    'jsonl.c',
    'sqlite.c',
    'store.c',
    'tagged.c',
  ),
  dependencies: store_deps,
)
store_dep = declare_dependency(link_with: store_lib, dependencies: store_deps)

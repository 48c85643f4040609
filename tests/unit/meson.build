cmocka_dep = dependency('cmocka')

# Each test is `<name>_test.c`, and links only the layer that it tests.
unit_tests = {
  'protocol': net_dep,
  'aoi': aoi_dep,
  'base': base_threads_dep,
  'host': bind_dep,
  'map': map_dep,
  'pack': map_dep,
  'patch': base_dep,
  'query_queue': host_dep,
  'world': world_dep,
  'counted_tree': world_dep,
  'receipt_table': world_dep,
  'store_threads': store_dep,
  'thread_pool': engine_dep,
  'route': path_dep,
  'route_cache_threads': [path_dep, kingdom_dep],
  'route_kernels': path_dep,
  'route_kingdom': [path_dep, kingdom_dep, threads_dep],
  'route_replay': path_dep,
  'vm_threads': [vm_dep, luajit_dep, threads_dep],
  'view': view_dep,
  'view_threads': [view_dep, base_threads_dep],
  'mesh': map_dep,
  'mesh_path': path_dep,
  'mesh_property': path_dep,
}

if nats_dep.found()
  unit_tests += {'edge_tracker': cluster_dep}
endif

foreach name, layer : unit_tests
  test(name, executable(name + '_test', name + '_test.c', dependencies: [layer, cmocka_dep]),
    suite: 'unit', timeout: 300)
endforeach

foreach name : ['route_hierarchy', 'route_property']
  test(name, executable(name + '_test', name + '_test.c', 'route_oracle.c',
      dependencies: [path_dep, cmocka_dep]),
    suite: 'unit', timeout: 300)
endforeach

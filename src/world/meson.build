world_deps = [map_dep]
world_lib = static_library('world',
  files(
    'apply.c',
    'changes.c',
    'input.c',
    'maps.c',
    'ordered.c',
    'place.c',
    'plan.c',
    'query.c',
    'receipt_table.c',
  'receipts.c',
  'schema.c',
    'terrain.c',
    'txn.c',
    'txn_query.c',
    'txn_wire.c',
    'value.c',
    'world.c',
  ),
  dependencies: world_deps,
)
world_dep = declare_dependency(link_with: world_lib, dependencies: world_deps)

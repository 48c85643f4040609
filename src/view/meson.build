view_deps = [world_dep]
view_lib = static_library('view',
  files(
    'blocks.c',
    'camera.c',
    'choose.c',
    'course.c',
    'gather.c',
    'message.c',
    'policy.c',
    'pull.c',
    'quad.c',
    'record.c',
    'scene.c',
    'standing.c',
    'summary.c',
    'viewer.c',
    'vision.c',
    'wire.c',
    'wire_json.c',
  ),
  dependencies: view_deps,
)
view_dep = declare_dependency(link_with: view_lib, dependencies: view_deps)

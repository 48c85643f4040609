embedded_files = []
if get_option('server')
  embedded_files = custom_target('embedded_files',
    output: 'embedded_files.c',
    depfile: 'embedded_files.d',
    command: [luajit, files('../../tools/embed.lua'), '@OUTPUT@', '@DEPFILE@',
              meson.project_source_root(), 'lua', 'src/web', 'examples/starter'],
  )
endif

base_deps = [declare_dependency(include_directories: includes), math_dep, cjson_dep]
base_lib = static_library('base',
  embedded_files,
  files(
    'alloc.c',
    'base64.c',
    'buffer.c',
    'builder.c',
    'codec.c',
    'embedded.c',
    'error.c',
    'hash.c',
    'idmap.c',
    'json.c',
    'memory.c',
    'patch_apply.c',
    'patch_diff.c',
    'suggest.c',
    'utf8.c',
  ),
  dependencies: base_deps,
)
base_dep = declare_dependency(link_with: base_lib, dependencies: base_deps)

# Only the server has threads.
if get_option('server')
  base_threads_deps = [base_dep, threads_dep, cc.find_library('ev')]
  base_threads_lib = static_library('base_threads',
    files('channel.c', 'periodic_task.c', 'task_queue.c', 'thread.c', 'wait.c', 'watchdog.c'),
    dependencies: base_threads_deps)
  base_threads_dep = declare_dependency(link_with: base_threads_lib, dependencies: base_threads_deps)
endif

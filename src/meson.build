# Layers, lowest first. Each folder declares `<name>_dep`, and uses only those before it.
subdir('base')
subdir('map')
subdir('path')
subdir('aoi')
subdir('areas')
subdir('world')
subdir('store')
subdir('view')
subdir('net')
subdir('bind')
subdir('vm')
subdir('engine')
subdir('host')

# Lua looks for `marchland.path` and its siblings inside one `marchland.so`.
lua_module = shared_module('marchland',
  name_prefix: '',
  link_whole: [bind_lib, vm_lib, engine_lib],
  dependencies: [engine_dep],
  install: true,
  install_dir: 'lib/lua/5.1', # where luajit looks, whatever the system's libdir
)

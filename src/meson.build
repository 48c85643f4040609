# Layers, lowest first. Each folder declares `<name>_dep`, and uses only those before it.
subdir('base')
subdir('map')
subdir('path')
subdir('aoi')
subdir('areas')
if get_option('server')
  subdir('world')
  subdir('store')
  subdir('view')
  subdir('net')
endif
subdir('bind')
lua_module_libs = [core_bind_lib]
lua_module_dep = core_bind_dep
if get_option('server')
  subdir('vm')
  subdir('engine')
  subdir('cluster')
  subdir('host')
  lua_module_libs += [bind_lib, vm_lib, engine_lib]
  lua_module_dep = engine_dep
endif

# Lua looks for `marchland.path` and its siblings inside one `marchland.so`.
lua_module_exports = meson.project_source_root() / 'packaging/lua_module.map'
lua_module = shared_module('marchland',
  name_prefix: '',
  link_whole: lua_module_libs,
  link_args: '-Wl,--version-script=' + lua_module_exports,
  link_depends: lua_module_exports,
  dependencies: lua_module_dep,
  install: true,
  install_dir: lua_module_dir,
  install_tag: 'lua',
)

luahost = executable('luahost', 'luahost.c', dependencies: host_dep)

# End-to-end tests preload it, to make the disk fail.
shared_module('faults', 'e2e/faults.c', name_prefix: '', include_directories: includes)

subdir('unit')
subdir('bench')
subdir('fuzz')

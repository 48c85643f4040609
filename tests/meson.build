luahost = executable('luahost', 'luahost.c', dependencies: host_dep)

subdir('unit')
subdir('bench')
subdir('fuzz')

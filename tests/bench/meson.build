# Benchmarks written in C. They are built only on demand.
# `./dev bench --against` may configure this file in an older tree, which has fewer libraries.
executable('vm_bench', 'vm_bench.c', dependencies: [vm_dep, luajit_dep], build_by_default: false)

# Detour is the peer, and is used nowhere else.
if add_languages('cpp', required: false, native: false)
  detour_dep = meson.get_compiler('cpp').find_library('Detour', required: false)
  if detour_dep.found()
    mesh_contest = static_library('mesh_contest', 'mesh/contest.c', 'mesh/detour.cpp',
      cpp_args: '-isystem/usr/include/recastnavigation',
      dependencies: [path_dep, detour_dep], build_by_default: false)
    executable('mesh_bench', 'mesh_bench.c', link_with: mesh_contest, build_by_default: false)
    executable('route_bench', 'route_bench.c', 'route/textbook.c',
      link_with: mesh_contest, dependencies: [path_dep, get_variable('kingdom_dep', [])],
      build_by_default: false)
  endif
endif
foreach name : ['aoi_bench', 'aoi_update_bench']
  executable(name, name + '.c', 'aoi/crowd.c', dependencies: aoi_dep, build_by_default: false)
endforeach
foreach name : ['client', 'floor']
  executable(name, 'commands' / name + '.c', dependencies: [math_dep, threads_dep], build_by_default: false)
endforeach

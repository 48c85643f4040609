path_deps = [map_dep, threads_dep]

# The kernels are built once for each instruction set, and a router picks one at run time.
kernel_flags = {'portable': []}
if host_machine.cpu_family() == 'x86_64'
  kernel_flags += {
    'avx2': ['-DML_FOR_AVX2', '-mavx2'],
    'avx512': ['-DML_FOR_AVX512', '-mavx512bw'],
  }
endif
kernel_libs = []
foreach name, flags : kernel_flags
  sweeps = name == 'avx512' ? [] : ['simd/sweeps.c']
  kernel_libs += static_library('kernels_' + name, 'simd/kernels.c', sweeps,
    c_args: flags, override_options: ['optimization=3'], include_directories: includes)
endforeach

subdir('mesh')
path_lib = static_library('path',
  mesh_path_sources,
  files(
    'bitmaps.c',
    'blockers.c',
    'cell_components.c',
    'cell_table.c',
    'cells.c',
    'closed_passes.c',
    'components.c',
    'contraction.c',
    'graph.c',
    'hierarchy.c',
    'hierarchy_builder.c',
    'jump_graph.c',
    'jumps.c',
    'landmark_table.c',
    'landmarks.c',
    'overlay.c',
    'rooms.c',
    'router.c',
    'shortcut_graph.c',
    'shortcuts.c',
    'table_cache.c',
    'tables.c',
    'upward.c',
    'weights.c',
    'search/astar.c',
    'search/bidirectional.c',
    'search/block_astar.c',
    'search/cell_frontier.c',
    'search/frontier.c',
    'search/heuristic.c',
    'search/hierarchy_search.c',
    'search/hpa.c',
    'search/hpa_nodes.c',
    'search/hpa_refine.c',
    'search/jps.c',
    'search/repair.c',
    'search/searcher.c',
    'search/shortcut_bounds.c',
    'search/sidestep.c',
    'search/tournament.c',
    'simd/choose.c',
    'tools/queue.c',
    'tools/walk.c',
    'tools/waypoints.c',
  ),
  link_whole: kernel_libs,
  dependencies: path_deps,
)
path_dep = declare_dependency(link_with: path_lib, dependencies: path_deps)

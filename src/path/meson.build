path_deps = [map_dep]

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
  kernel_libs += static_library('kernels_' + name, 'simd/kernels.c',
    c_args: flags, override_options: ['optimization=3'], include_directories: includes)
endforeach

path_lib = static_library('path',
  files(
    'bitmaps.c',
    'blockers.c',
    'board.c',
    'cells.c',
    'landmarks.c',
    'lands.c',
    'overlay.c',
    'pages.c',
    'patches.c',
    'router.c',
    'seals.c',
    'search/astar.c',
    'search/bidirectional.c',
    'search/chase.c',
    'search/frontier.c',
    'search/guide.c',
    'search/hops.c',
    'search/hops_trace.c',
    'search/jps.c',
    'search/searcher.c',
    'search/sweeps.c',
    'search/visits.c',
    'simd/choose.c',
    'zones.c',
    'mesh/areas.c',
    'mesh/corners.c',
    'mesh/corridor.c',
    'mesh/exact.c',
    'mesh/funnel.c',
    'mesh/graph.c',
    'mesh/labels.c',
    'mesh/move.c',
    'mesh/rank.c',
    'mesh/router.c',
    'mesh/search.c',
    'tools/check.c',
    'tools/follow.c',
    'tools/passages.c',
    'tools/queue.c',
    'tools/step.c',
    'tools/wander.c',
    'tools/waypoints.c',
  ),
  link_whole: kernel_libs,
  dependencies: path_deps,
)
path_dep = declare_dependency(link_with: path_lib, dependencies: path_deps)

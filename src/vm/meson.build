vm_deps = [marshal_dep]
vm_lib = static_library('vm',
  files(
    'bytecode.c',
    'compiler.c',
    'errors.c',
    'fuel.c',
    'jit.c',
    'meter.c',
    'native.c',
    'ordered_pairs.c',
    'pattern.c',
    'random.c',
    'rewriter.c',
    'standard_library.c',
    'vm.c',
  ),
  dependencies: vm_deps,
)
vm_dep = declare_dependency(link_with: vm_lib, dependencies: vm_deps)

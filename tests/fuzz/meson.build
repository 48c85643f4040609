# Each is `<name>_fuzz.c`, and has seeds in seeds.py. Only clang's ASan builds have libFuzzer.
fuzzers = [
  'protocol',
  'codec',
  'http',
  'import',
  'keys',
  'map',
  'mesh',
  'pack',
  'patch',
  'mesh_map',
]

foreach name : fuzzers
  executable(name + '_fuzz', name + '_fuzz.c',
    dependencies: name in ['map', 'mesh', 'mesh_map', 'pack'] ? path_dep : bind_dep,
    link_args: '-fsanitize=fuzzer',
    build_by_default: cc.get_id() == 'clang' and get_option('b_sanitize').contains('address'))
endforeach

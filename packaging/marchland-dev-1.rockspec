-- The three cores, for LuaJIT. From the top of a checkout:
--   luarocks --lua-version 5.1 make packaging/marchland-dev-1.rockspec
rockspec_format = "3.0"
package = "marchland"
version = "dev-1"
source = { url = "git+file://." }
description = {
  summary = "Routes, areas of interest and load-balanced areas for big-world games, on LuaJIT",
  detailed = "marchland.path, marchland.aoi and marchland.areas, without the server.",
  license = "MIT",
}
supported_platforms = { "linux" }
dependencies = { "lua == 5.1" }
build = {
  type = "command",
  build_command = 'rm -rf build-rock && meson setup build-rock --buildtype=plain -Dserver=false'
    .. ' -Dc_args="$(CFLAGS)" && ninja -C build-rock src/marchland.so',
  install = { lib = { marchland = "build-rock/src/marchland.so" } },
  copy_directories = {},
}

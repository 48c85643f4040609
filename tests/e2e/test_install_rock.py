"""LuaRocks builds the cores from the rockspec, with none of the server's libraries in sight."""
import re
import shutil

import harness
from installed import CORES, call, promised_by, unless_sanitized

SOURCES = ("meson.build", "meson_options.txt", "include", "src", "packaging", "examples")


@unless_sanitized
class Rock(harness.TestCase):
    def test_it_builds_the_cores_alone(self):
        source, tree, libraries = self.folder(), self.folder(), self.folder()
        call("cp", "-r", *SOURCES, source, cwd=harness.ROOT)
        for name in ("luajit", "libcjson", "expat", "libpng", "libzstd", "zlib"):
            shutil.copy(call("pkg-config", "--path", name).strip(), libraries)
        # The build's own flags take several times as long.
        call("luarocks", "--lua-version=5.1", "--tree", tree, "make",
             "packaging/marchland-dev-1.rockspec", "CFLAGS=-O0",
             cwd=source, HOME=tree, PKG_CONFIG_LIBDIR=libraries, CC="cc")

        modules = tree / "lib/lua/5.1"
        for core in CORES:
            printed = call("luajit", source / f"examples/cores/{core}.lua",
                           LUA_CPATH=modules / "?.so")
            self.assertEqual(printed, promised_by(f"{core}.lua"))
        symbols = call("nm", "-D", modules / "marchland.so")
        self.assertEqual(re.findall(r" U ((?:ml|ev)_\w+)", symbols), [])

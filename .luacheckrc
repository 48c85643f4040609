std = "luajit"
max_line_length = 100
read_globals = { "MARCHLAND_VERSION" }

files["**/spec/**/*.lua"] = { std = "+busted" }
-- These only describe functions that are written in C.
files["lua/marchland/meta"] = { unused = false, unused_args = false }
files["lua/marchland/meta/specs.lua"] = { global = false }

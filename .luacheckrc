std = "luajit"
-- StyLua holds code to 100 columns, but a string or an annotation cannot be wrapped.
max_line_length = 120
max_string_line_length = false
read_globals = { "MARCHLAND_VERSION" }

files["**/spec/**/*.lua"] = { std = "+busted" }
-- These only describe functions that are written in C.
files["lua/marchland/meta"] = { unused = false, unused_args = false, max_line_length = 180 }
files["lua/marchland/meta/specs.lua"] = { global = false }

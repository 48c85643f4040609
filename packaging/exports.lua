-- Prints a version script for the linker that exports the functions of some headers, and no others.
-- Usage: exports.lua HEADER...
print("MARCHLAND_0 {\n  global:")
for _, header in ipairs(arg) do
  local file = assert(io.open(header))
  local code = file:read("*a"):gsub("/%*.-%*/", "")
  file:close()
  for start, name in code:gmatch("\n(%a[%w_ *]-)(ml_[%w_]+)%(") do
    if not start:find("^static ") and not start:find("^typedef ") then
      print("    " .. name .. ";")
    end
  end
end
print("  local: *;\n};")

-- Writes the C table behind src/base/embedded.h, so that the program needs no files beside it.
-- Usage: embed.lua OUTPUT.c DEPFILE ROOT FOLDER...
local lfs = require("lfs")

local output, depfile, root = arg[1], arg[2], arg[3]
local names, inputs = {}, {}

---@param name string A path below the root.
local function collect(name)
  local mode = lfs.attributes(root .. "/" .. name, "mode")
  if not mode then return end
  -- Folders count as inputs too: a new file changes its folder's time.
  inputs[#inputs + 1] = (root .. "/" .. name):gsub("[ #]", "\\%0")
  if mode == "file" then
    names[#names + 1] = name
    return
  end
  for entry in lfs.dir(root .. "/" .. name) do
    if entry:sub(1, 1) ~= "." and entry ~= "node_modules" then collect(name .. "/" .. entry) end
  end
end

---@param bytes string
---@return string
local function literal(bytes)
  local escaped = bytes:gsub('[%c"\\?\128-\255]', function(byte)
    return byte == "\n" and '\\n"\n"' or ("\\%03o"):format(byte:byte())
  end)
  return '"' .. escaped .. '"'
end

for i = 4, #arg do
  collect(arg[i])
end
table.sort(names)

local out = assert(io.open(output, "w"))
out:write('#include "base/embedded.h"\nconst ml_embedded ml_embedded_files[] = {\n')
for _, name in ipairs(names) do
  local file = assert(io.open(root .. "/" .. name, "rb"))
  local bytes = file:read("*a")
  file:close()
  out:write(("{%s, %s, %d},\n"):format(literal(name), literal(bytes), #bytes))
end
out:write(("};\nconst size_t ml_embedded_count = %d;\n"):format(#names))
assert(out:close())

out = assert(io.open(depfile, "w"))
out:write(output, ": ", table.concat(inputs, " "), "\n")
assert(out:close())
